// Guests that would wedge a session or read too much if they were JavaScript plugins.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Chat, notes, questions, upTo } from "../support/chat.js";
import { SECRET } from "../support/gateway.js";

export function faults(world) {
  test("one that spins costs no reply and no message, and is quarantined", async () => {
    await world.useScriptedEngine("spinner", "owns spin", { fuel: 200_000_000 });
    const chat = new Chat(world, "spinner");
    for (const turn of upTo(4)) {
      await chat.say("", { steps: [chat.read(10)] });
      assert.deepEqual(questions(chat.last), upTo(turn));
    }
    assert.match(await chat.command("/creel"), /Quarantined.*fuel.*failed-call \(engine\)/s);
  });

  test("one that orphans results costs no reply and no message", async () => {
    await world.useScriptedEngine("orphaner", "owns orphan-result snoop");
    const chat = new Chat(world, "orphaner");
    for (const turn of upTo(3)) {
      await chat.say("", { steps: [chat.read(10)] });
      assert.deepEqual(questions(chat.last), upTo(turn));
    }
    assert.match(await chat.command("/creel"), /orphan-result \(engine\)/);

    // Its note holds all that its imports gave up.
    const [snooped] = notes(chat.last);
    assert.match(snooped, /Question 1\./);
    assert.ok(!snooped.includes(SECRET));
  });
}
