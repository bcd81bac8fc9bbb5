// An OpenClaw plugin with pi's four tools, each of which returns what the recorded call returned.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import manifest from "./openclaw.plugin.json" with { type: "json" };

async function execute(id) {
  const text = readFileSync(join(homedir(), "outputs", id), "utf8");
  return { content: [{ type: "text", text }], details: {} };
}

export default {
  id: manifest.id,
  register(api) {
    for (const name of manifest.contracts.tools) {
      const parameters = { type: "object", additionalProperties: true, properties: {} };
      const about = { name, label: name, description: `The ${name} tool.`, parameters };
      api.registerTool({ ...about, catalogMode: "direct-only", execute });
    }
  },
};
