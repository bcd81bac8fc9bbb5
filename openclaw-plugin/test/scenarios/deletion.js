// What OpenClaw does not keep, creel does not keep: not one word of it, in any of its files.

import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { Chat, notes, upTo } from "../support/chat.js";
import { lasting } from "./long-history.js";

const BODIES = `SELECT body FROM bodies JOIN logs ON logs.id = row >> 32
                JOIN sessions ON sessions.id = logs.session WHERE name LIKE ?`;

/** After the engine has planned, OpenClaw adds a line that names the session to the first message. */
const withoutRuntime = (message) => ({
  ...message,
  text: message.text.replace(/\nRuntime: .*/, ""),
});

export function deletion(world) {
  const { gateway, model } = world;
  const openStore = () => new DatabaseSync(gateway.home.path("creel/creel.db"), { readOnly: true });
  const erased = (traces) => gateway.until("it is erased", () => !gateway.creelHolds(...traces));

  /** Messages are stored compressed, so a chat is known by its stored bytes as well as by words. */
  function tracesOf(chat, ...words) {
    const store = openStore();
    const rows = store.prepare(BODIES).all(`${chat.key}@%`);
    store.close();
    const bodies = rows.map(({ body }) => Buffer.from(body));
    assert.ok(gateway.creelHolds(...bodies));
    return [...words, ...bodies];
  }

  async function chatAbout(name, word) {
    const chat = new Chat(world, name);
    await chat.say(`The code is ${word}.`);
    await chat.say();
    return chat;
  }

  test("a skill review shares its chat's prefix, and a deleted chat is erased with all before its /new", async () => {
    const chat = await chatAbout("deleted", "pawpaw");
    await chat.command("/new");
    await gateway.reconfigure((config) => config.tools.allow.push("skill_workshop"));
    await gateway.until("the agent has skill_workshop", async () => {
      await chat.say();
      return chat.last.text.concat(chat.last.system).includes("skill_workshop");
    });
    await chat.talk(4, 2000);
    await chat.command("/compact");
    // OpenClaw reviews a turn of ten steps or more, once it has been quiet for 30 seconds.
    await chat.say("The code is loquat.", { steps: upTo(11).map(() => chat.read(5)) });
    let review, storedInReview;
    model.script = async (request) => {
      if (request.text.includes("loquat")) {
        [review, storedInReview] = [request, await gateway.creel("sessions")];
      }
      return { text: "NO_REPLY" };
    };
    await gateway.until("the chat is reviewed", () => storedInReview);
    await gateway.reconfigure((config) => config.tools.allow.pop());
    assert.doesNotMatch(storedInReview, /internal-session-effects/);
    assert.match(notes(review).join(), /Summary \d+\./);
    const prefix = lasting(chat.last).map(withoutRuntime);
    assert.deepEqual(review.messages.slice(0, prefix.length).map(withoutRuntime), prefix);

    const traces = tracesOf(chat, "pawpaw", "loquat", `${chat.key}@`);
    await gateway.call("sessions.delete", { key: chat.key });
    await erased(traces);
  });

  test("an incognito chat is compacted and recalled, and never reaches creel's files", async () => {
    const chat = new Chat(world, "incognito");
    chat.key = (await gateway.call("sessions.create", { incognito: true })).key;
    await chat.say("The cellar code is rambutan.");
    await chat.talk(4, 2000);
    await chat.command("/compact");
    assert.match(await chat.recall("recall_search", { query: "cellar code" }), /rambutan/);
    assert.notDeepEqual(notes(chat.last), []);
    assert.ok(!gateway.creelHolds("rambutan", chat.key));
  });

  test("a deleted chat that a reader holds on to is erased once the reader is done", async () => {
    const chat = await chatAbout("pinned", "salak");
    const traces = tracesOf(chat, "salak");
    const reader = openStore();
    reader.exec("BEGIN; SELECT count(*) FROM sessions");
    await gateway.call("sessions.delete", { key: chat.key });
    await gateway.until("the plugin says so", () => gateway.log.includes("not erased yet"));
    reader.close();
    await erased(traces);
  });

  test("chats that were deleted while the plugin was off are erased when it is back", async () => {
    const [gone, reused] = [await chatAbout("gone", "durian"), await chatAbout("reused", "mamon")];
    const spared = tracesOf(await chatAbout("spared", "yuzu"));
    const traces = [...tracesOf(gone, "durian"), ...tracesOf(reused, "mamon")];
    const enable = (enabled) =>
      gateway.reconfigure((config) => (config.plugins.entries.creel.enabled = enabled));
    await enable(false);
    for (const { key } of [gone, reused]) await gateway.call("sessions.delete", { key });
    await gateway.call("sessions.create", { key: reused.key });
    assert.ok(gateway.creelHolds(...traces));

    await enable(true);
    await erased(traces);
    assert.ok(gateway.creelHolds(...spared));
  });
}
