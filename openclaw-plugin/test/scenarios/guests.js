// Installed guests, among them some that would wedge a session if they were JavaScript plugins.

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNothingIsLost, Chat, notes, questions, upTo, words } from "../support/chat.js";
import { SECRET } from "../support/gateway.js";

export function guests(world) {
  test("an engine that cannot be loaded costs no reply, and /creel says why", async () => {
    const stored = new Chat(world, "stored");
    await stored.talk(2, 10);
    await world.useEngine("absent", {}, 'no engine or provider is called "absent"');
    const chat = new Chat(world, "absent");
    await chat.talk(2, 10);
    assert.deepEqual(questions(chat.last), [1, 2]);

    // A deleted conversation must go from the store even now.
    const isStored = async () => (await world.gateway.creel("sessions")).includes(`${stored.key}@`);
    assert.ok(await isStored());
    await world.gateway.call("sessions.delete", { key: stored.key });
    await world.gateway.until("creel has erased it", async () => !(await isStored()));
  });

  test("OpenClaw's compactor can take its summary from a sandboxed provider", async () => {
    world.gateway.configure((config) => (config.agents.defaults.compaction.provider = "creel"));
    await world.useScriptedEngine("plain", "", { compaction: { provider: "extractive" } });
    const chat = new Chat(world, "provider");
    await chat.say("The charts are in /srv/charts/harbour.txt.");
    await chat.talk(3, 1200);
    const asked = world.model.summaries.length;
    await chat.command("/compact");
    await chat.say();
    assert.match(notes(chat.last).join(), /^<creel-note.*\/srv\/charts\/harbour\.txt/s);
    assert.equal(world.model.summaries.length, asked);
  });

  test("a guest that spins costs no reply and no message, and is quarantined", async () => {
    await world.useScriptedEngine("spinner", "owns spin", {
      engines: { spinner: { limits: { fuel: 200_000_000 } } },
    });
    const chat = new Chat(world, "spinner");
    for (const turn of upTo(4)) {
      await chat.say("", { steps: [chat.read(10)] });
      assertNothingIsLost(chat.last, turn);
    }
    assert.match(await chat.command("/creel"), /Quarantined.*fuel.*failed-call \(engine\)/s);
  });

  test("a guest that orphans results costs no reply and no message", async () => {
    await world.useScriptedEngine("orphaner", "owns orphan-result snoop compact:summarize");
    const chat = new Chat(world, "orphaner");
    for (const turn of upTo(3)) {
      await chat.say("", { steps: [chat.read(10)] });
      // It leaves out the newest call, so that result is dropped for one turn and then comes back.
      assertNothingIsLost(chat.last, turn, turn - 1);
    }
    assert.match(await chat.command("/creel"), /orphan-result \(engine\)/);

    // Its note holds all that its imports gave up.
    const [snooped] = notes(chat.last);
    assert.match(snooped, /Question 1\./);
    assert.ok(!snooped.includes(SECRET));
  });

  test("a guest still gets the model after the settings were reloaded", async () => {
    const chat = new Chat(world, "reloaded");
    await chat.say(`After a reload. ${words(2000)}`);
    await chat.command("/compact");
    assert.ok(world.model.summaries.some(({ text }) => text.includes("After a reload.")));
  });
}
