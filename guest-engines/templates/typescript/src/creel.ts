/** Fills in the hooks that an engine leaves out, and reports what they throw. */

import type * as Contract from "creel:engine/engine@0.1.1";
import { log } from "creel:engine/host@0.1.1";

type Hooks = typeof Contract;

/** Written by bundle.config.js: the source file and line of each line of the bundle. */
declare const sourceLines: (string | null)[];

/** Fails a hook on purpose. The host, or for a tool the model, is given the text. */
export class HookError extends Error {}

const defaults: Omit<Hooks, "info"> = {
  bootstrap() {},
  ingest() {},
  assemble: (turn) => ({ steps: turn.view, wantsCompaction: false }),
  compact: () => "delegate",
  afterTurn() {},
  prepareSubagentSpawn() {},
  onSubagentEnded() {},
  dispose() {},
  callTool(name) {
    throw new HookError(`there is no tool named ${name}`);
  },
};

/** A complete engine, to export under the name `engine`. */
export function defineEngine(hooks: Pick<Hooks, "info"> & Partial<Hooks>): Hooks {
  const entries = Object.entries({ ...defaults, ...hooks });
  return Object.fromEntries(entries.map(([name, hook]) => [name, reporting(hook)])) as Hooks;
}

function reporting(hook: (...values: never[]) => unknown): (...values: never[]) => unknown {
  return (...values) => {
    try {
      return hook(...values);
    } catch (error) {
      // The bindings turn a thrown string into the hook's error, and anything else into a trap.
      const reason = expected(error);
      if (reason === undefined) log("error", describe(error));
      throw reason ?? error;
    }
  };
}

/** The text of a HookError, or of an import's error: the host knows a model's by its words. */
function expected(error: unknown): string | undefined {
  if (error instanceof HookError) return error.message;
  const payload = (error as { payload?: string | { val: string } } | undefined)?.payload;
  return typeof payload === "string" ? payload : payload?.val;
}

function describe(error: unknown): string {
  const line = error instanceof Error && error.stack?.match(/engine\.js:(\d+):\d+/)?.[1];
  return line ? `${error} at ${sourceLines[Number(line) - 1]}` : String(error);
}
