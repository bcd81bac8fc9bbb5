// Times the plugin's assemble as OpenClaw calls it: the real transcript store and reader, the real
// sidecar and engine, and a tail as long as OpenClaw would pass. Only the gateway is left out.

import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";

import { enterHome, OFFLINE } from "./support/home.js";

const WINDOW = 200_000;
const RESERVE = 20_000;
const TURNS = 300;
const SHORT_PROMPT = "Go on.";

const binary = process.env.CREEL_BIN;
const home = enterHome();
cpSync(binary, home.path("plugin/bin/creel"));
writeFileSync(process.env.OPENCLAW_CONFIG_PATH, JSON.stringify(OFFLINE));

const { upsertSessionEntry } = await import("openclaw/plugin-sdk/session-store-runtime");
const transcripts = await import("openclaw/plugin-sdk/session-transcript-runtime");
const { createEngine } = await import("../src/engine.ts");
const { Sidecars } = await import("../src/sidecars.ts");

const api = {
  rootDir: home.path("plugin"),
  config: {},
  logger: { warn: console.error },
  runtime: { state: { resolveStateDir: () => home.path("state") } },
};
/** creel refuses a summary that is not about its source, so this one quotes the source. */
async function complete({ messages: [{ content }] }) {
  const source = content.split(" ");
  const start = Math.floor(source.length / 2);
  return { text: source.slice(start, start + 150).join(" "), stopReason: "stop" };
}

let seed = 1;
let clock = Date.UTC(2026, 0, 1);

const word = () => ((seed = (seed * 48_271) % 2_147_483_647) % 40_000).toString(36);

/** Text that does not repeat. */
function words(count) {
  return Array.from({ length: count }, word).join(" ");
}

function turn() {
  const id = `call${clock}`;
  const text = (count) => [{ type: "text", text: words(count) }];
  const call = { type: "toolCall", id, name: "read", arguments: { path: words(1) } };
  return [
    { role: "user", content: words(30) },
    { role: "assistant", content: [call], stopReason: "toolUse" },
    { role: "toolResult", toolCallId: id, toolName: "read", content: text(300), isError: false },
    { role: "assistant", content: text(60), stopReason: "stop" },
  ].map((message) => ({ ...message, timestamp: (clock += 1000) }));
}

/**
 * Gives a function that appends messages. OpenClaw's own writer would take over ten minutes for a
 * million, so it only starts the transcript, and the rows after that are written here.
 */
async function openTranscript(target) {
  const messages = turn().map((message, at) => ({ message, eventId: String(at + 1) }));
  await transcripts.appendSessionTranscriptMessagesByIdentity({ ...target, messages });
  const db = new DatabaseSync(home.path("state/agents/main/agent/openclaw-agent.sqlite"));
  const columns = "session_id, seq, event_json, created_at, event_utf8_bytes";
  const values = "?1, ?2, ?3, ?4, octet_length(?3)";
  const insert = db.prepare(`INSERT INTO transcript_events (${columns}) VALUES (${values})`);
  let seq = messages.length;
  return (added) => {
    db.exec("BEGIN IMMEDIATE");
    for (const message of added) {
      const timestamp = new Date(message.timestamp);
      const entry = { type: "message", parentId: String(seq), id: String(++seq), timestamp };
      insert.run(target.sessionId, seq, JSON.stringify({ ...entry, message }), message.timestamp);
    }
    db.exec("COMMIT");
  };
}

async function measure(size) {
  const target = { agentId: "main", sessionId: `bench-${size}`, sessionKey: `agent:main:${size}` };
  const entry = { sessionId: target.sessionId, updatedAt: Date.now() };
  await upsertSessionEntry({ ...target, entry });
  const append = await openTranscript(target);
  const tail = [];
  let tailBytes = 0;

  function talk(turns) {
    const added = Array.from({ length: turns }, turn).flat();
    append(added);
    tail.push(...added);
    tailBytes += JSON.stringify(added).length;
    while (tailBytes > 8 * WINDOW) tailBytes -= JSON.stringify(tail.splice(0, 4)).length;
  }

  async function assemble({ mustPlan = true, prompt = SHORT_PROMPT } = {}) {
    const started = performance.now();
    const engine = await createEngine(api, {});
    await engine.bootstrap({ ...target, runtimeContext: { llm: { complete } } });
    const context = await engine.assemble({
      ...target,
      messages: tail,
      tokenBudget: WINDOW - RESERVE,
      prompt,
      runtimeContext: undefined,
      availableTools: new Set(["creel_recall", "read"]),
      runtimeSettings: { model: {}, limits: { maxOutputTokens: RESERVE } },
    });
    const ms = performance.now() - started;
    assert.ok(!mustPlan || context.estimatedTokens > 0, "creel did not plan this context");
    // What the engine finds for a longer prompt comes after the history.
    if (prompt === SHORT_PROMPT) assert.equal(context.messages.at(-1), tail.at(-1));
    else assert.ok(context.messages.includes(tail.at(-1)));
    return { ms, engine };
  }

  for (let left = size / 4; left > 0; left -= 2500) talk(Math.min(left, 2500));
  // A gateway starts its sidecar before it takes a turn.
  Sidecars.startService(api);
  await Sidecars.shared(api).stored.connect();
  const started = performance.now();
  const { ms: first } = await assemble({ mustPlan: false });
  while (Sidecars.shared(api).stored.copying.size > 0) await sleep(10);
  const copied = performance.now() - started;
  let { ms: firstPlan, engine } = await assemble();

  async function converse(prompt) {
    const times = [];
    for (let round = 0; round < TURNS; round++) {
      talk(1);
      await engine.commitTurn({ ...target, messages: tail.slice(-4) });
      const next = await assemble({ prompt: prompt() });
      times.push(next.ms);
      engine = next.engine;
    }
    return times.toSorted((a, b) => a - b);
  }

  const times = await converse(() => SHORT_PROMPT);
  // The engine searches the history for a prompt that says more.
  const searched = await converse(() => words(30));
  Sidecars.stop();
  const { ms: restarted } = await assemble();
  Sidecars.stop();
  const turns = [times[TURNS / 2], times[TURNS * 0.9], searched[TURNS / 2]];
  return [...turns, restarted, first, copied, firstPlan].map((ms) => ms.toFixed(1));
}

try {
  const turns = ["assemble p50", "p90", "p50 with a search"];
  const columns = [...turns, "new sidecar", "first turn", "all copied", "next turn"];
  console.log(`| Messages | ${columns.map((name) => `${name}, ms`).join(" | ")} |`);
  console.log(`|--:|${"--:|".repeat(columns.length)}`);
  for (const size of process.argv.slice(2).map(Number)) {
    console.log(`| ${[size, ...(await measure(size))].join(" | ")} |`);
  }
} finally {
  Sidecars.stop();
}
