// The plugin in the real OpenClaw, installed from its tarball and judged by what the model receives.
// Starting a gateway is slow, so all scenarios share two starts and run in order. The other half
// of them run beside these, in by-name.test.js.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";

import { allAlong } from "./scenarios/all-along.js";
import { compaction } from "./scenarios/compaction.js";
import { ballast, longHistory } from "./scenarios/long-history.js";
import { Chat, notes, questions } from "./support/chat.js";
import { tarballsIn } from "./support/registry.js";
import { gateway, model, PACKED, world } from "./support/world.js";

const veteran = new Chat(world, "veteran");
const kill = async () => process.kill((await gateway.sidecars())[0], "SIGKILL");

before(async () => {
  await gateway.start();
  await veteran.say("The cellar code is kumquat.");
  await veteran.talk(3, 1200);
  await veteran.command("/compact");
  await veteran.say();
  const control = new Chat(world, "control");
  await control.talk(6, 10, { ballast });
  assert.ok(!questions(control.last).includes(1), "the ballast pushes turns out of the tail");

  await gateway.install(tarballsIn(PACKED, "whole")[0]);
});

describe("as installed", () => {
  test("the lossless engine plans every turn, in one sidecar", async () => {
    const chat = new Chat(world, "first");
    await chat.say("", { steps: [chat.read(10)] });
    await chat.say();
    for (const { tools } of chat.requests) {
      assert.match(tools.find(({ name }) => name === "creel_recall").description, /recall_expand/);
    }
    assert.deepEqual(questions(chat.last), [1, 2]);
    const report = /Engine: lossless .*sha256:\w{64}.*Last context: [1-9].*Findings: none/s;
    assert.match(await chat.command("/creel"), report);
    assert.equal((await gateway.sidecars()).length, 1);
    assert.match(await gateway.creel("doctor"), /^ok +plugin: .*^ok +engine: lossless/ms);
  });

  test("a session that was compacted before the plugin came carries on", async () => {
    const [summary] = veteran.last.text.match(/Summary \d+\./);
    const visible = questions(veteran.last);
    assert.ok(!visible.includes(1));
    await veteran.say();
    assert.deepEqual(questions(veteran.last).slice(-visible.length - 1), [...visible, 6]);
    assert.ok(veteran.last.text.includes(summary) || questions(veteran.last).includes(1));
    assert.match(await veteran.recall("recall_search", { query: "cellar code" }), /kumquat/);
  });

  test("summaries are prepared between turns, before they are needed", async () => {
    const chat = new Chat(world, "prepared");
    const asked = model.summaries.length;
    await chat.talk(3, 2800);
    await gateway.until("the model is asked for one", () => model.summaries.length > asked);
    assert.deepEqual(notes(chat.last), []);
  });

  compaction(world, "lossless");
  longHistory(world);

  test("a killed sidecar and a restarted gateway cost no reply and no message", async () => {
    const chat = new Chat(world, "survivor");
    await chat.talk(4, 2000);
    await chat.command("/compact");
    await chat.say();
    const [summaries, visible] = [notes(chat.last), questions(chat.last)];
    assert.match(summaries.join(), /Summary \d+\./);

    await kill();
    await chat.say();
    await chat.say("", { steps: [chat.read(10), kill] });
    await gateway.stop();

    // With no gateway, one process runs the turn. It must use creel, and then exit.
    model.script = () => ({ text: "Alone." });
    await gateway.openclaw("agent", "--local", "--session-key", chat.key, "-m", "Anyone there?");
    assert.deepEqual(notes(model.requests.at(-1)), summaries);

    await gateway.start();
    await chat.say();
    assert.deepEqual([notes(chat.last), questions(chat.last)], [summaries, [...visible, 6, 7, 8]]);
    const logged = await chat.recall("recall_expand", { from: 8, to: 30 });
    assert.match(logged, /Answer 5.*Answer 6.*Page 1.*Answer 7.*Alone.*Answer 8/s);
  });
});

describe("with the legacy engine", () => {
  before(() => world.useEngine("legacy"));

  test("the session from before the plugin keeps its summary, once", async () => {
    await veteran.say();
    assert.match(notes(veteran.last).join(), /^<creel-note.*\nSummary \d+\./);
    assert.equal(notes(veteran.last).length, 1);
    assert.ok(!questions(veteran.last).includes(1));
  });

  compaction(world, "legacy");
});

describe("all along", () => allAlong(world));
