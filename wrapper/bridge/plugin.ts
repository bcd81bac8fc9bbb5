/** Loads the plugin and has it register, as OpenClaw would. Each hook does so afresh. */

import * as host from "creel:engine/host@0.1.1";
import evaluate from "plugin-code";
import data from "plugin-facts";
import { supply } from "./files.ts";
import { FOLDER, isGranted } from "./folder.ts";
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
  /** For each line of its code, a line that says where it came from. */
  places: string;
  assets: Record<string, string>;
  addsToPrompt: boolean;
  callsModel: boolean;
  fetches: boolean;
  readsWorkspace: boolean;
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

export interface Registered {
  engine(): Promise<Engine>;
  tools(): Tool[];
}

type Tools = Tool | Tool[] | null | undefined;
type Entry = Hook & { default?: Entry; register?: Hook; activate?: Hook };

/** A failure that is passed on in its own words, with no place in the plugin. */
export class Refusal extends Error {}

export const packed = data as Packed;
export const STATE_FOLDER = `${homedir()}/.openclaw`;

for (const [path, text] of Object.entries(packed.assets)) supply(path, () => text);

/** An error, with the plugin's own file and line if it came from there. */
export function describe(error: unknown): string {
  const lines = String((error as Error | undefined)?.stack).matchAll(/plugin\.js:(\d+)/g);
  const places = packed.places.split("\n");
  const place = [...lines].map(([, line]) => places[Number(line) - 1]).find(Boolean);
  return place ? `${error} at ${place}` : String(error);
}

/** What the plugin registers. `session` is what OpenClaw tells a tool about its caller. */
export async function load(session: object): Promise<Registered> {
  const pluginConfig = { ...packed.defaults, ...JSON.parse(host.config()) };
  const entries = { [packed.id]: { enabled: true, config: pluginConfig } };
  const workspaceDir = isGranted() ? FOLDER : `${STATE_FOLDER}/workspace`;
  const config = {
    agents: { defaults: { workspace: workspaceDir } },
    plugins: { entries, slots: { contextEngine: packed.id } },
  };
  const agentDir = `${STATE_FOLDER}/agents/main/agent`;
  const context = { ...session, config, agentDir, workspaceDir };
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
  await wait(register.call(entry, api));
  return {
    engine() {
      const [factory] = factories;
      if (!factory) throw new Error("the plugin registers no context engine");
      return wait(factory(context) as Engine);
    },
    tools: () => tools.flatMap((it) => (typeof it === "function" ? it(context) : it) ?? []),
  };
}
