// Erases creel's copy of every chat that OpenClaw no longer has.
//
// OpenClaw announces a deletion only while the plugin is loaded, and never the sessions that its
// own maintenance removes. So the store is also compared with OpenClaw's sessions from time to time.

import { setImmediate as nextTick } from "node:timers/promises";

import { STILL_READABLE, type StoredSession } from "./protocol.ts";

const SWEEP_MS = 60 * 60_000;
const FIRST_RETRY_MS = 2000;
/** A subagent's session is stored a moment before OpenClaw lists it. */
const SPAWN_MS = 60_000;
/** Stands for the time of a copy whose chat is known to be deleted. */
const DELETED = -1;
/** No chat has this key. Forgetting it finishes the erasures that a reader held up. */
const NOBODY = "";

/** creel's store and OpenClaw's, both by OpenClaw's session keys. */
export interface Stores {
  list(): Promise<StoredSession[]>;
  forget(sessionKey: string): Promise<void>;
  isDeleted(sessionKey: string, copiedMs: number): boolean;
  warn(message: string): void;
}

export class Eraser {
  readonly #stores: Stores;
  /** The copies that are still to be compared or erased, each with the time of its last change. */
  readonly #unchecked = new Map<string, number>();
  /** An older copy may be of a chat that was deleted while the plugin was off, however briefly. */
  readonly #startedMs = Date.now();
  #listing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  #stopped = false;

  constructor(stores: Stores) {
    this.#stores = stores;
  }

  /** Erases a chat that OpenClaw has just deleted. If that fails, it is tried until it works. */
  async erase(sessionKey: string): Promise<void> {
    this.#unchecked.set(sessionKey, DELETED);
    await this.#check(sessionKey).catch((error) => this.#retry(error));
  }

  /** Makes sure that what is stored under this key is not from a deleted chat. */
  async beforeUse(sessionKey: string): Promise<void> {
    await (this.#listing ??= this.#list());
    await this.#check(sessionKey);
  }

  /** Compares every copy now, and again each hour. */
  async sweep(): Promise<void> {
    try {
      await (this.#listing = this.#list());
      for (const sessionKey of this.#unchecked.keys()) {
        await this.#check(sessionKey);
        // OpenClaw's look-ups are synchronous, so the gateway gets a turn between them.
        await nextTick();
      }
      await this.#stores.forget(NOBODY);
      this.#retryMs = FIRST_RETRY_MS;
      this.#schedule(SWEEP_MS);
    } catch (error) {
      this.#retry(error);
    }
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #list(): Promise<void> {
    const stored = await this.#stores.list().catch((error) => {
      this.#listing = undefined;
      throw error;
    });
    for (const { name, updatedMs } of stored) {
      const isSpawning = updatedMs > Math.max(this.#startedMs, Date.now() - SPAWN_MS);
      if (!isSpawning && !this.#unchecked.has(name)) this.#unchecked.set(name, updatedMs);
    }
  }

  async #check(sessionKey: string): Promise<void> {
    const copiedMs = this.#unchecked.get(sessionKey);
    if (copiedMs === undefined) return;
    try {
      if (this.#isDeleted(sessionKey, copiedMs)) await this.#stores.forget(sessionKey);
    } catch (error) {
      if ((error as { code?: unknown }).code !== STILL_READABLE) throw error;
      // The session is gone, so its key is free for a new chat while the rest waits.
      this.#retry(error);
    }
    if (this.#unchecked.get(sessionKey) === copiedMs) this.#unchecked.delete(sessionKey);
  }

  #isDeleted(sessionKey: string, copiedMs: number): boolean {
    try {
      return copiedMs === DELETED || this.#stores.isDeleted(sessionKey, copiedMs);
    } catch (error) {
      this.#stores.warn(`cannot tell whether ${sessionKey} was deleted: ${String(error)}`);
      return false;
    }
  }

  #retry(error: unknown): void {
    if (this.#stopped) return;
    this.#stores.warn(
      `deleted chats are not erased yet, and will be tried again: ${String(error)}`,
    );
    this.#schedule(this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, SWEEP_MS);
  }

  #schedule(ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#stopped) this.#timer = setTimeout(() => void this.sweep(), ms).unref();
  }
}
