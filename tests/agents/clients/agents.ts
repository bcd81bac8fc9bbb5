// Real coding agents, each pointed at a base URL in the way that the manual gives.

import { join } from "node:path";

import type { Home } from "../proxy.ts";
import { KEY, bash, type Client, type Connect } from "./client.ts";

const installed = (path: string) => join(import.meta.dirname, "../node_modules", path);

/** Runs a program for each turn, with `resume` among its arguments after the first. */
function turns(home: Home, command: string[], resume: string[]): Client["say"] {
  let begun = false;
  return async (text) => {
    const [program, ...args] = [...command, ...(begun ? resume : []), text];
    begun = true;
    return (await home.run(program, ...args)).stdout;
  };
}

export const pi =
  (model: string): Connect =>
  (home, url) => {
    const chat = { api: "openai-completions", models: [{ id: "small" }] };
    const providers = {
      anthropic: { baseUrl: url, apiKey: KEY },
      local: { baseUrl: `${url}/v1`, apiKey: KEY, ...chat },
    };
    home.write(".pi/agent/models.json", JSON.stringify({ providers }));
    Object.assign(home.env, { PI_OFFLINE: "1", PI_TELEMETRY: "0" });
    const command = [installed(".bin/pi"), "--model", model, "--mode", "json", "--print"];
    return { say: turns(home, command, ["--continue"]), shell: bash };
  };

export const codex: Connect = (home, url) => {
  const settings = [
    `openai_base_url = "${url}/v1"`,
    'sandbox_mode = "danger-full-access"',
    "check_for_update_on_startup = false",
    "analytics.enabled = false",
    "features = { apps = false, plugins = false }",
  ];
  home.write(".codex/config.toml", settings.join("\n"));
  home.env.CODEX_API_KEY = KEY;
  const command = [installed(".bin/codex"), "exec", "--json", "--skip-git-repo-check"];
  return {
    say: turns(home, command, ["resume", "--last"]),
    // Its one tool runs JavaScript, from which the shell is called.
    shell: (cmd) => ({
      name: "exec",
      input: `text((await tools.exec_command(${JSON.stringify({ cmd })})).output)`,
    }),
  };
};

/** opencode takes its base URL from the environment, so `launcher` can be `creel run`. */
export function opencode(home: Home, launcher: string[]): Client {
  for (const part of ["AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"]) {
    home.env[`OPENCODE_DISABLE_${part}`] = "1";
  }
  Object.assign(home.env, { ANTHROPIC_API_KEY: KEY, OPENCODE_PURE: "1" });
  const program = installed(`opencode-${process.platform}-${process.arch}/bin/opencode`);
  const options = ["--model", "anthropic/claude-sonnet-5-5", "--format", "json"];
  const command = [...launcher, program, "run", ...options];
  return { say: turns(home, command, ["--continue"]), shell: bash };
}
