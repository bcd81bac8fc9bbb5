// OpenAI's Responses protocol, as far as a chat without tool calls needs it.

/** The request with its input as chat messages, and whether it holds the provider's checkpoint. */
export function asChat({ input, instructions, ...body }) {
  const messages = input.filter((item) => item.role);
  const hasCheckpoint = input.some((item) => item.type === "compaction");
  return { ...body, system: instructions, messages, hasCheckpoint };
}

/** With `compacts`, the provider says that it has compacted the conversation on its side. */
export function responsesStream({ number, usage, model, text, compacts }) {
  const content = [{ type: "output_text", text, annotations: [] }];
  const output = [
    ...(compacts
      ? [{ type: "compaction", id: `cmp_${number}`, encrypted_content: "b3BhcXVl" }]
      : []),
    { type: "message", id: `msg_${number}`, role: "assistant", status: "completed", content },
  ];
  const response = { id: `resp_${number}`, model, status: "completed", output };
  const used = { input_tokens: usage, output_tokens: 5, total_tokens: usage + 5 };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
    ...output.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, content: [] } },
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: "response.completed", response: { ...response, usage: used } },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}
