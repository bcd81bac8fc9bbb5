// The parts of the plugin whose cases a gateway on loopback cannot bring about.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { findBinary } from "../src/binary.ts";
import { Connection } from "../src/connection.ts";
import { Eraser } from "../src/eraser.ts";
import {
  deadlineMs,
  forwardedConfig,
  forwardedEnvironment,
  hasHistoryLimit,
  isIgnored,
} from "../src/settings.ts";
import { newestTurns } from "../src/tail.ts";
import { RecentTurns } from "../src/turns.ts";
import { enterHome } from "./support/home.js";
import { GIST } from "./support/model.js";

const creel = process.env.CREEL_BIN;
const home = enterHome();

function connect(t, launch) {
  const connection = new Connection({ env: process.env, deadlineMs: 600_000, log() {}, ...launch });
  t.after(() => connection.close(new Error("the test is over")));
  return connection;
}

function impostor(name, script) {
  writeFileSync(home.path(name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return home.path(name);
}

test("a sidecar that is absent, silent or garbled fails the call and counts as dead", async (t) => {
  for (const [launch, says] of [
    [{ binary: home.path("absent") }, /ENOENT|EPIPE/],
    [{ binary: impostor("silent", "exec sleep 600"), deadlineMs: 50 }, /did not answer/],
    [{ binary: impostor("garbled", "echo hello; exec sleep 600") }, /not JSON-RPC/],
  ]) {
    const connection = connect(t, launch);
    await assert.rejects(connection.call("initialize", {}), says);
    assert.ok(!connection.alive);
  }
});

test("a frozen sidecar is given up long before the deadline", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const connection = connect(t, { binary: impostor("frozen", "exec sleep 600") });
  const call = connection.call("status", { session: "any" });
  t.mock.timers.tick(20_000);
  assert.ok(!connection.alive);
  await assert.rejects(call, /did not answer status/);
});

test("a sidecar that waits for a slow model is not taken for frozen", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const relay = `while read -r line; do printf '%s\\n' "$line"; echo relayed >&2; done`;
  const binary = impostor("relayed", `"${creel}" serve | ${relay}`);
  const [asked, reply] = [Promise.withResolvers(), Promise.withResolvers()];
  let relayed;
  function complete() {
    asked.resolve();
    return reply.promise;
  }
  const connection = connect(t, { binary, complete, log: () => relayed?.() });
  await connection.call("initialize", { clientModel: true });
  const messages = [{ role: "user", content: `${GIST} `.repeat(50) }];
  const call = connection.call("summarize", { messages });
  await asked.promise;
  for (let pulse = 0; pulse < 12; pulse++) {
    t.mock.timers.tick(5000);
    assert.ok(connection.alive);
    await new Promise((resolve) => (relayed = resolve));
  }
  reply.resolve({ text: GIST });
  assert.deepEqual(await call, { summary: GIST });
});

test("the deadline outlasts the compaction timeout that creel goes by", () => {
  const config = { agents: { defaults: { compaction: { timeoutSeconds: 30 } } } };
  assert.equal(deadlineMs(config), 90_000);
  config.plugins = { entries: { creel: { config: { compaction: { timeoutSeconds: 600 } } } } };
  assert.equal(deadlineMs(config), 660_000);
});

test("aborting a call aborts its model call, and the sidecar lives on", async (t) => {
  const caller = new AbortController();
  const modelAborted = Promise.withResolvers();
  function complete({ prompt }, signal) {
    signal.addEventListener("abort", () => modelAborted.resolve(prompt));
    caller.abort(new Error("enough"));
    return modelAborted.promise;
  }
  const connection = connect(t, { binary: creel, complete });
  await connection.call("initialize", { clientModel: true });
  const messages = [{ role: "user", content: "one\u2028line ".repeat(500) }];
  await assert.rejects(connection.call("summarize", { messages }, caller), /enough/);
  assert.deepEqual(await connection.call("forget", { session: "none" }), { forgotten: [] });
  assert.match(await modelAborted.promise, /one.line/s);
});

test("a deletion that finds the sidecar down is carried out later, or before the key is used", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [forgotten, swept] = [[], Promise.withResolvers()];
  let isDown = true;
  const eraser = new Eraser({
    list: async () => [{ name: "kept", updatedMs: 1 }],
    isDeleted: () => false,
    warn() {},
    async forget(key) {
      if (isDown) throw new Error("creel ended");
      if (key) forgotten.push(key);
      else swept.resolve();
    },
  });
  await Promise.all([eraser.erase("left"), eraser.erase("reused")]);
  await assert.rejects(eraser.beforeUse("reused"), /creel ended/);
  isDown = false;
  await eraser.beforeUse("reused");
  assert.deepEqual(forgotten, ["reused"]);
  t.mock.timers.tick(60_000);
  await swept.promise;
  assert.deepEqual(forgotten, ["reused", "left"]);
});

