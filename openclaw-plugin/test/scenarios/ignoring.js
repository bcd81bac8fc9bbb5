// Sessions that creel leaves alone, and what it does when it first meets a long one.

import assert from "node:assert/strict";
import { before, test } from "node:test";

import { Chat, notes, questions, upTo } from "../support/chat.js";

export function ignoring(world) {
  const { gateway } = world;
  const ignore = (...ignoreSessions) =>
    gateway.reconfigure((config) => (config.plugins.entries.creel.config = { ignoreSessions }));

  before(() => ignore("agent:*:chore-*"));

  test("an ignored session is OpenClaw's to plan and compact, and is not stored", async () => {
    const chat = new Chat(world, "chore-daily");
    await chat.talk(4, 1200);
    await chat.command("/compact");
    await chat.say();
    assert.match(notes(chat.last).join(), /^<summary.*Summary \d+\./s);
    assert.ok(!chat.last.tools.some(({ name }) => name === "creel_recall"));
    assert.match(await chat.command("/creel"), /leaves this session alone/);
    assert.ok(!gateway.creelHolds(chat.key));
  });

  test("the first turn on a long history is answered from its tail, and later ones have it all", async () => {
    const chat = new Chat(world, "chore-long");
    const steps = upTo(18).map(() => ({ ...chat.read(5), ballast: 200_000 }));
    await chat.say("The cellar code is sapote.", { steps });
    await chat.say();
    await ignore();

    await chat.say();
    assert.deepEqual(questions(chat.last), [2, 3]);
    await gateway.until("it is copied", async () => /Log: /.test(await chat.command("/creel")));
    assert.match(await chat.recall("recall_search", { query: "cellar code" }), /sapote/);
    assert.deepEqual(questions(chat.last), [1, 2, 3, 4]);
  });
}
