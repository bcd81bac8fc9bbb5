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

/** Services also tidy white space. */
const words = (reading: Reading) => textOf(reading).replace(/\s+/g, " ").trim();

/** Ways to know a message, the surest first. Each gives a key, or nothing if it does not apply. */
const KEYS: ((read: Read) => unknown)[] = [
  ({ message }) => message,
  ({ reading: it }) => it.callId && `${it.role} ${it.timestamp} ${it.callId}`,
  ({ reading: it }) => it.callId && `${it.role} ${callId(it)}`,
  ({ reading: it }) => !it.callId && `${it.role} ${it.timestamp} ${textOf(it)}`,
  ({ reading: it }) => it.role !== "toolResult" && `${it.role} ${words(it)}`,
  ({ reading: it }) => it.role !== "toolResult" && it.timestamp && `${it.role} ${it.timestamp}`,
];

/** For each message of the answer, its index among those given, if it is one of them. */
export function match(given: Read[], answer: Read[]): (number | undefined)[] {
  const found: (number | undefined)[] = answer.map(() => undefined);
  const taken = new Set<number>();
  for (const keyOf of KEYS) {
    if (taken.size === answer.length || taken.size === given.length) break;
    const candidates = new Map<unknown, number[]>();
    given.forEach((read, index) => {
      const key = !taken.has(index) && keyOf(read);
      if (key && !candidates.get(key)?.push(index)) candidates.set(key, [index]);
    });
    // Engines keep the end of a conversation, so of equal messages the latest that fits is meant.
    let limit = given.length;
    for (let at = answer.length - 1; at >= 0; at--) {
      const key = found[at] === undefined && keyOf(answer[at] as Read);
      const equal = key ? (candidates.get(key) ?? []) : [];
      if (equal.length > 0) {
        const fitting = equal.findLastIndex((index) => index < limit);
        const index = equal.splice(Math.max(fitting, 0), 1)[0] ?? 0;
        found[at] = index;
        taken.add(index);
      }
      limit = found[at] ?? limit;
    }
  }
  return found;
}
