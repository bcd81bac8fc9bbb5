// Keeps one sidecar running for the whole gateway, and remembers a little about each session.

import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { chmod } from "node:fs/promises";
import { join } from "node:path";

import { type CallOptions, Connection, type Scope } from "./connection.ts";
import type { Api, HostConfig, Llm, Message } from "./host.ts";
import type { Completion, EngineInfo, Methods } from "./protocol.ts";
import { deadlineMs, forwardedConfig, forwardedEnvironment } from "./settings.ts";

/** OpenClaw evaluates this module several times in one process, and runs tools in another copy. */
const SHARED = Symbol.for("creel");
const shared = ((globalThis as { [SHARED]?: { sidecar?: Sidecar; service?: Scope } })[SHARED] ??=
  {});
/** The pause after a failed start, so that a broken set-up does not spawn on every call. */
const RETRY_MS = 5000;
/** Starting waits for no model, only for a compiler at most. */
const START_MS = 60_000;
const REMEMBERED_SESSIONS = 256;

/** What is kept between the turns of a session. */
export interface Memory {
  /** Its agent's model. */
  llm?: Llm;
  /** The messages of creel's that its last context had, by id. */
  rendered: Map<number, Message>;
}

export class Sidecar {
  /** The engine, once the sidecar has started. */
  engine: EngineInfo | undefined;

  readonly #api: Api;
  readonly #config: HostConfig;
  readonly #settings: string;
  readonly #profile: string;
  readonly #memories = new Map<string, Memory>();
  #connection: Connection | undefined;
  #starting: Promise<Connection> | undefined;
  #failure: { error: unknown; until: number } | undefined;

  /** The gateway's sidecar. It is replaced if `config` asks for other settings than it has. */
  static shared(api: Api, config?: HostConfig): Sidecar {
    if (config && shared.sidecar?.serves(config) === false) {
      shared.sidecar.close();
      delete shared.sidecar;
    }
    return (shared.sidecar ??= new Sidecar(api, config ?? api.config));
  }

  /**
   * Summaries that are prepared between turns are the service's work. OpenClaw may refuse them, as
   * it does after a reload, and then they are written in the turn that needs them.
   */
  static startService(): void {
    shared.service = AsyncLocalStorage.snapshot();
  }

  static stop(): void {
    shared.sidecar?.close();
    delete shared.sidecar;
    delete shared.service;
  }

  private constructor(api: Api, config: HostConfig) {
    this.#api = api;
    this.#config = config;
    this.#settings = JSON.stringify(forwardedConfig(config));
    const stateDir = api.runtime.state.resolveStateDir();
    this.#profile = createHash("sha256").update(stateDir).digest("hex").slice(0, 8);
  }

  serves(config: HostConfig): boolean {
    return this.#settings === JSON.stringify(forwardedConfig(config));
  }

  close(): void {
    const error = new Error("creel was stopped");
    this.#failure = { error, until: Infinity };
    this.#connection?.close(error);
  }

  /** creel's name for a session. Two OpenClaw profiles use the same keys, and may share a store. */
  name(sessionKey: string): string {
    return `${sessionKey}@${this.#profile}`;
  }

  memory(session: string): Memory {
    const memory = this.#memories.get(session) ?? { rendered: new Map() };
    this.#memories.delete(session);
    this.#memories.set(session, memory);
    const [oldest = session] = this.#memories.keys();
    if (this.#memories.size > REMEMBERED_SESSIONS) this.#memories.delete(oldest);
    return memory;
  }

  async call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"],
    options?: CallOptions,
  ): Promise<Methods[M]["result"]> {
    return (await this.connect()).call(method, params, options);
  }

  /** The running process, started now if there is none. */
  async connect(): Promise<Connection> {
    if (this.#failure && Date.now() < this.#failure.until) throw this.#failure.error;
    if (this.#connection?.alive && !this.#starting) return this.#connection;
    return (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  /** Erases a session, even when the chosen engine cannot be loaded. */
  async forget(session: string): Promise<void> {
    this.#memories.delete(session);
    const running = await this.connect().catch(() => undefined);
    const connection = running ?? (await this.#spawn());
    try {
      if (!running) await connection.call("initialize", {}, { deadlineMs: START_MS });
      await connection.call("forget", { session });
    } finally {
      if (!running) connection.close(new Error("its work is done"));
    }
  }

  async #spawn(): Promise<Connection> {
    const binary = join(this.#api.rootDir ?? join(import.meta.dirname, ".."), "bin", "creel");
    // Some ways of installing lose the executable bit. If this fails, spawning says why.
    await chmod(binary, 0o755).catch(() => {});
    return new Connection({
      binary,
      env: forwardedEnvironment(),
      deadlineMs: deadlineMs(this.#config),
      log: (line) => this.#api.logger.warn(`creel: ${line.trim()}`),
      complete: async (request, signal, caller) => {
        const scope = caller ?? shared.service;
        if (!scope) throw new Error("no turn is running");
        return scope(() => this.#complete(request, signal));
      },
    });
  }

  async #start(): Promise<Connection> {
    const connection = await this.#spawn();
    this.#connection = connection;
    // Ids are only unique within one store, which may be another by now.
    for (const memory of this.#memories.values()) memory.rendered = new Map();
    try {
      const config = forwardedConfig(this.#config);
      const hello = { config, clientModel: true, clientCompacts: true } as const;
      this.engine = (await connection.call("initialize", hello, { deadlineMs: START_MS })).engine;
      return connection;
    } catch (error) {
      connection.close(new Error("creel could not start"));
      this.#failure = { error, until: Math.max(this.#failure?.until ?? 0, Date.now() + RETRY_MS) };
      throw error;
    }
  }

  async #complete(request: Completion, signal: AbortSignal): Promise<unknown> {
    const { session, model, system, prompt, maxTokens } = request;
    // A session's history goes to its own agent's model or to none.
    const llm = session ? this.#memories.get(session)?.llm : this.#api.runtime.llm;
    if (!llm) throw new Error("OpenClaw has offered no model for this session yet");
    const { text, stopReason } = await llm.complete({
      messages: [{ role: "user", content: prompt }],
      systemPrompt: system,
      model,
      maxTokens,
      signal,
      purpose: "creel.summary",
    });
    if (stopReason === "error" || stopReason === "aborted") {
      throw new Error(`the model's answer ended as ${stopReason}`);
    }
    return { text: text.toWellFormed(), cutOff: stopReason === "length" };
  }
}
