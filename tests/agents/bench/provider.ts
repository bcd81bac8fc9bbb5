// A provider that plays recorded replies, and a client that times them.

import { once } from "node:events";
import { createServer, request as post } from "node:http";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { KEY } from "../clients/client.ts";
import { anthropic } from "../upstream/anthropic.ts";
import { summary } from "../upstream/api.ts";
import { listen } from "../upstream/server.ts";
import { answer, type Exchange } from "./recording.ts";
import type { Received } from "./score.ts";

const HEADERS = {
  "content-type": "application/json",
  "anthropic-version": "2023-06-01",
  "x-api-key": KEY,
};
/** No model answers sooner. Work that a proxy does meanwhile keeps nobody waiting. */
const THINKING_MS = 20;
/** These come to about 600 tokens. */
export const SUMMARY_WORDS = 520;

export interface Played extends Received {
  /** How many milliseconds the client waited for each reply, less those that the provider took. */
  waits: number[];
}

export async function startProvider() {
  let played: Played;
  let heldMs = 0;
  let next: { whole: string; events: string };
  const encode = (reply: Exchange["answer"]) => ({
    whole: JSON.stringify(anthropic.whole(reply)),
    events: anthropic.events(reply).join(""),
  });

  const server = createServer(async (incoming, outgoing) => {
    const raw = await buffer(incoming);
    if (incoming.method !== "POST") return outgoing.writeHead(404).end();
    const arrival = performance.now();
    let reply = next;
    if (raw.includes('"tools":')) {
      played.requests.push(raw);
      await sleep(THINKING_MS);
    } else {
      const written = summary(anthropic.history(JSON.parse(raw.toString())), SUMMARY_WORDS).text;
      played.summaries.push([raw, written]);
      reply = encode(answer(0, written));
    }
    const streams = raw.includes('"stream":true') || raw.includes('"stream": true');
    outgoing.setHeader("content-type", streams ? "text/event-stream" : "application/json");
    heldMs += performance.now() - arrival;
    return outgoing.end(streams ? reply.events : reply.whole);
  });

  /** Sends each request to `url` as soon as the one before has been answered. */
  async function play(url: string, exchanges: Exchange[]): Promise<Played> {
    played = { requests: [], summaries: [], waits: [] };
    for (const exchange of exchanges) {
      const body = exchange.request();
      next = encode(exchange.answer);
      heldMs = 0;
      const start = performance.now();
      const sent = post(`${url}/v1/messages`, { method: "POST", headers: HEADERS }).end(body);
      const [response] = await once(sent, "response");
      const reply = await text(response);
      played.waits.push(performance.now() - start - heldMs);
      if (!reply.includes("message_stop")) throw new Error(`${url} answered: ${reply}`);
    }
    if (played.requests.length !== exchanges.length) {
      throw new Error(`${played.requests.length} of ${exchanges.length} requests got through`);
    }
    return played;
  }

  return { play, ...(await listen(server)) };
}
