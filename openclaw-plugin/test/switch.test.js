// From a running lossless-claw to creel in the README's three commands, and out again.
// It needs LOSSLESS_CLAW, the tarball of a lossless-claw that runs on this OpenClaw.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { leave } from "./scenarios/leaving.js";
import { Chat, notes, questions } from "./support/chat.js";
import { Registry } from "./support/registry.js";
import { gateway, LOSSLESS_CLAW, model, PACKED, world } from "./support/world.js";

const registry = new Registry(gateway);
const chat = new Chat(world, "switcher");
let imported;

before(async () => {
  assert.ok(LOSSLESS_CLAW, "set LOSSLESS_CLAW to lossless-claw's tarball");
  await registry.start();
  await registry.publish(PACKED, "current");
  gateway.configure((config) => config.plugins.allow.push("lossless-claw"));
  await gateway.install(LOSSLESS_CLAW);
  gateway.configure((config) => {
    Object.assign(config.plugins.entries["lossless-claw"], {
      hooks: { allowConversationAccess: true },
      config: { freshTailCount: 4, leafChunkTokens: 3000, leafMinFanout: 2 },
    });
  });
  await gateway.start();
  await chat.say("The cellar code is kumquat.");
  await chat.talk(5, 1500);
  await chat.command("/compact");
  await chat.say();
  imported = notes(chat.last)
    .join()
    .match(/Summary \d+\./g);
  assert.ok(imported && !chat.last.text.includes("kumquat"), "lossless-claw has summarised");
  assert.match(chat.last.system, /Lossless Recall Policy/);
});

after(() => registry.stop());

test("three commands switch to creel, which has the summaries and the history", async () => {
  const visible = questions(chat.last);
  await gateway.install("openclaw-creel");
  await assert.rejects(gateway.creel("doctor"), { code: 1, stdout: /disable lossless-claw/ });
  await gateway.openclaw("plugins", "disable", "lossless-claw");
  await gateway.openclaw("creel", "import", gateway.home.path("state/lcm.db"));
  await gateway.creel("doctor");

  const asked = model.summaries.length;
  let askedByThen;
  await chat.say("", { steps: [() => (askedByThen = model.summaries.length)] });
  assert.equal(askedByThen, asked, "the first turn waited for a summary");
  for (const summary of imported) assert.ok(notes(chat.last).join().includes(summary), summary);
  assert.deepEqual(questions(chat.last), [...visible, chat.turns]);
  assert.doesNotMatch(chat.last.system, /Lossless Recall Policy/);
  assert.match(await chat.recall("recall_search", { query: "cellar code" }), /kumquat/);
});

test("two commands leave creel, and the chat keeps its summaries", () =>
  leave(world, chat, "kumquat"));
