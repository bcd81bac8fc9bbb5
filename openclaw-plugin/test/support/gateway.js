// The real OpenClaw gateway, driven through its own command line and its own client.

import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import { globSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { enterHome, freePort, OFFLINE } from "./home.js";
import { WINDOW } from "./model.js";

const OPENCLAW = join(import.meta.dirname, "../../node_modules/openclaw/openclaw.mjs");
/** Only a hang should reach it, however busy the machine is. */
const PATIENCE_MS = 600_000;

/** Planted wherever a user's secrets go. */
export const SECRET = "marker-7f3a9c1e5b";

export class Gateway {
  home = enterHome();
  /** What it has printed, over all of its starts. */
  log = "";

  #events = new EventEmitter();
  #env = { ...process.env, PLANTED_API_KEY: SECRET };
  #port;
  #process;
  #client;

  async create(modelUrl) {
    this.#port = await freePort();
    const config = initialConfig(this.home, this.#port, modelUrl);
    writeFileSync(this.#env.OPENCLAW_CONFIG_PATH, JSON.stringify(config));
  }

  configure(change) {
    const config = JSON.parse(readFileSync(this.#env.OPENCLAW_CONFIG_PATH, "utf8"));
    change(config);
    writeFileSync(this.#env.OPENCLAW_CONFIG_PATH, JSON.stringify(config));
  }

  /** Changes the settings under the running gateway. A turn that overlapped the reload would fail. */
  async reconfigure(change) {
    const from = this.log.length;
    this.configure(change);
    await this.until("the settings are reloaded", () => this.log.includes("reload applied", from));
  }

  async run(program, ...args) {
    const options = {
      env: this.#env,
      cwd: this.home.path(),
      timeout: PATIENCE_MS,
      maxBuffer: 1 << 28,
    };
    return (await promisify(execFile)(program, args, options)).stdout;
  }

  openclaw(...args) {
    return this.run(process.execPath, OPENCLAW, ...args);
  }

  /** The options answer the questions that OpenClaw would ask at a terminal. */
  install(plugin) {
    return this.openclaw("plugins", "install", plugin, "--force", "--accept-capabilities");
  }

  /** Runs the binary that was installed with the plugin. `openclaw creel` is far slower to start. */
  creel(...args) {
    const places = ["extensions/creel", "npm/projects/*/node_modules/openclaw-creel-*"];
    const [binary] = globSync(places.map((place) => this.home.path("state", place, "bin/creel")));
    return this.run(binary, ...args);
  }

  /** Whether any file in creel's home, the write-ahead log included, has one of these in it. */
  creelHolds(...traces) {
    const all = readdirSync(this.home.path("creel"), { recursive: true, withFileTypes: true });
    const files = all.filter((entry) => entry.isFile());
    return files.some(({ parentPath, name }) => {
      const bytes = readFileSync(join(parentPath, name));
      return traces.some((trace) => bytes.includes(trace));
    });
  }

  async start() {
    const options = { env: this.#env, cwd: this.home.path(), stdio: ["ignore", "pipe", "pipe"] };
    this.#process = spawn(process.execPath, [OPENCLAW, "gateway", "run"], options);
    for (const output of [this.#process.stdout, this.#process.stderr]) {
      output.on("data", (chunk) => (this.log += chunk));
    }
    await this.until("the gateway is ready", async () => {
      const ready = await fetch(`http://127.0.0.1:${this.#port}/readyz`).catch(() => {});
      return ready?.ok;
    });
    await this.#connect();
  }

  async stop() {
    this.#client?.stop();
    if (this.#process?.exitCode !== null || this.#process.signalCode) return;
    this.#process.kill();
    await once(this.#process, "exit");
  }

  /** The ids of the sidecars that this gateway started. */
  async sidecars() {
    const table = await this.run("ps", "-A", "-o", "pid=,ppid=,args=");
    const rows = table.split("\n").map((row) => row.trim().split(/\s+/));
    const isOurs = ([, parent, ...args]) =>
      Number(parent) === this.#process.pid && args.join(" ").endsWith("/bin/creel serve");
    return rows.filter(isOurs).map(([pid]) => Number(pid));
  }

  async until(what, test) {
    const deadline = Date.now() + PATIENCE_MS;
    while (!(await test())) {
      if (Date.now() > deadline || this.#process.exitCode !== null) {
        throw new Error(`gave up waiting until ${what}\n${this.log.slice(-4000)}`);
      }
      await sleep(250);
    }
  }

  call(method, params) {
    return this.#client.request(method, params, { timeoutMs: PATIENCE_MS });
  }

  /** Sends a message or a slash command, and gives the reply's text. */
  async send(sessionKey, message) {
    const idempotencyKey = randomUUID();
    const updates = on(this.#events, "chat", { signal: AbortSignal.timeout(PATIENCE_MS) });
    await this.call("chat.send", { sessionKey, message, idempotencyKey });
    for await (const [payload] of updates) {
      if (payload.runId !== idempotencyKey) continue;
      if (payload.state === "error") throw new Error(`the turn failed: ${payload.errorMessage}`);
      if (payload.state === "final" || payload.state === "aborted") {
        return payload.message?.content.map((block) => block.text).join("") ?? "";
      }
    }
    throw new Error("the gateway went away");
  }

  async #connect() {
    const { GatewayClient } = await import("openclaw/plugin-sdk/gateway-runtime");
    await new Promise((onHelloOk, onConnectError) => {
      this.#client = new GatewayClient({
        url: `ws://127.0.0.1:${this.#port}`,
        token: SECRET,
        clientName: "cli",
        mode: "cli",
        scopes: ["operator.admin"],
        connectChallengeTimeoutMs: PATIENCE_MS,
        tickWatchTimeoutMs: PATIENCE_MS,
        onEvent: ({ event, payload }) => event === "chat" && this.#events.emit(event, payload),
        onHelloOk,
        onConnectError,
      });
      this.#client.start();
    });
  }
}

function initialConfig(home, port, modelUrl) {
  const provider = (api, baseUrl, ...ids) => ({
    api,
    baseUrl,
    apiKey: SECRET,
    models: ids.map((id) => ({
      id,
      name: id,
      reasoning: true,
      contextWindow: WINDOW,
      maxTokens: 4096,
    })),
  });
  const providers = {
    scripted: provider("openai-completions", `${modelUrl}/v1`, "plain"),
    // OpenClaw treats this model's thinking as bound to what came before it.
    signed: provider("anthropic-messages", modelUrl, "claude-opus-5-5", "small"),
    responses: provider("openai-responses", `${modelUrl}/v1`, "plain"),
  };
  const workspace = home.path("workspace");
  return {
    ...OFFLINE,
    models: { ...OFFLINE.models, providers },
    logging: { file: home.path("openclaw.log") },
    gateway: {
      mode: "local",
      bind: "loopback",
      port,
      auth: { mode: "token", token: SECRET },
      controlUi: { enabled: false },
    },
    agents: {
      defaults: {
        model: { primary: "scripted/plain" },
        workspace,
        skipBootstrap: true,
        heartbeat: { every: "0m" },
        compaction: {
          keepRecentTokens: 2000,
          recentTurnsPreserve: 0,
          qualityGuard: { enabled: false },
          memoryFlush: { enabled: false },
        },
      },
    },
    tools: { allow: ["creel_recall", "read", "write", "sessions_spawn"] },
    plugins: { allow: ["creel"], slots: { memory: "none" } },
  };
}
