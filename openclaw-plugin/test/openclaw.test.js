// The plugin in the real OpenClaw, judged by what the model receives.
// Starting a gateway is slow, so all scenarios share a few starts and run in order.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";

import { compaction } from "./scenarios/compaction.js";
import { deletion } from "./scenarios/deletion.js";
import { guests } from "./scenarios/guests.js";
import { ballast, longHistory } from "./scenarios/long-history.js";
import { sessions } from "./scenarios/sessions.js";
import { settings } from "./scenarios/settings.js";
import { Chat, notes, questions } from "./support/chat.js";
import { Gateway, SECRET } from "./support/gateway.js";
import { Model } from "./support/model.js";

const SCRIPTED = join(import.meta.dirname, "../../tests/guests/prebuilt/scripted_engine.wasm");
const ROUTINE = /^.*(res ✓|tool-search|overflow-precheck|timing|stages|model-fallback).*\n/gm;
const tarball = process.argv[2];
const model = new Model();
const gateway = new Gateway();
const world = { gateway, model, useEngine, useScriptedEngine };
const veteran = new Chat(world, "veteran");
let shown = 0;

/** Changes the settings under the running gateway, as a user would. */
async function useEngine(engine, options, reports = `Engine: ${engine} `) {
  gateway.configure((config) => {
    config.plugins.entries.creel.config = { engine, ...options };
  });
  const probe = new Chat(world, "probe");
  await gateway.until(`${engine} is in use`, async () => {
    const report = await probe.command("/creel").catch(() => "");
    return report.includes(reports);
  });
}

/** Installs a guest that does what tests/guests/mod.rs says of its script, and selects it. */
async function useScriptedEngine(name, script, options) {
  const component = readFileSync(SCRIPTED);
  component.write(script, component.indexOf("@script:") + "@script:".length);
  const file = gateway.home.path(`${name}.wasm`);
  writeFileSync(file, component);
  await gateway.creel("add", file, "--name", name, "--yes", "--skip-conformance");
  await useEngine(name, options);
}

before(async () => {
  await model.start();
  await gateway.create(model.url);
  await gateway.start();
  await veteran.say("The cellar code is kumquat.");
  await veteran.talk(3, 1200);
  await veteran.command("/compact");
  await veteran.say();
  const control = new Chat(world, "control");
  await control.talk(6, 10, { ballast });
  assert.ok(!questions(control.last).includes(1), "the ballast pushes turns out of the tail");
  await gateway.stop();

  await gateway.openclaw("plugins", "install", tarball, "--force", "--accept-capabilities");
  await gateway.start();
});

after(async () => {
  await gateway.stop();
  model.stop();
});

afterEach((t) => {
  const printed = gateway.log.slice(shown);
  shown = gateway.log.length;
  if (!t.passed) t.diagnostic(printed.replace(ROUTINE, ""));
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
  sessions(world);

  test("a killed sidecar and a restarted gateway cost no reply and no message", async () => {
    const chat = new Chat(world, "survivor");
    await chat.talk(4, 2000);
    await chat.command("/compact");
    await chat.say();
    const [summaries, visible] = [notes(chat.last), questions(chat.last)];
    assert.match(summaries.join(), /Summary \d+\./);

    const kill = async () => process.kill((await gateway.sidecars())[0], "SIGKILL");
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

describe("deleting", () => deletion(world));

describe("under other settings", () => settings(world));

describe("with the legacy engine", () => {
  before(() => useEngine("legacy"));

  test("the session from before the plugin keeps its summary, once", async () => {
    await veteran.say();
    assert.match(notes(veteran.last).join(), /^<creel-note.*\nSummary \d+\./);
    assert.equal(notes(veteran.last).length, 1);
    assert.ok(!questions(veteran.last).includes(1));
  });

  compaction(world, "legacy");
});

describe("with other guests", () => guests(world));

describe("all along", () => {
  test("creel let a turn through unplanned only while its sidecar was down, or for a review", () => {
    const lines = gateway.log.match(/.*OpenClaw('s history is used| compacts instead).*/g) ?? [];
    // The one skill review is given a history that its own transcript does not hold.
    const review = lines.findIndex((line) => line.includes("the transcript does not show"));
    if (review >= 0) lines.splice(review, 1);
    const isExpected = /called "absent"|EPIPE|creel ended|yielded|abort/i;
    assert.deepEqual(
      lines.filter((line) => !isExpected.test(line)),
      [],
    );
  });

  test("OpenClaw never fell back to its own engine, nor refused creel a model", () => {
    assert.equal(gateway.log.match(/.*failed-summary.*/g), null);
    assert.equal(
      gateway.log.match(/.*context.engine.*(degrad|quarantin|assemble failed|legacy).*/gi),
      null,
    );
  });

  test("the secret in OpenClaw's settings reached neither a guest nor the store", async () => {
    assert.ok(!gateway.creelHolds(SECRET));
    // Messages are stored compressed.
    for (const { name } of JSON.parse(await gateway.creel("sessions", "--json"))) {
      assert.ok(!(await gateway.creel("export", name)).includes(SECRET), name);
    }
    const [sidecar] = await gateway.sidecars();
    const environment = await gateway.run("ps", "eww", "-p", String(sidecar));
    assert.match(environment, /CREEL_HOME=/);
    assert.ok(!environment.includes(SECRET));
    assert.ok(!JSON.stringify([model.requests, model.summaries]).includes(SECRET));
  });
});
