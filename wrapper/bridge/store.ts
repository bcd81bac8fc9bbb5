/** The engine's state. Writes wait here until the hook ends, so a file is stored once. */

import * as state from "creel:engine/state@0.1.1";
import { decode, encode } from "./text.ts";

const pending = new Map<string, (() => Uint8Array) | null>();

export function get(key: string): Uint8Array | undefined {
  return pending.has(key) ? pending.get(key)?.() : state.get(key);
}

export function set(key: string, value: Uint8Array | null): void {
  pending.set(key, value && (() => value));
}

export function getJson<T>(key: string): T | undefined {
  const bytes = get(key);
  return bytes && (JSON.parse(decode(bytes)) as T);
}

/** Stores the value as it is when the hook ends. */
export function setJson(key: string, value: unknown): void {
  pending.set(key, () => encode(JSON.stringify(value)));
}

export function commit(): void {
  for (const [key, value] of pending) {
    if (value) state.set(key, value());
    else state.remove(key);
  }
}
