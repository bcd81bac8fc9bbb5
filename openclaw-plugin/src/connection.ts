// One `creel serve` process and the JSON-RPC calls in flight on its pipes.
// Every call settles: with its answer, on its signal, at its deadline, or when the process ends
// or freezes.

import { AsyncLocalStorage } from "node:async_hooks";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable } from "node:stream";

import type { Completion, Methods, Page, Read, RpcError } from "./protocol.ts";

/** How often a process that has calls open is asked whether it still runs. */
const PING_MS = 5000;
/** Missed pings are counted, not timed, so a gateway that stalls or sleeps does not blame creel. */
const MISSED_PINGS = 3;

/** Runs work in an async context that was captured earlier. */
export type Scope = ReturnType<typeof AsyncLocalStorage.snapshot>;

export interface ConnectionOptions {
  binary: string;
  env: Record<string, string>;
  /** A call that takes longer shows that the process is stuck. */
  deadlineMs: number;
  log(line: string): void;
  /** `caller` is the scope of the call that is running on the request's session, if one is. */
  complete(request: Completion, signal: AbortSignal, caller?: Scope): Promise<unknown>;
}

export interface CallOptions {
  signal?: AbortSignal;
  deadlineMs?: number;
  /** Answers this call's `openclaw.read` requests. */
  read?: (request: Read) => Promise<Page>;
}

interface Pending extends PromiseWithResolvers<unknown> {
  read: CallOptions["read"];
  session: string | undefined;
  /**
   * The caller's async context, where OpenClaw keeps what this turn may read and which model it may
   * use.
   */
  scope: Scope;
}

type Incoming =
  | { id: number; method: "model.complete"; params: Completion }
  | { id: number; method: "openclaw.read"; params: Read }
  | { method: "cancel"; params: { id: number } }
  | { id: number | null; method?: undefined; result?: unknown; error?: RpcError };

export class Connection {
  readonly #options: ConnectionOptions;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #pending = new Map<number, Pending>();
  readonly #completions = new Map<number, AbortController>();
  #nextId = 1;
  #linesRead = 0;
  #ended: Error | undefined;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    const child = spawn(options.binary, ["serve"], { env: options.env });
    this.#child = child;
    child.on("error", (error) => this.close(error));
    child.on("exit", (code, signal) => this.close(new Error(`creel ended (${signal ?? code})`)));
    child.stdin.on("error", (error) => this.close(error));
    onLines(child.stderr, options.log);
    onLines(child.stdout, (line) => {
      this.#linesRead++;
      try {
        this.#receive(JSON.parse(line) as Incoming);
      } catch (cause) {
        this.close(new Error("creel wrote a line that is not JSON-RPC", { cause }));
      }
    });
    // Only a call's deadline keeps Node running, so a one-shot `openclaw agent` can exit.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) {
      (handle as { unref?(): void }).unref?.();
    }
  }

  get alive(): boolean {
    return !this.#ended;
  }

  async call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"],
    { signal, read, deadlineMs = this.#options.deadlineMs }: CallOptions = {},
  ): Promise<Methods[M]["result"]> {
    signal?.throwIfAborted();
    if (this.#ended) throw this.#ended;
    const id = this.#nextId++;
    const { session } = params as { session?: string };
    const scope = AsyncLocalStorage.snapshot();
    const pending = { ...Promise.withResolvers(), read, session, scope };
    const cancel = (): void => {
      this.#send({ method: "cancel", params: { id } });
      pending.reject(signal?.reason);
    };
    const stuck = (): void => this.close(new Error(`creel did not answer ${method} in time`));
    const deadline = setTimeout(stuck, deadlineMs);
    // The server reads no further line until it has answered `initialize`.
    const pings = method === "initialize" ? undefined : this.#watch(stuck);
    signal?.addEventListener("abort", cancel);
    this.#pending.set(id, pending);
    try {
      this.#send({ id, method, params });
      return (await pending.promise) as Methods[M]["result"];
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", cancel);
      clearTimeout(deadline);
      clearInterval(pings);
    }
  }

  /** Ends the process. What it acknowledged is on disk already. */
  close(reason: Error): void {
    if (this.#ended) return;
    this.#ended = reason;
    this.#child.kill("SIGKILL");
    for (const pending of this.#pending.values()) pending.reject(reason);
    for (const completion of this.#completions.values()) completion.abort(reason);
  }

  /** Tells a frozen process from a busy one, which still answers `cancel` at once. */
  #watch(frozen: () => void): NodeJS.Timeout {
    let [read, missed] = [this.#linesRead, 0];
    return setInterval(() => {
      if (read !== this.#linesRead) [read, missed] = [this.#linesRead, 0];
      if (missed++ === MISSED_PINGS) frozen();
      // No call has the id 0, so this cancels nothing and its answer goes to no one.
      else this.#send({ id: 0, method: "cancel", params: { id: 0 } });
    }, PING_MS);
  }

  #send(message: object): void {
    if (this.alive) this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(message: Incoming): void {
    switch (message.method) {
      case "model.complete": {
        const completion = new AbortController();
        this.#completions.set(message.id, completion);
        const caller = [...this.#pending.values()].find(
          (c) => c.session === message.params.session,
        );
        const reply = this.#options.complete(message.params, completion.signal, caller?.scope);
        void this.#answer(message.id, reply).finally(() => this.#completions.delete(message.id));
        break;
      }
      case "openclaw.read": {
        const call = this.#pending.get(message.params.call);
        const page = call?.read && call.scope(call.read, message.params);
        void this.#answer(message.id, page ?? Promise.reject(new Error("the call is over")));
        break;
      }
      case "cancel":
        this.#completions.get(message.params.id)?.abort();
        break;
      default: {
        const error = message.error && Object.assign(new Error(), message.error);
        // An error without an id could belong to any call.
        if (message.id === null) this.close(error ?? new Error("creel answered no call"));
        else if (error) this.#pending.get(message.id)?.reject(error);
        else this.#pending.get(message.id)?.resolve(message.result);
      }
    }
  }

  async #answer(id: number, result: Promise<unknown>): Promise<void> {
    try {
      this.#send({ id, result: await result });
    } catch (error) {
      this.#send({ id, error: { code: -32000, message: String(error).toWellFormed() } });
    }
  }
}

/** Splits on line feeds alone: `readline` also splits on U+2028, which JSON leaves unescaped. */
function onLines(stream: Readable, handle: (line: string) => void): void {
  let partial = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) handle(line);
  });
}