test("only named settings are forwarded", () => {
  const compaction = { model: "small", keepRecentTokens: 5, memoryFlush: { model: "secret" } };
  const models = { "a/b": { alias: "small", params: { apiKey: "secret" } } };
  const config = {
    env: { KEY: "secret" },
    agents: { defaults: { compaction, models, workspace: "secret" } },
    plugins: { entries: { other: { config: "secret" }, creel: { config: { engine: "tidy" } } } },
  };
  assert.doesNotMatch(JSON.stringify(forwardedConfig(config)), /"secret"/);
  assert.equal(forwardedConfig(config).agents.defaults.compaction.model, undefined);
  config.plugins.entries.creel.llm = { allowModelOverride: true };
  assert.equal(forwardedConfig(config).agents.defaults.compaction.model, "small");
});

test("the sidecar gets what an engine's httpKeys refer to, and no other secret", () => {
  Object.assign(process.env, { FIRST: "1", SECOND: "2", THIRD: "3", OTHER: "4" });
  const references = [
    "$FIRST",
    { source: "env", id: "SECOND" },
    { source: "exec", provider: "vault" },
  ];
  const httpKeys = Object.fromEntries(references.map((apiKey, at) => [`origin ${at}`, { apiKey }]));
  const vault = { source: "exec", command: "/bin/vault", passEnv: ["THIRD"] };
  const config = {
    secrets: { providers: { vault, other: { source: "file", path: "/other" } } },
    plugins: { entries: { creel: { config: { engines: { memory: { httpKeys } } } } } },
  };
  assert.deepEqual(forwardedConfig(config).secrets, { providers: { vault } });
  const { FIRST, SECOND, THIRD, OTHER } = forwardedEnvironment(config);
  assert.deepEqual([FIRST, SECOND, THIRD, OTHER], ["1", "2", "3", undefined]);
});

test("a history limit counts for its own channel and kind of chat", () => {
  const channels = {
    slack: { historyLimit: 20 },
    signal: { accounts: { work: { dmHistoryLimit: 5 } } },
    telegram: { historyLimit: 0, dms: { 42: { historyLimit: 5 } } },
  };
  for (const [key, limited] of [
    ["main", false],
    ["slack:channel:c1", true],
    ["slack:direct:u1", false],
    ["signal:work:direct:u1", true],
    ["signal:group:g1", false],
    ["telegram:direct:42", true],
    ["telegram:group:g1", false],
  ]) {
    assert.equal(hasHistoryLimit({ channels }, `agent:main:${key}`), limited, key);
  }
});

test("a pattern matches a whole session key, and only * and ? are special in it", () => {
  for (const [pattern, key, ignored] of [
    ["agent:*:cron:*", "agent:main:cron:job:run:1", true],
    ["agent:*:cron:**", "agent:main:cron:job", true],
    ["agent:*:cron:*", "agent:main:main", false],
    ["cron", "agent:main:cron", false],
    ["*:+1555?", "agent:main:signal:+15550", true],
    ["a.(b|[c]\\", "a.(b|[c]\\", true],
    ["a.c", "abc", false],
  ]) {
    const config = { plugins: { entries: { creel: { config: { ignoreSessions: [pattern] } } } } };
    assert.equal(isIgnored(config, key), ignored, pattern);
  }
});

const turn = (timestamp, bytes = 10) => [
  { role: "user", content: "Read it.", timestamp },
  { role: "assistant", content: [], timestamp: timestamp + 1 },
  { role: "toolResult", content: "x".repeat(bytes), timestamp: timestamp + 2 },
  { role: "assistant", content: [], timestamp: timestamp + 3 },
];

test("without a plan, a request has OpenClaw's summary and the newest whole turns that fit", () => {
  const summary = { role: "compactionSummary", summary: "So far" };
  const [small, large, newest] = [turn(10), turn(20, 9000), turn(30, 2000)];
  const history = [summary, ...small.slice(2), ...small, ...large, ...newest];
  assert.deepEqual(newestTurns(history, 10_000), [summary, ...small, ...large, ...newest]);
  assert.deepEqual(newestTurns(history, 2000), [summary, ...newest]);
  assert.deepEqual(newestTurns(history, 100), [summary, newest[0], newest[3]]);
  assert.deepEqual(newestTurns([], 100), []);
});

test("a review is matched to one chat of its own agent, or to none", () => {
  const turns = new RecentTurns();
  const [parent, fork, twin] = ["parent", "fork", "twin"].map((sessionId) => ({
    sessionId,
    sessionKey: `agent:main:${sessionId}`,
  }));
  turns.remember(parent, turn(10));
  turns.remember(fork, turn(20));
  assert.equal(turns.chatOf("agent:main:review", [...turn(5), ...turn(10)]), parent);
  assert.equal(turns.chatOf("agent:main:review", [...turn(10), ...turn(30)]), undefined);
  assert.equal(turns.chatOf("agent:main:review", [...turn(10), ...turn(20)]), fork);
  assert.equal(turns.chatOf("agent:other:review", turn(10)), undefined);
  turns.remember(twin, turn(10));
  assert.equal(turns.chatOf("agent:main:review", turn(10)), undefined);
});

test("a missing binary is reported with the package that should have brought it", () => {
  assert.throws(() => findBinary(home.path()), /openclaw-creel-\w+-\w+ is not installed/);
});
