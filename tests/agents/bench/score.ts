// What the requests that reached the provider cost, and what they no longer showed.

import { hash } from "node:crypto";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

import { textOf, type Json } from "../upstream/api.ts";
import type { Exchange } from "./recording.ts";

/** Anthropic looks for a cached prefix this many blocks back from each mark. */
const LOOKBACK = 20;

/** What reached the provider. */
export interface Received {
  requests: Buffer[];
  summaries: [request: Buffer, reply: string][];
}

const counts = new Map<string, number>();
function count(text: string): number {
  const known = counts.get(text) ?? countTokens(text, { disallowedSpecial: new Set() });
  counts.set(text, known);
  return known;
}

const asBlocks = (content: Json = []): Json[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

/** A request's blocks, in the order in which a provider caches them. */
function blocks(raw: Buffer): Json[] {
  const { tools, system, messages } = JSON.parse(raw.toString());
  return [tools, system, ...messages.map((message: Json) => message.content)].flatMap(asBlocks);
}

const billed = (block: Json): string =>
  block.text ?? (block.content ? textOf(block.content) : JSON.stringify(block.input ?? block));

/** The size of a request, as its provider would report it. */
export const promptTokens = (raw: Buffer): number =>
  blocks(raw).reduce((total, block) => total + count(billed(block)), 0);

/** Input-token units a request, with cache entries only at the marks, and never lapsing. */
export function bill({ requests, summaries }: Received): number {
  const cache = new Set<string>();
  let total = 0;
  for (const raw of requests) {
    let [key, tokens, cached] = ["", 0, 0];
    const prefixes = blocks(raw).map(({ cache_control, ...block }) => {
      key = hash("sha1", key + JSON.stringify(block));
      tokens += count(billed(block));
      return { key, tokens, marked: Boolean(cache_control) };
    });
    for (const [at, { marked }] of prefixes.entries()) {
      const reach = marked ? prefixes.slice(Math.max(0, at - LOOKBACK), at + 1) : [];
      cached = Math.max(cached, reach.findLast((prefix) => cache.has(prefix.key))?.tokens ?? 0);
    }
    for (const prefix of prefixes) if (prefix.marked) cache.add(prefix.key);
    total += 0.1 * cached + 1.25 * (tokens - cached);
  }
  for (const [raw, reply] of summaries) {
    total += count(blocks(raw).map(billed).join("\n")) + 5 * count(reply);
  }
  return Math.round(total / requests.length);
}

function shown(raw: Buffer): string {
  const read = (block: Json) => (block.input ? Object.values(block.input) : billed(block));
  return blocks(raw).flatMap(read).join("\n");
}

/** As `creel replay` counts them: edits with a tenth or more of their earlier lines out of view. */
export function blindEdits(exchanges: Exchange[], requests: Buffer[]): string {
  let [edits, blind] = [0, 0];
  for (const [at, { request, answer }] of exchanges.entries()) {
    for (const { input } of answer.calls.filter((call) => call.input.oldText)) {
      const [whole, sent] = [shown(request()), shown(requests[at])];
      const lines = (input.oldText as string).split("\n").map((line) => line.trim());
      const quoted = lines.filter((line) => line.length >= 20 && whole.includes(line));
      if (quoted.length === 0) continue;
      edits++;
      if (10 * quoted.filter((line) => !sent.includes(line)).length >= quoted.length) blind++;
    }
  }
  return `${blind} of ${edits}`;
}
