// Anthropic's Messages API.

import { halves, named, said, textOf, type Answer, type Api, type Json, type Part } from "./api.ts";

function parts({ role, content }: Json): Part[] {
  if (typeof content === "string") return [said(role, content)];
  return content.flatMap((block: Json): Part[] => {
    if (block.type === "tool_use") {
      return [{ kind: "call", id: block.id, text: block.name + JSON.stringify(block.input) }];
    }
    if (block.type === "tool_result") {
      return [{ kind: "result", id: block.tool_use_id, text: textOf(block.content) }];
    }
    return block.type === "text" ? [said(role, block.text)] : [];
  });
}

function whole({ number, model, thinks, text, calls, usage }: Answer): Json {
  const thinking = { type: "thinking", thinking: "Let me see.", signature: `signature${number}` };
  return {
    id: `msg_${number}`,
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(thinks ? [thinking] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool_use", ...call })),
    ],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: usage.input, output_tokens: usage.output },
  };
}

/** A block as it starts, and the deltas that fill it. */
function pieces(block: Json): [Json, Json[]] {
  if (block.type === "text") {
    const deltas = halves(block.text).map((text) => ({ type: "text_delta", text }));
    return [{ ...block, text: "" }, deltas];
  }
  if (block.type === "thinking") {
    const deltas = [
      { type: "thinking_delta", thinking: block.thinking },
      { type: "signature_delta", signature: block.signature },
    ];
    return [{ ...block, thinking: "", signature: "" }, deltas];
  }
  const json = halves(JSON.stringify(block.input));
  const deltas = json.map((partial_json) => ({ type: "input_json_delta", partial_json }));
  return [{ ...block, input: {} }, deltas];
}

function events(answer: Answer): string[] {
  const { content, stop_reason, usage, ...message } = whole(answer);
  const start = {
    ...message,
    content: [],
    stop_reason: null,
    usage: { ...usage, output_tokens: 1 },
  };
  return [
    { type: "message_start", message: start },
    { type: "ping" },
    ...content.flatMap((block: Json, index: number) => {
      const [content_block, deltas] = pieces(block);
      return [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ].map(named);
}

export const anthropic: Api = {
  tools: (body) => (body.tools ?? []).map((tool: Json) => tool.name),
  history: (body) => body.messages.flatMap(parts),
  whole,
  events,
};
