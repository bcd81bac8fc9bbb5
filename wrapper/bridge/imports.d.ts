// The part of the contract that the bridge uses, as componentize-qjs presents it: an absent option
// is null, a u64 is a bigint, and an import throws its error with a `payload`.

declare module "creel:engine/types@0.1.1" {
  export type Range = { start: number; end: number };
  export type Step =
    | { tag: "keep"; val: Range }
    | { tag: "clip"; val: { range: Range; tokens: number } }
    | { tag: "replace"; val: { seq: number; text: string } }
    | { tag: "note"; val: { text: string; covers: Range | null } };
  export type Plan = {
    steps: Step[];
    systemPromptAddition: string | null;
    wantsCompaction: boolean;
  };
  export type Turn = { budget: number; prompt: string | null; view: Step[] };
}

declare module "creel:engine/history@0.1.1" {
  import type { Range } from "creel:engine/types@0.1.1";

  export interface Header {
    seq: number;
    kind: "user" | "assistant" | "results" | "context" | "pinned" | "failed" | "hidden";
    timeMs: bigint | null;
    tokens: number;
    request: number | null;
    parts: { kind: string }[];
  }
  export interface Call {
    seq: number;
    tool: string;
    arguments: string;
    outcome: { seq: number; text: string; failed: boolean } | null;
  }
  const history: {
    length(): number;
    headers(range: Range): Header[];
    read(seq: number): string | null;
    passages(range: Range, clipTokens: number | null): { voice: string; text: string }[];
    calls(range: Range, bytes: number): Call[];
  };
  export default history;
}

declare module "creel:engine/situation@0.1.1" {
  const situation: { model(): string | null; tools(): string[] | null; timeMs(): bigint };
  export default situation;
}

declare module "creel:engine/state@0.1.1" {
  const state: {
    get(key: string): Uint8Array | null;
    set(key: string, value: Uint8Array): void;
    remove(key: string): void;
  };
  export default state;
}

declare module "creel:engine/model@0.1.1" {
  const model: {
    complete(request: { system: string | null; prompt: string; maxTokens: number }): string;
  };
  export default model;
}

declare module "creel:engine/host@0.1.1" {
  export type Level = "debug" | "info" | "warn" | "error";
  const host: { config(): string; granted(): string[]; log(level: Level, message: string): void };
  export default host;
}

/** What the build says of the plugin: a `Packed`. */
declare module "packed" {
  const packed: unknown;
  export default packed;
}

declare module "core-js-pure/*" {
  const implementation: unknown;
  export default implementation;
}

declare module "events/events.js" {
  export { default } from "node:events";
}
