// Describes OpenClaw's messages to creel, and turns creel's layout into the messages to send.

import type { Message } from "./host.ts";
import type { History, Item } from "./protocol.ts";

/** The kinds of `providerReplay` that stand for everything before them. */
const CHECKPOINTS = new Set([
  "anthropic-compaction",
  "openai-responses-compaction",
  "openai-responses-retained-compaction",
]);

const LETTERS = new Map([
  ["user", "u"],
  ["assistant", "a"],
  ["toolResult", "r"],
  ["compactionSummary", "s"],
]);

/** Whole timestamps would take longer to write and to read than the plan takes to make. */
export function pack(messages: Message[]): History {
  let [roles, clock] = ["", 0];
  const gaps = messages.map(({ role, timestamp }) => {
    roles += LETTERS.get(role) ?? "o";
    if (typeof timestamp !== "number" || timestamp < 0) return null;
    const gap = Math.floor(timestamp) - clock;
    clock += gap;
    return gap;
  });
  return { roles, gaps };
}

/** The messages of a layout, and those of them that are creel's, by id. */
export function expand(
  layout: Item[],
  own: Message[],
  known: Map<number, Message>,
): { messages: Message[]; rendered: Map<number, Message> } {
  const rendered = new Map<number, Message>();
  const messages = layout.flatMap((item) => {
    if (Array.isArray(item)) return own.slice(...item);
    const message = item.message ?? known.get(item.id);
    if (!message) throw new Error(`creel left out message ${item.id}`);
    rendered.set(item.id, message);
    return [message];
  });
  return { messages, rendered };
}

/**
 * When a provider has compacted on its side, OpenClaw sends its checkpoint and nothing from before
 * that. The engine's notes and the history that it chose would then never reach the model.
 */
export function withoutCheckpoints(messages: Message[]): Message[] {
  return messages.flatMap((message): Message[] => {
    if (message.role !== "assistant" || !CHECKPOINTS.has(message.providerReplay?.type ?? "")) {
      return [message];
    }
    return message.content.length > 0 ? [{ ...message, providerReplay: undefined }] : [];
  });
}
