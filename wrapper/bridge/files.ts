/**
 * A file system in the engine's state: one key for each file, and one that lists them. Beneath it
 * lie files that only read, which a write hides and does not change.
 */

import { dirname, resolve } from "unenv/node/path";
import * as folder from "./folder.ts";
import { now } from "./loop.ts";
import * as store from "./store.ts";
import { encode } from "./text.ts";

/** A file's size, or null for a folder, and when it was written. */
export type Entry = [size: number | null, timeMs: number];

/**
 * The disk is full somewhat before the default `stateBytes`, because a plugin can catch a failed
 * write, while passing the limit stops the hook.
 */
const CAPACITY = 48 << 20;

/** Files that the bridge supplies, and makes only if they are read. */
const supplied = new Map<string, () => string>();
let used: number | undefined;
let listed: Record<string, Entry> | undefined;

const entries = () => (listed ??= store.getJson<Record<string, Entry>>("files") ?? {});

/** What an entry takes of the state: its bytes, its key, and its line in the list. */
const cost = (path: string, entry?: Entry) => (entry ? (entry[0] ?? 0) + 2 * path.length + 64 : 0);

export function supply(path: string, text: () => string): void {
  supplied.set(path, text);
}

export function absolute(path: unknown): string {
  return resolve("/", path instanceof URL ? decodeURIComponent(path.pathname) : String(path));
}

export function failure(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: '${path}'`), { code, path });
}

/** Every path below this one. Of the operator's folder, only those directly below. */
export function below(parent: string): string[] {
  const prefix = parent.replace(/\/?$/, "/");
  const granted = folder.list(prefix).map((name) => prefix + name);
  const all = new Set([...Object.keys(entries()), ...supplied.keys(), ...granted]);
  return [...all].filter((path) => path.startsWith(prefix));
}

export function find(path: string): Entry | undefined {
  const entry = entries()[path] ?? folder.find(path);
  if (entry) return entry;
  if (supplied.has(path)) return [read(path).length, now()];
  return ["/", "/tmp"].includes(path) || below(path).length > 0 ? [null, 0] : undefined;
}

export function read(path: string): Uint8Array {
  const text = supplied.get(path);
  const bytes = store.get(`file:${path}`) ?? (text ? encode(text()) : folder.read(path));
  if (!bytes) throw failure(find(path) ? "EISDIR" : "ENOENT", path);
  return bytes;
}

/** Writes a file, or with null makes a folder. The folders above it need not exist. */
export function write(path: string, bytes: Uint8Array | null): void {
  const all = entries();
  if (bytes && all[path]?.[0] === null) throw failure("EISDIR", path);
  if (typeof all[dirname(path)]?.[0] === "number") throw failure("ENOTDIR", path);
  const entry: Entry = [bytes && bytes.length, now()];
  used ??= Object.keys(all).reduce((sum, name) => sum + cost(name, all[name]), 0);
  const after = used + cost(path, entry) - cost(path, all[path]);
  if (after > CAPACITY) throw failure("ENOSPC", path);
  used = after;
  all[path] = entry;
  if (bytes) store.set(`file:${path}`, bytes);
  store.setJson("files", all);
}

export function remove(path: string): void {
  if (!entries()[path] && folder.find(path)) throw failure("EROFS", path);
  if (used !== undefined) used -= cost(path, entries()[path]);
  delete entries()[path];
  store.set(`file:${path}`, null);
  store.setJson("files", entries());
}
