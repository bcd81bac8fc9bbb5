// An isolated home for OpenClaw and creel, in which nothing looks beyond loopback.

import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const SWITCHES = [
  "CI",
  "DO_NOT_TRACK",
  "OPENCLAW_DISABLE_BONJOUR",
  "OPENCLAW_NO_AUTO_UPDATE",
  "OPENCLAW_NO_RESPAWN",
  "OPENCLAW_OFFLINE",
  "OPENCLAW_SKIP_BROWSER_CONTROL_SERVER",
  "OPENCLAW_SKIP_CANVAS_HOST",
  "OPENCLAW_SKIP_CHANNELS",
  "OPENCLAW_SKIP_CRON",
  "OPENCLAW_SKIP_GMAIL_WATCHER",
];

/** The settings that keep OpenClaw off the network. */
export const OFFLINE = {
  update: { checkOnStart: false, auto: { enabled: false } },
  telemetry: { enabled: false },
  discovery: { mdns: { mode: "off" } },
  models: { mode: "replace", catalogRefresh: { enabled: false } },
};

/** Makes a home, until exit, and gives this process its environment. Import OpenClaw only afterwards. */
export function enterHome() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "creel-openclaw-")));
  const path = (...names) => join(root, ...names);
  for (const name of ["state", "tmp", "workspace"]) mkdirSync(path(name));
  for (const name of Object.keys(process.env)) {
    // That one has this process report its tests to the runner.
    if (name !== "NODE_TEST_CONTEXT") delete process.env[name];
  }
  Object.assign(process.env, {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: root,
    TMPDIR: path("tmp"),
    OPENCLAW_STATE_DIR: path("state"),
    OPENCLAW_CONFIG_PATH: path("state", "openclaw.json"),
    CREEL_HOME: path("creel"),
    ...Object.fromEntries(SWITCHES.map((name) => [name, "1"])),
  });
  process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  return { path };
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  probe.close();
  return port;
}
