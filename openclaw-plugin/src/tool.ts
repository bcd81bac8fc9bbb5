// The engine's tools, behind one name: OpenClaw fixes a plugin's tool names in its manifest.

import type { AnyAgentTool, OpenClawPluginToolContext } from "openclaw/plugin-sdk/core";

import { TOOL } from "./protocol.ts";
import { callSession } from "./session.ts";
import type { Sidecars } from "./sidecars.ts";

/** The dispatcher for one session, or null if the engine has no tools. */
export function createTool(
  sidecars: Sidecars,
  context: OpenClawPluginToolContext,
): AnyAgentTool | null {
  const tools = sidecars.stored.engine?.tools ?? [];
  if (tools.length === 0) return null;
  const manual = tools.map(
    ({ name, description, parameters }) =>
      `${name}: ${description}\nIts args: ${JSON.stringify(parameters)}`,
  );
  const purpose =
    "Runs one of these tools of the context engine. They can only be called this way.";
  return {
    name: TOOL,
    label: "Recall",
    description: [purpose, ...manual].join("\n\n"),
    // Otherwise the model must find it through Tool Search first.
    catalogMode: "direct-only",
    parameters: {
      type: "object",
      properties: {
        tool: { type: "string", enum: tools.map(({ name }) => name) },
        args: { type: "object", additionalProperties: true, description: "That tool's arguments" },
      },
      required: ["tool"],
    },
    async execute(_callId, input, signal) {
      const { tool, args = {} } = input as { tool: string; args?: unknown };
      const call = { name: tool, arguments: args };
      const output = await callSession(sidecars, context, "openclaw.callTool", call, signal);
      if (output.isError) throw new Error(output.text);
      return { content: [{ type: "text", text: output.text }], details: { tool } };
    },
  };
}
