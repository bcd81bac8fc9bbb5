// OpenAI's Chat Completions API.

import { halves, said, textOf, type Answer, type Api, type Json, type Part } from "./api.ts";

function parts({ role, content, tool_calls, tool_call_id }: Json): Part[] {
  if (role === "tool") return [{ kind: "result", id: tool_call_id, text: textOf(content) }];
  const calls = (tool_calls ?? []).map(({ id, function: call }: Json): Part => ({
    kind: "call",
    id,
    text: call.name + call.arguments,
  }));
  return [said(role, content), ...calls];
}

function whole({ number, model, text, calls, usage }: Answer): Json {
  const tool_calls = calls.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const calling = calls.length > 0;
  const message = {
    role: "assistant",
    content: text,
    refusal: null,
    ...(calling && { tool_calls }),
  };
  return {
    id: `chatcmpl-${number}`,
    object: "chat.completion",
    created: 1,
    model,
    choices: [{ index: 0, message, finish_reason: calling ? "tool_calls" : "stop" }],
    usage: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
    },
  };
}

function events(answer: Answer): string[] {
  const { choices, usage, ...completion } = whole(answer);
  const [{ message, finish_reason }] = choices;
  const deltas = [
    { role: "assistant", content: "" },
    ...halves(message.content).map((content) => ({ content })),
    ...(message.tool_calls ?? []).flatMap((call: Json, index: number) =>
      [
        { index, ...call, function: { name: call.function.name, arguments: "" } },
        ...halves(call.function.arguments).map((half) => ({
          index,
          function: { arguments: half },
        })),
      ].map((piece) => ({ tool_calls: [piece] })),
    ),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ].map((chunk) => JSON.stringify({ ...completion, object: "chat.completion.chunk", ...chunk }));
  return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`);
}

export const chat: Api = {
  tools: (body) => (body.tools ?? []).map((tool: Json) => tool.function.name),
  history: (body) => body.messages.flatMap(parts),
  whole,
  events,
};
