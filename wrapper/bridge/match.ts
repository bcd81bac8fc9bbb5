/**
 * Finds which given message each message of an answer is. Nothing marks them, since a mark would
 * change what the plugin counts, stores and sends, and many plugins rebuild their messages.
 */

import type { Message } from "./messages.ts";
import { type Reading, textOf } from "./reading.ts";

export interface Read {
  message: Message;
  reading: Reading;
}

/** Providers and services strip punctuation from a call's id. */
const callId = (reading: Reading) => String(reading.callId).replace(/[^a-z0-9]/gi, "");

/** Ways to know a message, the surest first. Each gives a key, or nothing if it does not apply. */
const KEYS: ((read: Read) => unknown)[] = [
  ({ message }) => message,
  ({ reading: it }) => it.callId && `${it.role} ${it.timestamp} ${it.callId}`,
  ({ reading: it }) => it.callId && `${it.role} ${callId(it)}`,
  ({ reading: it }) => !it.callId && `${it.role} ${it.timestamp} ${textOf(it)}`,
  ({ reading: it }) => it.role !== "toolResult" && `${it.role} ${textOf(it).trim()}`,
  ({ reading: it }) => it.role !== "toolResult" && it.timestamp && `${it.role} ${it.timestamp}`,
];

/** For each message of the answer, its index among those given, if it is one of them. */
export function match(given: Read[], answer: Read[]): (number | undefined)[] {
  const found: (number | undefined)[] = answer.map(() => undefined);
  const taken = new Set<number>();
  for (const keyOf of KEYS) {
    if (taken.size === answer.length || taken.size === given.length) break;
    const left = [...given.keys()].filter((index) => !taken.has(index));
    const candidates = Map.groupBy(left, (index) => keyOf(given[index] as Read));
    // Engines keep the end of a conversation, so of equal messages the latest that fits is meant.
    let limit = given.length;
    for (let at = answer.length - 1; at >= 0; at--) {
      const key = found[at] === undefined && keyOf(answer[at] as Read);
      const equal = key ? (candidates.get(key) ?? []) : [];
      if (equal.length > 0) {
        const fitting = equal.findLastIndex((index) => index < limit);
        const [index = 0] = equal.splice(Math.max(fitting, 0), 1);
        found[at] = index;
        taken.add(index);
      }
      limit = found[at] ?? limit;
    }
  }
  return found;
}
