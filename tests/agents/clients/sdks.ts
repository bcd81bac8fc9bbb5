// The smallest agents that the official SDKs make: one tool, in a loop. A streamed reply is put
// together by the SDK's own helper, which checks the order of its events.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

import type { Home } from "../proxy.ts";
import { KEY, bash, type Client, type Connect } from "./client.ts";

const SYSTEM = "You are a careful assistant.";
const SCHEMA = { type: "object" as const, properties: { command: { type: "string" } } };

const runTool = async (home: Home, input: unknown) =>
  (await home.run("sh", "-c", (input as { command: string }).command)).stdout;

/**
 * `step` asks the model once, and adds the reply and its results to the history. The turn goes on
 * for as long as there are calls.
 */
function agent(
  history: { push(message: { role: "user"; content: string }): void },
  step: () => Promise<{ reply: object; calls: unknown[] }>,
): Client {
  async function say(content: string): Promise<string> {
    history.push({ role: "user", content });
    const replies = [];
    for (;;) {
      const { reply, calls } = await step();
      replies.push(reply);
      if (calls.length === 0) return JSON.stringify(replies);
    }
  }
  return { say, shell: bash };
}

export const messages =
  (stream: boolean): Connect =>
  (home, baseURL) => {
    const api = new Anthropic({ baseURL, apiKey: KEY, maxRetries: 0 }).messages;
    const history: Anthropic.MessageParam[] = [];
    const tools = [{ name: "bash", input_schema: SCHEMA }];
    const model = "claude-sonnet-5-5";
    const body = { model, max_tokens: 1000, system: SYSTEM, tools, messages: history };
    return agent(history, async () => {
      const reply = await (stream ? api.stream(body).finalMessage() : api.create(body));
      history.push({ role: "assistant", content: reply.content });
      const calls = reply.content.filter((block) => block.type === "tool_use");
      const results = calls.map(async ({ id, input }) => ({
        type: "tool_result" as const,
        tool_use_id: id,
        content: await runTool(home, input),
      }));
      if (calls.length > 0) history.push({ role: "user", content: await Promise.all(results) });
      return { reply, calls };
    });
  };

const openai = (url: string) => new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, maxRetries: 0 });

export const completions =
  (stream: boolean): Connect =>
  (home, url) => {
    const api = openai(url).chat.completions;
    const history: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: SYSTEM }];
    const tools = [{ type: "function" as const, function: { name: "bash", parameters: SCHEMA } }];
    const body = { model: "gpt-5.5", tools, messages: history };
    return agent(history, async () => {
      const reply = await (stream ? api.stream(body).finalChatCompletion() : api.create(body));
      const [{ message }] = reply.choices;
      history.push(message);
      const calls = (message.tool_calls ?? []).filter((call) => call.type === "function");
      for (const call of calls) {
        const content = await runTool(home, JSON.parse(call.function.arguments));
        history.push({ role: "tool", tool_call_id: call.id, content });
      }
      return { reply, calls };
    });
  };

export const responses =
  (stream: boolean): Connect =>
  (home, url) => {
    const api = openai(url).responses;
    const history: OpenAI.Responses.ResponseInput = [];
    const tools = [{ type: "function" as const, name: "bash", parameters: SCHEMA, strict: false }];
    const body = { model: "gpt-5.5", store: false, instructions: SYSTEM, tools, input: history };
    return agent(history, async () => {
      const reply: OpenAI.Responses.Response = await (stream
        ? api.stream(body).finalResponse()
        : api.create(body));
      history.push(...(reply.output as OpenAI.Responses.ResponseInput));
      const calls = reply.output.filter((item) => item.type === "function_call");
      for (const call of calls) {
        const output = await runTool(home, JSON.parse(call.arguments));
        history.push({ type: "function_call_output", call_id: call.call_id, output });
      }
      return { reply, calls };
    });
  };
