// Plays the first 260 tool steps of a recorded pi session through the real OpenClaw as one turn,
// directly and then through the proxy: node bench/long-turn.ts SESSION
//
// It needs the packages of openclaw-plugin/.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Gateway } from "../../../openclaw-plugin/test/support/gateway.js";
import { KEY } from "../clients/client.ts";
import { Home, startProxy } from "../proxy.ts";
import { summary, type Json, type Part, type Reply } from "../upstream/api.ts";
import { refusal } from "../upstream/refusal.ts";
import { startUpstream, type Request } from "../upstream/server.ts";
import { SUMMARY_WORDS } from "./provider.ts";
import { MODEL, exchanges, outputs } from "./recording.ts";
import { bill, blindEdits, promptTokens, type Received } from "./score.ts";

const STEPS = 260;
const WINDOW = 200_000;
const LAST_REPLY = { text: "That was the last step.", calls: [] };

const [file] = process.argv.slice(2);
if (!file) throw new Error("usage: node bench/long-turn.ts SESSION");
const recorded = exchanges(file, ["a"]);
const steps = recorded.filter(({ answer }) => answer.calls.length > 0).slice(0, STEPS);

let received: Received;
function script({ raw, tools, history }: Request): Reply {
  const request = Buffer.from(raw);
  if (tools.length === 0) {
    const reply = summary(history, SUMMARY_WORDS);
    received.summaries.push([request, reply.text]);
    return { ...reply, thinks: false };
  }
  const { text, calls } = steps[received.requests.length]?.answer ?? LAST_REPLY;
  received.requests.push(request);
  return {
    text,
    // OpenClaw has tools of its own with pi's names.
    calls: calls.map((call) => ({ ...call, name: `pi_${call.name}` })),
    thinks: false,
    usage: { input: promptTokens(request), output: 10 },
  };
}

function refuse(history: Part[], raw: string): string | undefined {
  const tokens = promptTokens(Buffer.from(raw));
  if (tokens > WINDOW) return `prompt is too long: ${tokens} tokens > ${WINDOW} maximum`;
  return refusal(history, raw);
}

using home = new Home();
using upstream = await startUpstream(script, refuse);
await using proxy = await startProxy(home, ["--upstream", upstream.url]);
const routes = { direct: upstream.url, proxied: proxy.url };

const gateway = new Gateway();
await gateway.create(upstream.url);
mkdirSync(gateway.home.path("outputs"));
for (const [id, text] of outputs(file, "a")) writeFileSync(gateway.home.path("outputs", id), text);
gateway.configure((config: Json) => {
  const models = [{ id: MODEL, name: MODEL, contextWindow: WINDOW, maxTokens: 16_000 }];
  const providers = Object.entries(routes).map(([name, baseUrl]) => [
    name,
    { api: "anthropic-messages", apiKey: KEY, baseUrl, models },
  ]);
  config.models.providers = Object.fromEntries(providers);
  Object.assign(config.agents.defaults, {
    model: { primary: `direct/${MODEL}` },
    params: { cacheRetention: "short" },
    compaction: { memoryFlush: { enabled: false } },
  });
  // It would review a long turn afterwards, with requests of its own.
  config.skills = { workshop: { autonomous: { mode: "off" } } };
  config.tools = { profile: "full" };
  Object.assign(config.plugins, {
    allow: ["playback"],
    load: { paths: [join(import.meta.dirname, "playback")] },
    entries: { playback: { enabled: true } },
  });
});

const rows: Record<string, object> = {};
try {
  await gateway.start();
  for (const route of Object.keys(routes)) {
    received = { requests: [], summaries: [] };
    const key = `agent:main:${route}`;
    await gateway.call("sessions.patch", { key, model: `${route}/${MODEL}` });
    const reply = await gateway.send(key, "Do the task.");
    assert.ok(reply.endsWith(LAST_REPLY.text), reply);

    const { requests } = received;
    rows[route] = {
      requests: requests.length,
      refused: upstream.refusals.splice(0).length,
      summaries: received.summaries.length,
      "peak tokens": Math.max(...requests.map(promptTokens)),
      bill: bill(received),
      "blind edits": blindEdits(steps, requests),
    };
  }
} finally {
  await gateway.stop();
}
console.log(proxy.log.slice(1).join("\n"));
console.table(rows);
