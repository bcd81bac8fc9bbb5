// From a running lossless-claw to creel, in the README's three commands.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { Chat, questions, summaries } from "../support/chat.js";
import { LOSSLESS_CLAW } from "../support/world.js";

const STAND_IN = join(import.meta.dirname, "../support/lossless-claw");
const POLICY = /Lossless Recall Policy/;

/** Starts the gateway. `chat` is left with its first message behind a summary. */
export function switching(world, chat) {
  const { gateway, model } = world;
  const other = new Chat(world, "bystander");

  before(async () => {
    if (LOSSLESS_CLAW) await gateway.install(LOSSLESS_CLAW);
    else cpSync(STAND_IN, gateway.home.path("state/extensions/lossless-claw"), { recursive: true });
    gateway.configure(({ plugins }) => {
      plugins.allow = ["creel", "lossless-claw"];
      plugins.slots.contextEngine = "lossless-claw";
      const config = { freshTailCount: 4, leafChunkTokens: 3000, leafMinFanout: 2 };
      const hooks = { allowConversationAccess: true };
      plugins.entries = { "lossless-claw": { enabled: true, hooks, config } };
    });
    await gateway.start();
    await other.say("The attic code is jujube.");
    await chat.say("The cellar code is kumquat.");
    await chat.talk(5, 1500);
    await chat.command("/compact");
    await chat.say();
    assert.notDeepEqual(summaries(chat.last), []);
    assert.doesNotMatch(chat.last.text, /kumquat/);
    assert.match(chat.last.system, POLICY);
  });

  test("three commands bring the summaries and the history, and none is written again", async () => {
    const [imported, visible] = [summaries(chat.last), questions(chat.last)];
    await gateway.install("openclaw-creel");
    await assert.rejects(gateway.creel("doctor"), { code: 1, stdout: /disable lossless-claw/ });
    await gateway.openclaw("plugins", "disable", "lossless-claw");
    const said = await gateway.openclaw("creel", "import", gateway.home.path("state/lcm.db"));
    assert.ok(said.includes(chat.key) && said.includes(other.key), said);
    await gateway.creel("doctor");

    const asked = model.summaries.length;
    let askedByThen;
    await chat.say("", { steps: [() => (askedByThen = model.summaries.length)] });
    assert.equal(askedByThen, asked, "the first turn waited for a summary");
    assert.deepEqual(summaries(chat.last), imported);
    assert.deepEqual(questions(chat.last), [...visible, chat.turns]);
    assert.doesNotMatch(chat.last.system, POLICY);
    assert.match(await chat.recall("recall_search", { query: "cellar code" }), /kumquat/);
    assert.doesNotMatch(await chat.recall("recall_search", { query: "attic code" }), /jujube/);
  });
}
