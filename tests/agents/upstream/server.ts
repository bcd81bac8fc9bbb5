// A provider on loopback that speaks three APIs, answers from a script and keeps what it was sent.

import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

import { anthropic } from "./anthropic.ts";
import type { Api, Json, Part, Reply } from "./api.ts";
import { chat } from "./chat.ts";
import { refusal } from "./refusal.ts";
import { responses } from "./responses.ts";

const ROUTES: Record<string, Api | undefined> = {
  "/v1/messages": anthropic,
  "/v1/chat/completions": chat,
  "/v1/responses": responses,
};

const JSON_TYPE = { "content-type": "application/json" };
const STREAM_TYPE = { "content-type": "text/event-stream" };

export interface Request {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: Json;
  tools: string[];
  history: Part[];
}

export type Upstream = Awaited<ReturnType<typeof startUpstream>>;

/** `refuse` says why a request is turned down, if it is. */
export async function startUpstream(script: (request: Request) => Reply, refuse = refusal) {
  const requests: Request[] = [];
  /** Why each request that was turned down was. The script never sees those. */
  const refusals: string[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const [path] = incoming.url!.split("?");
    const api = ROUTES[path];
    if (!api || incoming.method !== "POST") return outgoing.writeHead(404).end();
    const raw = await text(incoming);
    const body = JSON.parse(raw);
    const [tools, history] = [api.tools(body), api.history(body)];
    const message = refuse(history, raw);
    if (message) {
      refusals.push(message);
      const error = { type: "error", error: { type: "invalid_request_error", message } };
      return outgoing.writeHead(400, JSON_TYPE).end(JSON.stringify(error));
    }
    const request = { path, headers: incoming.headers, raw, body, tools, history };
    const number = requests.push(request);
    const answer = {
      calls: [],
      thinks: true,
      usage: { input: Math.ceil(raw.length / 4), output: 10 },
      ...script(request),
      number,
      model: body.model,
    };
    outgoing.writeHead(200, body.stream ? STREAM_TYPE : JSON_TYPE);
    if (!body.stream) return outgoing.end(JSON.stringify(api.whole(answer)));
    for (const event of api.events(answer)) outgoing.write(event);
    return outgoing.end();
  });
  return { requests, refusals, ...(await listen(server)) };
}

/** Serves on a free port of loopback. */
export async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
