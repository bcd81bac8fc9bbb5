/**
 * Usage: [CREEL_BIN=FILE] node test/bench.ts PLUGIN ENGINE.wasm SESSION.jsonl [ORIGIN...]
 *
 * The time of `assemble` at the end of an OpenClaw session, wrapped and in Node. The wrapped engine
 * may reach the origins.
 * For the second figure PLUGIN runs in this process, with no sandbox: name only one that you trust.
 */

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { join, resolve } from "node:path";
import { compileFunction } from "node:vm";
import { bundlePlugin } from "../build/bundle.ts";
import { obtain } from "../build/source.ts";
import { folder, root, Server } from "./support.ts";

/** The first half of the requests warms up, and the second is timed. */
const REQUESTS = 20;
const TURN = { model: "deepseek-v4-pro", prompt: "Go on.", budget: 400_000 };

const [plugin = "", engine = "", log = "", ...http] = process.argv.slice(2);
const entries = fs.readFileSync(log, "utf8").trim().split("\n");
const all = entries.flatMap((line) => JSON.parse(line).message ?? []);
// A failed reply is never sent, so neither side is given one.
const messages = all.filter(({ stopReason }) => !["aborted", "error"].includes(stopReason));

/** Each request has one more message than the last. `request` gives its own milliseconds. */
async function measure(request: (length: number) => Promise<number>) {
  const times: number[] = [];
  for (let left = REQUESTS; left > 0; left--) times.push(await request(messages.length - left));
  const timed = times.slice(REQUESTS / 2).toSorted((a, b) => a - b);
  return { first: times[0] ?? 0, median: timed[REQUESTS / 4] ?? 0 };
}

async function served(name: string) {
  const server = new Server();
  const engines = { [name]: { powers: { http } } };
  const config = { plugins: { entries: { creel: { config: { engines } } } } };
  await server.call("initialize", { engine: name, config });
  const session = randomUUID();
  let sent = 0;
  const times = await measure(async (length) => {
    await server.call("append", { session, messages: messages.slice(sent, length) });
    sent = length;
    const start = performance.now();
    const { findings } = await server.call("assemble", { ...TURN, session, layout: true });
    if (JSON.stringify(findings).includes("failed-call")) throw new Error(JSON.stringify(findings));
    return performance.now() - start;
  });
  await server.stop();
  return times;
}

async function native() {
  const scratch = folder("scratch", {});
  const source = await obtain(plugin, scratch);
  const { code } = await bundlePlugin(source, scratch);
  process.env.HOME = root;
  const quiet = new Proxy({}, { get: () => () => {} });
  const sdk = {
    definePluginEntry: (entry: unknown) => entry,
    createSubsystemLogger: () => quiet,
    buildMemorySystemPromptAddition: () => undefined,
  };
  const require = (name: string) => (isBuiltin(name) ? createRequire(import.meta.url)(name) : sdk);
  type Entry = ((api: object) => void) & { register?: (api: object) => void };
  const module = { exports: {} as Record<string, Entry | undefined> };
  const scope = { module, exports: module.exports, require, console: quiet };
  compileFunction(code, Object.keys(scope))(...Object.values(scope));

  type Hooks = Partial<Record<"bootstrap" | "assemble" | "dispose", (params: object) => unknown>>;
  let factory = (_context: object): Hooks => ({});
  const registerContextEngine = (_id: string, made: typeof factory) => (factory = made);
  const api = { pluginConfig: source.defaults, config: {}, logger: quiet, registerContextEngine };
  const entry = module.exports.default ?? Object.values(module.exports).find((it) => it?.register);
  const register = entry?.register?.bind(entry) ?? entry;
  register?.(new Proxy(api, { get: (target, key) => Reflect.get(target, key) ?? (() => {}) }));

  const session = { sessionId: "bench", sessionFile: join(root, "bench.jsonl") };
  return measure(async (length) => {
    const given = structuredClone(messages.slice(0, length));
    const start = performance.now();
    const hooks = await factory({ config: {} });
    await hooks.bootstrap?.(session);
    await hooks.assemble?.({ ...session, ...TURN, tokenBudget: TURN.budget, messages: given });
    await hooks.dispose?.(session);
    // What the plugin put off is counted, as it is when it is wrapped.
    await new Promise(setImmediate);
    return performance.now() - start;
  });
}

const [wrapped, host, node] = [
  await served(resolve(engine)),
  await served("legacy"),
  await native(),
];
const ms = (time: number) => `${time.toFixed(1)} ms`;
console.log(`${messages.length} messages`);
console.log(`wrapped: ${ms(wrapped.median)}, where \`legacy\` takes ${ms(host.median)}`);
console.log(`in Node: ${ms(node.median)}, and ${ms(node.first)} the first time`);
process.exit();
