// OpenClaw's own settings and features that bear on what the engine can do.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Chat, notes, questions } from "../support/chat.js";

const hasRecall = (chat) => chat.last.tools.some(({ name }) => name === "creel_recall");

export function settings(world) {
  const { gateway, model } = world;

  /** Changes the tool policy for one test, and talks until a request shows the change. */
  async function useTools(t, chat, tools, hasChanged) {
    let before;
    await gateway.reconfigure((config) => ([before, config.tools] = [config.tools, tools]));
    t.after(async () => {
      await gateway.reconfigure((config) => (config.tools = before));
      await gateway.until("the policy is as it was", () => chat.say().then(() => !hasChanged()));
    });
    await gateway.until("the policy is in force", () => chat.say().then(hasChanged));
  }

  test("a provider's own compaction is kept until it would hide the engine's notes", async () => {
    const chat = new Chat(world, "checkpoint");
    await gateway.call("sessions.patch", { key: chat.key, model: "responses/plain" });
    await chat.talk(4, 2000);
    await chat.say("", { compacts: true });
    await chat.say();
    assert.deepEqual([chat.last.hasCheckpoint, questions(chat.last)], [true, [6]]);
    await chat.command("/compact");
    await chat.say();
    assert.match(notes(chat.last).join(), /Summary \d+\./);
    assert.ok(!chat.last.hasCheckpoint && questions(chat.last).includes(5));
  });

  test("the coding profile has the engine's tool", async (t) => {
    const chat = new Chat(world, "coding");
    const canEdit = () => chat.last.tools.some(({ name }) => name === "edit");
    await useTools(t, chat, { profile: "coding", deny: ["skill_workshop"] }, canEdit);
    assert.ok(hasRecall(chat));
    assert.doesNotMatch(await chat.command("/creel"), /WARNING/);
    assert.doesNotMatch(await gateway.creel("doctor"), /creel_recall/);
  });

  test("a policy that hides the engine's tool is named in the log, /creel and doctor", async (t) => {
    const chat = new Chat(world, "hidden-tool");
    await useTools(t, chat, { allow: ["read"] }, () => !hasRecall(chat));
    assert.match(gateway.log, /hides creel_recall from agent:main:hidden-tool/);
    assert.match(await chat.command("/creel"), /WARNING.*hides creel_recall/);
    const stdout = /^problem +creel_recall is hidden.*tools\.allow/m;
    await assert.rejects(gateway.creel("doctor"), { code: 1, stdout });
    assert.doesNotMatch(chat.last.system, /recall_search/);
  });

  test("a bare compaction.model is a model of the session's provider", async (t) => {
    const use = (small) =>
      gateway.reconfigure((config) => {
        config.agents.defaults.compaction.model = small;
        config.plugins.entries.creel.llm = small && { allowModelOverride: true };
      });
    await use("small");
    t.after(() => use(undefined));
    let round = 0;
    await gateway.until("that model writes a summary", async () => {
      assert.ok(++round <= 2, `only asked ${model.summaries.map((request) => request.model)}`);
      const chat = new Chat(world, `bare-${round}`);
      await chat.useAnthropic();
      await chat.talk(6, 2000);
      await chat.command("/compact");
      return model.summaries.some((request) => request.model === "small");
    });
  });
}
