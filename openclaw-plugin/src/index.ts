// The plugin's entry: registers creel's parts with OpenClaw.

import { registerCli } from "./cli.ts";
import { createEngine } from "./engine.ts";
import type { Api } from "./host.ts";
import { TOOL } from "./protocol.ts";
import { callSession, StillCopying } from "./session.ts";
import { isIgnored } from "./settings.ts";
import { Sidecars } from "./sidecars.ts";
import { createTool } from "./tool.ts";

function register(api: Api): void {
  registerCli(api);
  if (api.registrationMode === "cli-metadata") return;

  const sidecars = (): Sidecars => Sidecars.shared(api);
  const selected = api.config.plugins?.slots?.contextEngine === "creel";

  api.registerContextEngine("creel", ({ config }) => createEngine(api, config ?? api.config));
  api.registerTool(
    (context) => {
      const isOn = selected && !isIgnored(context.config ?? api.config, context.sessionKey);
      return isOn ? createTool(sidecars(), context) : null;
    },
    { name: TOOL },
  );
  api.registerService({
    id: "creel",
    start: () => Sidecars.startService(api),
    stop: Sidecars.stop,
  });

  api.registerCompactionProvider({
    id: "creel",
    label: "creel",
    // If this throws, OpenClaw writes the summary itself.
    async summarize({ messages, previousSummary, customInstructions, signal }) {
      const previous = previousSummary?.toWellFormed();
      const instructions = customInstructions?.toWellFormed();
      const request = { messages, previous, instructions };
      return (await sidecars().stored.call("summarize", request, { signal })).summary;
    },
  });

  api.registerCommand({
    name: "creel",
    description: "Show the sandboxed context engine and how it is doing in this session",
    requireAuth: true,
    async handler(context) {
      if (!selected) return { text: 'creel is off: plugins.slots.contextEngine is not "creel".' };
      if (isIgnored(context.config, context.sessionKey)) {
        return { text: "creel leaves this session alone: it matches ignoreSessions." };
      }
      const current = Sidecars.shared(api, context.config);
      try {
        return await callSession(current, context, "openclaw.report", {});
      } catch (error) {
        if (error instanceof StillCopying) return { text: error.message };
        return { text: `creel is not working here: ${String(error)}` };
      }
    },
  });

  // A conversation that the user deletes must not live on in creel's copy.
  api.on("session_end", async ({ reason, sessionKey }) => {
    if (reason === "deleted" && sessionKey)
      await sidecars().of(sessionKey).eraser.erase(sessionKey);
  });
}

export default { id: "creel", name: "creel", register };
