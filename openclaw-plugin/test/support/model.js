// A scripted model on loopback. It speaks OpenAI's and Anthropic's streaming protocols, refuses
// what is longer than its window, and records what it was sent.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { asChat, responsesStream } from "./responses.js";

export const WINDOW = 32_000;

/** creel refuses a summary that shares no words with its source. */
export const GIST = "Boats wait for grain until spring, where the river turns north past a mill.";

export class Model {
  /** Every request from the agent, oldest first. */
  requests = [];
  /** Every request for a summary. */
  summaries = [];
  /** Every call that it has made, as `callText` writes it. */
  calls = new Set();
  /** Gives `{text}`, `{call, args}` or `{status, error}` for a request. */
  script = () => ({ text: "ok" });

  #server = createServer(async (request, response) => {
    await this.#answer(request.url.split("/").at(-1), await json(request), response);
  });
  #replies = 0;

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #answer(endpoint, body, response) {
    const request = understand(endpoint === "responses" ? asChat(body) : body);
    const number = ++this.#replies;
    let reply;
    if (!body.tools) {
      this.summaries.push(request);
      reply = { text: citedCode(request) ?? `Summary ${number}. ${GIST}` };
    } else {
      this.requests.push(request);
      reply = request.tokens > WINDOW ? overflow(request.tokens) : await this.script(request);
    }
    const signature = btoa(`signature ${number}`);
    Object.assign(request, { reply, signature });
    if (reply.call) this.calls.add(callText(reply.call, reply.args));
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json" });
      const error = { type: "invalid_request_error", message: reply.error };
      response.end(JSON.stringify({ type: "error", error }));
      return;
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (reply.hang) return;
    // OpenClaw stores the id, so `ballast` makes the transcript heavy and leaves the context light.
    const id = `reply${number}${"x".repeat(reply.ballast ?? 0)}`;
    const usage = reply.usage ?? request.tokens;
    const stream =
      { messages: anthropicStream, responses: responsesStream }[endpoint] ?? openaiStream;
    response.end(stream({ ...reply, id, number, usage, signature, model: body.model }));
  }
}

export function overflow(tokens) {
  const error = `This model's maximum context length is ${WINDOW} tokens. However, your messages resulted in ${tokens} tokens.`;
  return { status: 400, error };
}

/** The answer to a `recall_ask` about a code, which cites the excerpt that has it. */
function citedCode({ text }) {
  const [, excerpt, code] = text.match(/\[(#\d+)\](?:(?!\[#).)*? code is (\w+)/s) ?? [];
  return code && `It is ${code} [${excerpt}].`;
}

const isSystem = ({ role }) => role === "system" || role === "developer";

/** One view of both protocols: each message's role, text, calls, results and signatures. */
function understand(body) {
  const all = body.messages.map((message) => {
    const content = blocks(message.content);
    const of = (type) => content.filter((block) => block.type === type);
    return {
      role: message.role,
      text: textOf(message.content),
      calls: [...(message.tool_calls ?? []), ...of("tool_use")].map((call) => call.id),
      callTexts: [
        ...(message.tool_calls ?? []).map(({ function: f }) =>
          callText(f.name, JSON.parse(f.arguments)),
        ),
        ...of("tool_use").map(({ name, input }) => callText(name, input)),
      ],
      results: [message.tool_call_id ?? [], of("tool_result").map((r) => r.tool_use_id)].flat(),
      signatures: of("thinking").map((block) => block.signature),
    };
  });
  const messages = all.filter((message) => !isSystem(message));
  const system = [textOf(body.system), ...all.filter(isSystem).map(({ text }) => text)].join("\n");
  const text = messages.map((message) => message.text).join("\n");
  const tools = (body.tools ?? []).map((tool) => tool.function ?? tool);
  const calls = messages.flatMap((message) => message.callTexts).join("");
  const tokens = Math.ceil((system + text + calls + JSON.stringify(tools)).length / 5);
  return {
    model: body.model,
    hasCheckpoint: body.hasCheckpoint,
    system,
    messages,
    text,
    tools,
    tokens,
  };
}

function callText(name, args) {
  return `${name} ${JSON.stringify(args)}`;
}

function blocks(content) {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

function textOf(content) {
  return blocks(content)
    .map((block) => block.text ?? textOf(block.content))
    .join("");
}

function openaiStream({ id, number, usage, model, text, call, args }) {
  const fn = { name: call, arguments: JSON.stringify(args) };
  const delta = call
    ? { tool_calls: [{ index: 0, id: `call_${number}`, type: "function", function: fn }] }
    : { content: text };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: usage, completion_tokens: 5, total_tokens: usage + 5 },
    },
  ];
  const lines = chunks.map((chunk) => JSON.stringify({ id, model, ...chunk }));
  return [...lines, "[DONE]"].map((line) => `data: ${line}\n\n`).join("");
}

function anthropicStream({ id, number, usage, model, text, call, args, signature }) {
  const thinking = streamedBlock(0, { type: "thinking", thinking: "" }, [
    { type: "thinking_delta", thinking: `thought ${number}` },
    { type: "signature_delta", signature },
  ]);
  const answer = call
    ? streamedBlock(1, { type: "tool_use", id: `toolu_${number}`, name: call, input: {} }, [
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ])
    : streamedBlock(1, { type: "text", text: "" }, [{ type: "text_delta", text }]);
  const message = { id, model, role: "assistant", content: [], usage: { input_tokens: usage } };
  const end = { stop_reason: call ? "tool_use" : "end_turn" };
  return [
    { type: "message_start", message },
    ...thinking,
    ...answer,
    { type: "message_delta", delta: end, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

function streamedBlock(index, start, deltas) {
  return [
    { type: "content_block_start", index, content_block: start },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
