// A context for the turns in which there is no plan to be had yet.

import type { Message } from "./host.ts";

/** JSON takes about four bytes for a token, so this leaves a margin. */
const BYTES_PER_TOKEN = 3;

/** OpenClaw's own summary, if it has one, and the newest whole turns that fit the budget. */
export function newestTurns(history: Message[], budget: number): Message[] {
  const summary = history.filter(({ role }) => role === "compactionSummary");
  const turns: Message[][] = [];
  for (const message of history) {
    if (message.role === "user") turns.push([]);
    turns.at(-1)?.push(message);
  }
  let room = budget * BYTES_PER_TOKEN - size(summary);
  const kept = turns.slice(turns.findLastIndex((turn) => (room -= size(turn)) < 0) + 1);
  if (kept.length > 0) return [...summary, ...kept.flat()];
  // Of a turn that is too long by itself, the request and the answer matter most.
  const [request, ...rest] = turns.at(-1) ?? [];
  const answer = rest.slice(-1).filter(({ role }) => role === "assistant");
  return request ? [...summary, request, ...answer] : summary;
}

function size(messages: Message[]): number {
  return Buffer.byteLength(JSON.stringify(messages));
}
