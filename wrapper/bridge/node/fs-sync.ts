/** The synchronous functions of `node:fs`. */

import * as files from "../files.ts";
import { absolute, failure } from "../files.ts";
import { bytesOf, encoded } from "./buffer.ts";
import { randomBytes } from "./crypto.ts";

type Options = BufferEncoding | { encoding?: BufferEncoding; flag?: string } | null;

const encodingOf = (options?: Options) =>
  typeof options === "string" ? options : options?.encoding;

function existing(path: unknown): string {
  const full = absolute(path);
  if (!files.find(full)) throw failure("ENOENT", full);
  return full;
}

export { existing as realpathSync, statSync as lstatSync, rmSync as rmdirSync };

export const existsSync = (path: unknown) => files.find(absolute(path)) !== undefined;

export const accessSync = (path: unknown) => void existing(path);

/** There is one user, so modes mean nothing. */
export const chmodSync = accessSync;

export const readFileSync = (path: unknown, options?: Options) =>
  encoded(files.read(absolute(path)), encodingOf(options));

export function writeFileSync(path: unknown, data: unknown, options?: Options): void {
  const full = absolute(path);
  const flag = (typeof options === "object" && options?.flag) || "w";
  const isThere = flag !== "w" && existsSync(full);
  if (isThere && flag.includes("x")) throw failure("EEXIST", full);
  const old = isThere && flag.includes("a") ? files.read(full) : [];
  const added = bytesOf(data, encodingOf(options));
  const bytes = new Uint8Array(old.length + added.length);
  bytes.set(old);
  bytes.set(added, old.length);
  files.write(full, bytes);
}

export const appendFileSync = (path: unknown, data: unknown, options?: Options) =>
  writeFileSync(path, data, { encoding: encodingOf(options), flag: "a" });

export const copyFileSync = (from: unknown, to: unknown) =>
  files.write(absolute(to), files.read(absolute(from)));

export function mkdirSync(path: unknown, options?: { recursive?: boolean }): void {
  const found = files.find(absolute(path));
  if (!found) files.write(absolute(path), null);
  else if (!options?.recursive || found[0] !== null) throw failure("EEXIST", absolute(path));
}

export function mkdtempSync(prefix: string): string {
  const path = prefix + randomBytes(3).toString("hex");
  mkdirSync(path, { recursive: true });
  return path;
}

export function statSync(path: unknown, options?: { throwIfNoEntry?: boolean }) {
  const found = files.find(absolute(path));
  if (!found && options?.throwIfNoEntry === false) return undefined;
  if (!found) throw failure("ENOENT", absolute(path));
  const [size, mtimeMs] = found;
  return {
    size: size ?? 0,
    mtimeMs,
    mtime: new Date(mtimeMs),
    isFile: () => size !== null,
    isDirectory: () => size === null,
    isSymbolicLink: () => false,
  };
}

export function readdirSync(path: unknown, options?: { withFileTypes?: boolean }) {
  const parentPath = existing(path);
  const prefix = parentPath.replace(/\/?$/, "/");
  const children = files.below(prefix).map((it) => it.slice(prefix.length).replace(/\/.*/s, ""));
  const names = [...new Set(children)].toSorted();
  if (!options?.withFileTypes) return names;
  return names.map((name) => ({ ...statSync(prefix + name), name, parentPath }));
}

export function rmSync(path: unknown, options?: { recursive?: boolean; force?: boolean }): void {
  if (options?.force && !existsSync(path)) return;
  const full = existing(path);
  const inside = files.below(full);
  if (inside.length > 0 && !options?.recursive) throw failure("ENOTEMPTY", full);
  for (const each of [full, ...inside]) files.remove(each);
}

export const unlinkSync = (path: unknown) => rmSync(path);

export function renameSync(from: unknown, to: unknown): void {
  const [source, target] = [existing(from), absolute(to)];
  for (const path of [source, ...files.below(source)]) {
    const bytes = files.find(path)?.[0] === null ? null : files.read(path);
    files.remove(path);
    files.write(target + path.slice(source.length), bytes);
  }
}
