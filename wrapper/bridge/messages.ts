/** The log as a plugin expects it: OpenClaw's messages, whatever format they came in. */

import * as history from "creel:engine/history@0.1.1";
import type { Call, Header } from "creel:engine/history@0.1.1";
import type { Range, Step } from "creel:engine/types@0.1.1";

export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
}

export interface Message {
  role: string;
  content?: string | Block[];
  timestamp?: number;
  toolCallId?: string;
  [field: string]: unknown;
}

/** A message for the plugin, and where it came from. */
export interface Given {
  message: Message;
  /** Its place in the log. The host's summary has none. */
  seq: number | undefined;
  /** The step that shows it unchanged. */
  step: Step;
  /** The first of the messages just before it that the plugin is not shown, or else `seq`. */
  from: number;
  /** Makes the step that replaces it, if it is one of several results in its message. */
  replaceResult?: (text: string) => Step;
}

const BLOCKS = new Set(["text", "image", "thinking", "toolCall"]);

/** The messages of the host's view. */
export function given(view: Step[]): Given[] {
  return view.flatMap((step): Given[] => {
    if (step.tag === "note") {
      const summary = step.val.text;
      const message = { role: "compactionSummary", summary, tokensBefore: 0, timestamp: 0 };
      return [{ message, seq: undefined, step, from: 0 }];
    }
    if (step.tag === "keep") return read(step.val, (val) => ({ tag: "keep", val }));
    if (step.tag === "replace") {
      return read({ start: step.val.seq, end: step.val.seq + 1 }, () => step);
    }
    const { tokens } = step.val;
    return read(step.val.range, (range) => ({ tag: "clip", val: { range, tokens } }));
  });
}

/** Where the turn that is being answered begins. */
export function lastRequest(): number | undefined {
  const end = history.length();
  return history.headers({ start: Math.max(end - 1, 0), end })[0]?.request;
}

/** What the user wrote in a message. */
export function requestText(seq: number): string {
  const passages = history.passages({ start: seq, end: seq + 1 }, undefined);
  return passages.flatMap(({ voice, text }) => (voice === "user" ? [text] : [])).join("\n");
}

function read(range: Range, show: (range: Range) => Step): Given[] {
  const all: Given[] = [];
  let calls: Map<number, Numbered[]> | undefined;
  let from = range.start;
  for (const header of history.headers(range)) {
    // OpenClaw shows an engine no system message, and nothing that is never sent.
    if (header.kind === "pinned" || header.tokens === 0) continue;
    const { seq } = header;
    const own = JSON.parse(history.read(seq) || "{}") as Message;
    const step = show({ start: seq, end: seq + 1 });
    const pieces = isOpenClaws(own, header)
      ? [{ message: own }]
      : translated(header, (calls ??= callsByMessage(range)).get(seq) ?? []);
    for (const { message, replaceResult } of pieces as Piece[]) {
      message.timestamp ??= Number(header.timeMs ?? seq + 1);
      all.push({ message, seq, step, from, replaceResult });
    }
    if (pieces.length > 0) from = seq + 1;
  }
  return all;
}

function isOpenClaws({ role, content }: Message, { kind, parts }: Header): boolean {
  if (kind === "results") return role === "toolResult";
  if (kind === "context") return role !== undefined;
  if (!Array.isArray(content)) return role === "user";
  const hasCalls = parts.some((part) => part.kind === "call");
  return (
    content.every((block) => BLOCKS.has(block.type)) &&
    hasCalls === content.some((block) => block.type === "toolCall")
  );
}

type Piece = Pick<Given, "message" | "replaceResult">;
type Numbered = Call & { id: string };

/** Each call, under the message that makes it and the message that answers it. */
function callsByMessage(range: Range): Map<number, Numbered[]> {
  const found = new Map<number, Numbered[]>();
  const add = (seq: number, call: Numbered) => found.set(seq, [...(found.get(seq) ?? []), call]);
  for (const call of history.calls(range, 2 ** 32 - 1)) {
    const numbered = { ...call, id: `call${call.seq}n${found.get(call.seq)?.length ?? 0}` };
    add(call.seq, numbered);
    if (call.outcome) add(call.outcome.seq, numbered);
  }
  return found;
}

/** A message of another format, from the host's reading of it. Each result is a message. */
function translated({ seq, kind }: Header, calls: Numbered[]): Piece[] {
  const passages = history.passages(
    { start: seq, end: seq + 1 },
    kind === "results" ? 32 : undefined,
  );
  const content = passages.flatMap(({ voice, text }): Block[] => {
    if (voice === "thinking") return [{ type: "thinking", thinking: text }];
    return ["call", "output", "failure"].includes(voice) ? [] : [{ type: "text", text }];
  });
  if (kind === "assistant") {
    for (const { id, tool: name, arguments: text } of calls) {
      content.push({ type: "toolCall", id, name, arguments: parsed(text) });
    }
    const stopReason = calls.length > 0 ? "toolUse" : "stop";
    return [{ message: { role: "assistant", content, stopReason } }];
  }
  const nth = (call: Call) => call.outcome?.nth ?? 0;
  const results = calls
    .toSorted((a, b) => nth(a) - nth(b))
    .map((call): Piece => ({
      message: {
        role: "toolResult",
        toolCallId: call.id,
        toolName: call.tool,
        content: [{ type: "text", text: call.outcome?.text }],
        isError: call.outcome?.failed,
      },
      replaceResult: (text) => history.replaceResult(seq, nth(call), text),
    }));
  return kind === "results" && content.length === 0
    ? results
    : [...results, { message: { role: "user", content } }];
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return { input: text };
  }
}
