// The gateway's sidecars: one that stores sessions, and one for those that must not reach a disk.

import { AsyncLocalStorage } from "node:async_hooks";

import { isTemporary } from "./chats.ts";
import type { Scope } from "./connection.ts";
import type { Api, HostConfig } from "./host.ts";
import { forwardedConfig } from "./settings.ts";
import { Sidecar } from "./sidecar.ts";
import { RecentTurns } from "./turns.ts";

interface Shared {
  sidecars?: Sidecars;
  /** The async context of the plugin's service, once the gateway has started it. */
  service?: Scope;
}

/** OpenClaw evaluates this module several times in one process, and runs tools in another copy. */
const SHARED = Symbol.for("creel.sidecars");
const shared = ((globalThis as { [SHARED]?: Shared })[SHARED] ??= {});
const service = (): Scope | undefined => shared.service;

export class Sidecars {
  readonly stored: Sidecar;
  readonly turns = new RecentTurns();

  readonly #inMemory: Sidecar;
  readonly #settings: string;

  /** The gateway's pair. It is replaced if `config` asks for other settings than it has. */
  static shared(api: Api, config?: HostConfig): Sidecars {
    if (config && shared.sidecars?.serves(config) === false) {
      shared.sidecars.close();
      delete shared.sidecars;
    }
    if (!shared.sidecars) {
      shared.sidecars = new Sidecars(api, config ?? api.config);
      if (shared.service) shared.sidecars.sweep();
    }
    return shared.sidecars;
  }

  /** Copying a long history, and preparing summaries between turns, are the service's work. */
  static startService(api: Api): void {
    Sidecars.shared(api).sweep();
    shared.service = AsyncLocalStorage.snapshot();
  }

  static stop(): void {
    shared.sidecars?.close();
    delete shared.sidecars;
    delete shared.service;
  }

  private constructor(api: Api, config: HostConfig) {
    this.stored = new Sidecar({ api, config, service, inMemory: false });
    this.#inMemory = new Sidecar({ api, config, service, inMemory: true });
    this.#settings = JSON.stringify(forwardedConfig(config));
  }

  /** The sidecar that holds this session. */
  of(sessionKey = ""): Sidecar {
    return isTemporary(sessionKey) ? this.#inMemory : this.stored;
  }

  // These are not private, since they are called on an object that another copy of the class made.

  serves(config: HostConfig): boolean {
    return this.#settings === JSON.stringify(forwardedConfig(config));
  }

  sweep(): void {
    void this.stored.eraser.sweep();
    void this.#inMemory.eraser.sweep();
  }

  close(): void {
    this.stored.close();
    this.#inMemory.close();
  }
}
