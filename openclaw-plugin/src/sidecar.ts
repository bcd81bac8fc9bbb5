// Keeps one `creel serve` running, starts it on first use, and restarts it when it has died.

import { runDetachedWebhookWork } from "openclaw/plugin-sdk/webhook-request-guards";

import { findBinary } from "./binary.ts";
import { isDeleted } from "./chats.ts";
import { type CallOptions, Connection, type Scope } from "./connection.ts";
import { Eraser } from "./eraser.ts";
import type { Api, HostConfig, Llm, Message } from "./host.ts";
import type { Completion, EngineInfo, Methods, StoredSession } from "./protocol.ts";
import { deadlineMs, forwardedConfig, forwardedEnvironment, profileId } from "./settings.ts";

/** The pause after a failed start, so that a broken set-up does not spawn on every call. */
const RETRY_MS = 5000;
/** Starting waits for no model, only for a compiler at most. */
const START_MS = 60_000;
const CACHED_SESSIONS = 256;

export interface SidecarOptions {
  api: Api;
  config: HostConfig;
  /** Gives the async context for model calls that no turn is waiting for. */
  service: () => Scope | undefined;
  /** Whether its sessions stay off the disk, and end with the process. */
  inMemory: boolean;
}

/** What the plugin keeps between the turns of a session. */
export interface SessionCache {
  /** The model of the session's agent. */
  llm?: Llm;
  /** The provider of that model. */
  provider?: string;
  /** Whether the log has said that this session's agent cannot see the engine's tools. */
  hasWarned?: boolean;
  /** Where the last read of its transcript ended. */
  cursor?: string;
  /** The messages of the last context that creel wrote or edited, by id. */
  rendered: Map<number, Message>;
}

export class Sidecar {
  /** The engine, once the sidecar has started. */
  engine: EngineInfo | undefined;
  readonly eraser: Eraser;
  /** The keys of the sessions whose transcripts are being read in the background. */
  readonly copying = new Set<string>();
  readonly service: SidecarOptions["service"];

  readonly #options: SidecarOptions;
  /**
   * Ends the name of each session. Two OpenClaw profiles use the same keys, and may share a store.
   */
  readonly #suffix: string;
  readonly #caches = new Map<string, SessionCache>();
  #connection: Connection | undefined;
  #starting: Promise<Connection> | undefined;
  #failure: { error: unknown; until: number } | undefined;

  constructor(options: SidecarOptions) {
    this.#options = options;
    this.service = options.service;
    this.#suffix = `@${profileId(options.api)}`;
    this.eraser = new Eraser({
      list: () => this.list(),
      forget: (sessionKey) => this.#forget(this.name(sessionKey)),
      isDeleted: (sessionKey, copiedMs) => isDeleted(options.config, sessionKey, copiedMs),
      warn: (message) => this.warn(message),
    });
  }

  close(): void {
    const error = new Error("creel was stopped");
    this.eraser.stop();
    this.#failure = { error, until: Infinity };
    this.#connection?.close(error);
  }

  warn(message: string): void {
    this.#options.api.logger.warn(`creel: ${message}`);
  }

  /** creel's name for one of OpenClaw's sessions. */
  name(sessionKey: string): string {
    return sessionKey + this.#suffix;
  }

  /** OpenClaw's key for one of creel's sessions. Undefined if it is not this profile's. */
  key(session: string): string | undefined {
    return session.endsWith(this.#suffix) ? session.slice(0, -this.#suffix.length) : undefined;
  }

  /** Only the sessions that were used last have one, so any other gets an empty one. */
  cache(sessionKey: string): SessionCache {
    const session = this.name(sessionKey);
    const cache = this.#caches.get(session) ?? { rendered: new Map() };
    this.#caches.delete(session);
    this.#caches.set(session, cache);
    const [oldest = session] = this.#caches.keys();
    if (this.#caches.size > CACHED_SESSIONS) this.#caches.delete(oldest);
    return cache;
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

  /** This profile's stored sessions, by OpenClaw's keys. */
  async list(): Promise<StoredSession[]> {
    const answer = await this.#withStore((connection) => connection.call("sessions", {}));
    return (answer?.sessions ?? []).flatMap(({ name: session, updatedMs }) => {
      const name = this.key(session);
      return name === undefined ? [] : [{ name, updatedMs }];
    });
  }

  async #forget(session: string): Promise<void> {
    this.#caches.delete(session);
    await this.#withStore((connection) => connection.call("forget", { session }));
  }

  /**
   * Works on the store, even when the chosen engine cannot be loaded. Undefined if there is none.
   */
  async #withStore<T>(work: (connection: Connection) => Promise<T>): Promise<T | undefined> {
    if (this.#options.inMemory && (!this.#connection?.alive || this.#starting)) return undefined;
    const running = await this.connect().catch(() => undefined);
    if (running) return work(running);
    const connection = this.#spawn();
    try {
      await connection.call("initialize", {}, { deadlineMs: START_MS });
      return await work(connection);
    } finally {
      connection.close(new Error("its work is done"));
    }
  }

  #spawn(): Connection {
    const { api, config, service } = this.#options;
    return new Connection({
      binary: findBinary(api.rootDir),
      env: forwardedEnvironment(config),
      deadlineMs: deadlineMs(config),
      log: (line) => this.warn(line.trim()),
      complete: async (request, signal, caller) => {
        const [complete, background] = [() => this.#complete(request, signal), service()];
        if (caller) return caller(complete);
        if (!background) throw new Error("no turn is running");
        // A reload starts the service as part of its own work, and OpenClaw refuses any call that
        // still belongs to that work once it is over. This is the SDK's way to start work afresh.
        return background(() => runDetachedWebhookWork(complete));
      },
    });
  }

  async #start(): Promise<Connection> {
    const { config, inMemory } = this.#options;
    const connection = this.#spawn();
    this.#connection = connection;
    try {
      const client = { clientModel: true, clientCompacts: true } as const;
      const hello = { config: forwardedConfig(config), inMemory, ...client };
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
    const cache = session ? this.#caches.get(session) : undefined;
    const llm = session ? cache?.llm : this.#options.api.runtime.llm;
    if (!llm) throw new Error("OpenClaw has offered no model for this session yet");
    const { text, stopReason } = await llm.complete({
      messages: [{ role: "user", content: prompt }],
      systemPrompt: system,
      // To OpenClaw's compactor, a bare id is a model of the session's own provider.
      model:
        model && cache?.provider && !model.includes("/") ? `${cache.provider}/${model}` : model,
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
