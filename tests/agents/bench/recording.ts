// A recorded pi session, as the Anthropic requests that an agent would have made.

import { readFileSync } from "node:fs";

import { anthropic } from "../upstream/anthropic.ts";
import { textOf, type Answer, type Call, type Json } from "../upstream/api.ts";

export const MODEL = "claude-sonnet-4-5";
const MARK = { cache_control: { type: "ephemeral" } };
const TOOLS = ["read", "bash", "edit", "write"].map((name) => ({
  name,
  description: `The ${name} tool.`,
  input_schema: { type: "object" },
}));

export interface Exchange {
  /** Built on demand, as all of them together are large. */
  request(): Buffer;
  answer: Answer;
}

export function answer(number: number, text: string, calls: Call[] = []): Answer {
  return { number, model: MODEL, thinks: false, text, calls, usage: { input: 1, output: 1 } };
}

/** The system prompt and the newest block carry cache marks, as they do in pi. */
function request(history: Json[]): Buffer {
  const { role, content } = history.at(-1);
  const marked = { role, content: content.with(-1, { ...content.at(-1), ...MARK }) };
  const system = [{ type: "text", text: "You are a coding assistant.", ...MARK }];
  const head = { model: MODEL, max_tokens: 16_000, stream: true, system, tools: TOOLS };
  return Buffer.from(JSON.stringify({ ...head, messages: history.with(-1, marked) }));
}

function messagesOf(file: string): Json[] {
  const entries = readFileSync(file, "utf8").trim().split("\n");
  return entries.flatMap((line) => JSON.parse(line).message ?? []);
}

/** What the tools returned, by the ids that `exchanges` gives their calls in this copy. */
export function outputs(file: string, copy: string): [id: string, text: string][] {
  const results = messagesOf(file).filter(({ role }) => role === "toolResult");
  return results.map(({ toolCallId, content }) => [toolCallId + copy, textOf(content)]);
}

/**
 * The session once for each name, as one conversation in which each copy has ids of its own.
 * Thinking, images and calls that were never answered are left out.
 */
export function exchanges(file: string, copies: string[]): Exchange[] {
  const recorded = messagesOf(file);
  const answered = new Set(recorded.map((message) => message.toolCallId));
  const [history, all]: [Json[], Exchange[]] = [[], []];
  const tell = (block: Json) => {
    if (history.at(-1)?.role !== "user") history.push({ role: "user", content: [] });
    history.at(-1).content.push(block);
  };
  for (const copy of copies) {
    tell({ type: "text", text: `This is task ${copy}.` });
    for (const { role, content, toolCallId } of recorded) {
      const text = textOf(content).trim();
      if (role === "user" && text) tell({ type: "text", text });
      if (role === "toolResult") {
        tell({ type: "tool_result", tool_use_id: toolCallId + copy, content: text });
      }
      if (role !== "assistant" || history.at(-1).role !== "user") continue;
      const calls = content
        .filter((block: Json) => block.type === "toolCall" && answered.has(block.id))
        .map((call: Json) => ({ id: call.id + copy, name: call.name, input: call.arguments }));
      if (!text && calls.length === 0) continue;
      const [before, reply] = [[...history], answer(all.length, text, calls)];
      all.push({ request: () => request(before), answer: reply });
      history.push({ role, content: anthropic.whole(reply).content });
    }
  }
  return all;
}
