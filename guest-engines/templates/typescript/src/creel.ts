/** Defaults for the hooks that an engine leaves out, and short ways to keep state and make plans. */

import type * as Contract from "creel:engine/engine@0.1.1";
import { log } from "creel:engine/host@0.1.1";
import * as state from "creel:engine/state@0.1.1";
import type { Plan, Range, Step } from "creel:engine/types@0.1.1";

export { replaceResult } from "creel:engine/history@0.1.1";

type Exports = typeof Contract;

/** Any hook but `info` may be `async`. */
type Hooks = {
  [Name in Exclude<keyof Exports, "info">]: (
    ...values: Parameters<Exports[Name]>
  ) => ReturnType<Exports[Name]> | Promise<ReturnType<Exports[Name]>>;
};

/** Written by bundle.config.js: the source file and line of each line of the bundle. */
declare const sourceLines: (string | null)[];

/** Fails a hook on purpose. The host, or for a tool the model, is given the text. */
export class HookError extends Error {}

const defaults: Hooks = {
  bootstrap() {},
  ingest() {},
  assemble: (turn) => plan(turn.view),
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
export function defineEngine(hooks: Pick<Exports, "info"> & Partial<Hooks>): Exports {
  const entries = Object.entries({ ...defaults, ...hooks });
  return Object.fromEntries(entries.map(([name, hook]) => [name, reporting(hook)])) as Exports;
}

/** The JSON value under a key of the state, or else `fallback`. */
export function load<T>(key: string, fallback: T): T {
  const stored = state.get(key);
  return stored ? JSON.parse(new TextDecoder().decode(stored)) : fallback;
}

/** Stores a value as JSON. */
export function save(key: string, value: unknown): void {
  state.set(key, new TextEncoder().encode(JSON.stringify(value ?? null)));
}

/** These steps, with no system-prompt addition. */
export function plan(steps: Step[]): Plan {
  return { steps, wantsCompaction: false };
}

/** These messages, untouched. */
export function keep(range: Range): Step {
  return { tag: "keep", val: range };
}

/** These messages, with each tool result cut to `tokens`. */
export function clip(range: Range, tokens: number): Step {
  return { tag: "clip", val: { range, tokens } };
}

/** Other text in place of one message's text. */
export function replace(seq: number, text: string): Step {
  return { tag: "replace", val: { seq, text } };
}

/** The engine's own text. A summary also says which messages it `covers`. */
export function note(text: string, covers?: Range): Step {
  return { tag: "note", val: { text, covers } };
}

/** Puts other steps in place of the kept messages in `range`. `change` gets each run of them. */
export function edit(steps: Step[], range: Range, change: (run: Range) => Step[]): Step[] {
  const rest = (start: number, end: number) => (start < end ? [keep({ start, end })] : []);
  return steps.flatMap((step) => {
    if (step.tag !== "keep") return [step];
    const start = Math.max(step.val.start, range.start);
    const end = Math.min(step.val.end, range.end);
    if (start >= end) return [step];
    return [...rest(step.val.start, start), ...change({ start, end }), ...rest(end, step.val.end)];
  });
}

function reporting(hook: (...values: never[]) => unknown): (...values: never[]) => unknown {
  return (...values) => {
    try {
      const answer = hook(...values);
      return answer instanceof Promise ? answer.catch(report) : answer;
    } catch (error) {
      return report(error);
    }
  };
}

/** The bindings turn a thrown string into the hook's error, and anything else into a trap. */
function report(error: unknown): never {
  const reason = expected(error);
  if (reason === undefined) log("error", describe(error));
  throw reason ?? error;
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
