/** Loads the plugin and has it register, as OpenClaw would. Each hook does so afresh. */

import host from "creel:engine/host@0.1.1";
import data from "packed";
import { supply } from "./files.ts";
import { llm } from "./llm.ts";
import { logger } from "./log.ts";
import { wait } from "./loop.ts";
import { require } from "./modules.ts";
import { homedir } from "./node/os.ts";

/** The plugin, and what the build found out about it. */
export interface Packed {
  id: string;
  name: string;
  version: string;
  defaults: Record<string, unknown>;
  folder: string;
  /** A CommonJS module. */
  code: string;
  /** For each line of the code, a line that says where it came from. */
  places: string;
  assets: Record<string, string>;
  addsToPrompt: boolean;
  callsModel: boolean;
}

type Hook = (params?: object) => unknown;

export type Engine = { info?: { name?: string; ownsCompaction?: boolean } } & Partial<
  Record<
    | "bootstrap"
    | "assemble"
    | "compact"
    | "commitTurn"
    | "afterTurn"
    | "ingestBatch"
    | "ingest"
    | "maintain"
    | "prepareSubagentSpawn"
    | "onSubagentEnded"
    | "dispose",
    Hook
  >
>;

export interface Tool {
  name: string;
  description?: string;
  parameters?: object;
  execute(callId: string, values: unknown): unknown;
}

type Tools = Tool | Tool[] | null | undefined;
type Entry = Hook & { default?: Entry; register?: Hook; activate?: Hook };

export const packed = data as Packed;
export const STATE_FOLDER = `${homedir()}/.openclaw`;

/**
 * The plugin's module, parsed and not run. This happens as the component is built, so that no hook
 * pays for it. The declaration is hoisted and the script's first statement throws it, so nothing
 * in the plugin's text can run here, even if it closes the function early.
 */
const evaluate = ((): ((...values: unknown[]) => void) => {
  const head = "throw plugin; function plugin(module, exports, require, __dirname) {";
  try {
    // oxlint-disable-next-line no-eval
    return (0, eval)(`${head}${packed.code}\n}`);
  } catch (thrown) {
    if (typeof thrown !== "function") throw new Error(describe(thrown), { cause: thrown });
    return thrown as () => void;
  }
})();

for (const [path, text] of Object.entries(packed.assets)) supply(path, () => text);

/** An error, with the plugin's own file and line if it came from there. */
export function describe(error: unknown): string {
  const lines = String((error as Error | undefined)?.stack).matchAll(/<input>:(\d+)/g);
  const places = packed.places.split("\n");
  const place = [...lines].map(([, line]) => places[Number(line) - 1]).find(Boolean);
  return place ? `${error} at ${place}` : String(error);
}

/** What the plugin registers. `session` is what OpenClaw tells a tool about its caller. */
export function load(session: object): { engine(): Engine; tools(): Tool[] } {
  const pluginConfig = { ...packed.defaults, ...JSON.parse(host.config()) };
  const entries = { [packed.id]: { enabled: true, config: pluginConfig } };
  const config = { plugins: { entries, slots: { contextEngine: packed.id } } };
  const agentDir = `${STATE_FOLDER}/agents/main/agent`;
  const context = { ...session, config, agentDir, workspaceDir: `${STATE_FOLDER}/workspace` };
  const factories: Hook[] = [];
  const tools: (Tools | ((context: object) => Tools))[] = [];
  const known: Record<string | symbol, unknown> = {
    id: packed.id,
    name: packed.name,
    version: packed.version,
    rootDir: packed.folder,
    registrationMode: "full",
    config,
    pluginConfig,
    logger,
    runtime: { llm, state: { resolveStateDir: () => STATE_FOLDER } },
    resolvePath: (path: string) => path.replace(/^~/, homedir()),
    registerContextEngine: (_id: string, factory: Hook) => void factories.push(factory),
    registerTool: (tool: (typeof tools)[number]) => void tools.push(tool),
  };
  // Hooks, commands, routes and services are accepted and never run. The build names them.
  const ignored = (key: string | symbol) =>
    /^(on$|register)/.test(String(key)) ? () => {} : undefined;
  const api = new Proxy(known, { get: (target, key) => target[key] ?? ignored(key) });

  const module = { exports: {} as Entry };
  evaluate(module, module.exports, require, packed.folder);
  // A few plugins give their definition a name, and export no default.
  const named = () => Object.values<Entry>(module.exports as never).find((it) => it?.register);
  const entry = module.exports.default ?? named() ?? module.exports;
  const register = entry.register ?? entry.activate ?? entry;
  if (typeof register !== "function") throw new Error("the plugin exports no `register`");
  wait(register.call(entry, api));
  return {
    engine() {
      const [factory] = factories;
      if (!factory) throw new Error("the plugin registers no context engine");
      return wait(factory(context)) as Engine;
    },
    tools: () => tools.flatMap((it) => (typeof it === "function" ? it(context) : it) ?? []),
  };
}
