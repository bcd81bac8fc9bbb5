/** What a message says, taken before a plugin can change it, and again from its answer. */

import type { Block, Message } from "./messages.ts";

export interface Reading {
  role: string;
  texts: string[];
  calls: Block[];
  images: number;
  thoughts: number;
  timestamp: unknown;
  /** The id of its first call, or of the call that it answers. */
  callId: string | undefined;
}

export function readingOf(message: Message): Reading {
  const { role, timestamp } = message;
  const reading: Reading = {
    role,
    texts: [],
    calls: [],
    images: 0,
    thoughts: 0,
    timestamp,
    callId: message.toolCallId,
  };
  const content: unknown = message.content ?? message.summary ?? message.output ?? [];
  for (const block of (Array.isArray(content) ? content : [content]) as (Block | string)[]) {
    if (typeof block === "string") reading.texts.push(block);
    else if (typeof block.text === "string") reading.texts.push(block.text);
    else if (block.type === "image") reading.images++;
    else if (block.type === "thinking") reading.thoughts++;
    else if (/^tool_?(call|use)$/i.test(block.type)) {
      reading.callId ??= block.id;
      reading.calls.push({ ...block });
    }
  }
  return reading;
}

export function textOf({ texts }: Reading): string {
  return texts.join("\n");
}

/** Whether two say the same. Plugins that join a message's blocks do so in several ways. */
export function sameText(a: Reading, b: Reading): boolean {
  if (a.texts.length === b.texts.length) return a.texts.every((text, at) => text === b.texts[at]);
  return ["\n", "", "\n\n"].some((joint) => a.texts.join(joint) === b.texts.join(joint));
}

export function sameCalls(a: Reading, b: Reading): boolean {
  const same = ({ name, arguments: values }: Block, other?: Block) =>
    name === other?.name &&
    (values === other?.arguments || JSON.stringify(values) === JSON.stringify(other?.arguments));
  return a.calls.length === b.calls.length && a.calls.every((call, at) => same(call, b.calls[at]));
}
