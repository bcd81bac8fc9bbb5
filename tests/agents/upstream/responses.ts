// OpenAI's Responses API.

import { halves, named, said, textOf, type Answer, type Api, type Json, type Part } from "./api.ts";

function parts(item: Json): Part[] {
  if (item.type?.endsWith("_call")) {
    return [{ kind: "call", id: item.call_id, text: item.name + (item.arguments ?? item.input) }];
  }
  if (item.type?.endsWith("_call_output")) {
    return [{ kind: "result", id: item.call_id, text: textOf(item.output) }];
  }
  return item.content && item.role ? [said(item.role, item.content)] : [];
}

/** Tools stand in the request, in items of its input, and in namespaces in either place. */
function tools(holder: Json): string[] {
  const inner = [holder.tools, holder.input].filter(Array.isArray).flat();
  if (inner.length > 0) return inner.flatMap(tools);
  return holder.type === "function" || holder.type === "custom" ? [holder.name] : [];
}

function whole({ number, model, thinks, text, calls, usage }: Answer): Json {
  const reasoning = { id: `rs_${number}`, type: "reasoning", summary: [], encrypted_content: "x" };
  const status = "completed";
  return {
    id: `resp_${number}`,
    object: "response",
    created_at: 1,
    model,
    status,
    output: [
      ...(thinks ? [reasoning] : []),
      {
        id: `msg_${number}`,
        type: "message",
        status,
        role: "assistant",
        content: [{ type: "output_text", text, annotations: [] }],
      },
      ...calls.map(({ id, name, input }) => ({
        id: `fc_${id}`,
        status,
        call_id: id,
        name,
        ...(typeof input === "string"
          ? { type: "custom_tool_call", input }
          : { type: "function_call", arguments: JSON.stringify(input) }),
      })),
    ],
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input + usage.output,
    },
  };
}

/** An item as it starts, and the events that fill it. */
function pieces(item: Json): [Json, Json[]] {
  const status = "in_progress";
  if (item.type === "function_call") {
    const type = "response.function_call_arguments";
    const deltas = halves(item.arguments).map((delta) => ({ type: `${type}.delta`, delta }));
    const done = { type: `${type}.done`, name: item.name, arguments: item.arguments };
    return [{ ...item, status, arguments: "" }, [...deltas, done]];
  }
  if (item.type !== "message") return [item, []];
  const [part] = item.content;
  const filling = [
    { type: "response.content_part.added", part: { ...part, text: "" } },
    ...halves(part.text).map((delta) => ({ type: "response.output_text.delta", delta })),
    { type: "response.output_text.done", text: part.text },
    { type: "response.content_part.done", part },
  ].map((event) => ({ ...event, content_index: 0 }));
  return [{ ...item, status, content: [] }, filling];
}

function events(answer: Answer): string[] {
  const response = whole(answer);
  const begun = { ...response, status: "in_progress", output: [], usage: null };
  return [
    { type: "response.created", response: begun },
    { type: "response.in_progress", response: begun },
    ...response.output.flatMap((item: Json, output_index: number) => {
      const [start, filling] = pieces(item);
      return [
        { type: "response.output_item.added", output_index, item: start },
        ...filling.map((event) => ({ ...event, output_index, item_id: item.id })),
        { type: "response.output_item.done", output_index, item },
      ];
    }),
    { type: "response.completed", response },
  ].map((event, sequence_number) => named({ ...event, sequence_number }));
}

export const responses: Api = {
  tools,
  history: ({ input }) =>
    typeof input === "string" ? [said("user", input)] : input.flatMap(parts),
  whole,
  events,
};
