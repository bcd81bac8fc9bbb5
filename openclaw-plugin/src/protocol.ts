// What crosses the pipe, as docs/json-rpc.md describes it. Nothing else is ever sent.

import type { Message } from "./host.ts";

/** The dispatcher through which the agent reaches the engine's tools. */
export const TOOL = "creel_recall";

/** The code of a `forget` that removed the session while a reader kept its text on the disk. */
export const STILL_READABLE = -32003;

export interface RpcError {
  code: number;
  message: string;
}

export interface StoredSession {
  name: string;
  updatedMs: number;
  /** For an import that waits for its chat, the suffix of the profile that made it. */
  importedFor?: string;
}

export interface EngineInfo {
  name: string;
  version: string;
  ownsCompaction: boolean;
  tools: { name: string; description: string; parameters: unknown }[];
}

/**
 * A range of OpenClaw's own messages, or one of creel's. That has no `message` if we hold it
 * already.
 */
export type Item = [start: number, end: number] | { id: number; message?: Message };

/** The messages that OpenClaw holds. */
export interface History {
  /** One letter for each message. */
  roles: string;
  /** Each message's timestamp, less the last one before it. Null for a message that has none. */
  gaps: (number | null)[];
}

export interface Read {
  /** The id of the call whose transcript is meant. */
  call: number;
  cursor?: string;
  /** Whether creel has nothing of the chat yet, so that a turn loses little by not waiting. */
  deferrable: boolean;
}

/** One answer to `openclaw.read`. */
export type Page =
  { page: { entries: unknown[]; cursor: string; more: boolean } } | "missing" | "stale" | "fenced";

export interface Completion {
  session?: string;
  model?: string;
  system?: string;
  prompt: string;
  maxTokens: number;
}

type Method<Params, Result> = { params: Params; result: Result };
type SessionMethod<Params, Result> = Method<Params & { session: string }, Result>;

export interface Methods {
  initialize: Method<
    { config?: unknown; clientModel?: true; clientCompacts?: true; inMemory?: boolean },
    { engine: EngineInfo }
  >;
  summarize: Method<
    { messages: unknown[]; previous?: string; instructions?: string },
    { summary: string }
  >;
  sessions: Method<object, { sessions: StoredSession[] }>;
  status: SessionMethod<object, { parent: string | null }>;
  spawn: SessionMethod<{ child: string; mode: string }, null>;
  endSubagent: SessionMethod<{ child: string; reason: string }, null>;
  forget: SessionMethod<object, unknown>;
  "openclaw.assemble": SessionMethod<
    {
      history: History;
      budget?: number;
      reserve?: number;
      prompt?: string;
      model?: string;
      tools?: string[];
      limited: boolean;
      /** Whether to store nothing of this request, and not to compact for it. */
      preview: boolean;
      have: number[];
    },
    {
      layout: Item[];
      tokens: number;
      systemPromptAddition: string | null;
      reshaped: boolean;
    } | null
  >;
  "openclaw.compact": SessionMethod<
    { trigger?: string; window?: number; tokens?: number; instructions?: string; planned: boolean },
    | { outcome: "done"; before: number; after: number }
    | { outcome: "notCompacted"; reason: string }
    | { outcome: "delegated" }
  >;
  "openclaw.afterTurn": SessionMethod<{ budget?: number }, null>;
  "openclaw.handOver": SessionMethod<
    object,
    { summary: string; firstKept: string; tokens: number } | null
  >;
  "openclaw.callTool": SessionMethod<
    { name: string; arguments: unknown },
    { text: string; isError: boolean }
  >;
  "openclaw.report": SessionMethod<object, { text: string }>;
}
