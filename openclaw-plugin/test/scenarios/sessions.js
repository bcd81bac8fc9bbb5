// Where one conversation ends and another begins.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Chat, notes, questions } from "../support/chat.js";

export function sessions(world) {
  const { gateway, model } = world;
  const stored = async () => JSON.parse(await gateway.creel("sessions", "--json"));

  test("after /new nothing old is in the context or in recall", async () => {
    const chat = new Chat(world, "fresh");
    await chat.say("The attic code is persimmon.");
    await chat.talk(4, 2000);
    await chat.command("/compact");
    assert.match(await chat.recall("recall_search", { query: "attic code" }), /persimmon/);
    assert.notDeepEqual(notes(chat.last), []);

    await chat.command("/new");
    await chat.say();
    assert.deepEqual([questions(chat.last), notes(chat.last)], [[7], []]);
    await chat.recall("recall_search", { query: "attic code" });
    assert.match(await chat.recall("recall_expand", { from: 0, to: 50 }), /Question 7/);
    assert.doesNotMatch(chat.last.text, /persimmon/);
  });

  test("an engine reaches only the session that it is called for", async () => {
    const [owner, stranger] = [new Chat(world, "owner"), new Chat(world, "stranger")];
    await owner.say("The garden code is tamarind.");
    assert.match(await owner.recall("recall_search", { query: "garden code" }), /tamarind/);
    await stranger.recall("recall_search", { query: "garden code" });
    await stranger.recall("recall_search", { query: "garden code", session: owner.key });
    assert.doesNotMatch(stranger.last.text, /tamarind/);
  });

  test("an aborted turn leaves a sound history", async () => {
    const chat = new Chat(world, "aborted");
    await chat.say();
    const asked = model.requests.length;
    model.script = () => ({ hang: true });
    const abandoned = chat.command("Never mind.");
    await gateway.until("the model is asked", () => model.requests.length > asked);
    await gateway.call("chat.abort", { sessionKey: chat.key });
    await abandoned;
    await chat.say();
    await chat.say();
    assert.deepEqual(questions(chat.last), [1, 2, 3]);
    assert.ok(chat.last.text.split("Never mind.").length <= 2);
  });

  for (const context of ["isolated", "fork"]) {
    test(`a subagent recalls what its mode allows: ${context}`, async () => {
      const parent = new Chat(world, `parent-${context}`);
      await parent.say("The harbour code is quince.");
      const spawn = { id: "sessions_spawn", args: { task: "Errand.", context } };
      const search = { tool: "recall_search", args: { query: "harbour code" } };
      const parentSteps = [{ call: "tool_call", args: spawn }];
      const childSteps = [{ call: "creel_recall", args: search }];
      let found;
      let announced = false;
      model.script = ({ system, messages, text }) => {
        if (!system.includes("Subagent Context")) {
          announced ||= text.includes("Errand done.");
          return parentSteps.shift() ?? { text: "Sent." };
        }
        found = messages.findLast(({ results }) => results.length > 0)?.text;
        return childSteps.shift() ?? { text: "Errand done." };
      };
      await parent.command("Send someone.");
      await gateway.until("the subagent has reported", () => announced);
      await parent.idle();
      assert.equal(/quince/.test(found), context === "fork", found);
      assert.ok((await stored()).some((session) => session.parent?.startsWith(parent.key)));
    });
  }

  test("importing the running gateway's store gives what the plugin copied", async () => {
    const chat = new Chat(world, "imported");
    await chat.say("", { steps: [chat.read(3000)] });
    await chat.say();
    await chat.idle();
    const { name } = (await stored()).find((session) => session.name.startsWith(chat.key));
    const store = gateway.home.path("state/agents/main/agent/openclaw-agent.sqlite");
    await gateway.creel("import", store, "--from", chat.key, "--session", "import");
    const imported = await gateway.creel("export", "import");
    assert.match(imported, /Question 1.*Page 1.*Answer 2/s);
    await gateway.until("the plugin has the last reply", async () =>
      (await gateway.creel("export", name)).includes("Answer 2"),
    );
    assert.equal(imported, await gateway.creel("export", name));
  });
}
