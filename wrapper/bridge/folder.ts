/** The folder that the operator lets the engine read, if there is one. */

import * as host from "creel:engine/host@0.1.1";
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";
import type { Descriptor } from "wasi:filesystem/types@0.2.12";

export const FOLDER = "/folder";

const FOLLOW = { symlinkFollow: true };
let root: Descriptor | undefined;

export const isGranted = () => host.powers().includes("folder");

/** Uses a file of the folder. Gives nothing if there is no such file, or it is of the wrong kind. */
function withFile<T>(path: string, use: (file: Descriptor) => T): T | undefined {
  if (!`${path}/`.startsWith(`${FOLDER}/`) || !isGranted()) return undefined;
  root ??= getDirectories()[0]?.[0];
  try {
    using file = root?.openAt(FOLLOW, `.${path.slice(FOLDER.length)}`, {}, { read: true });
    return file && use(file);
  } catch {
    return undefined;
  }
}

/** A file's size, or null for a folder, and when it was written. */
export function find(path: string): [size: number | null, timeMs: number] | undefined {
  return withFile(path, (file) => {
    const { type, size, dataModificationTimestamp: time } = file.stat();
    const timeMs = time ? Number(time.seconds) * 1000 + time.nanoseconds / 1e6 : 0;
    return [type === "directory" ? null : Number(size), timeMs];
  });
}

export function read(path: string): Uint8Array | undefined {
  return withFile(path, (file) => {
    const bytes = new Uint8Array(Number(file.stat().size));
    let at = 0;
    for (let isOver = false; !isOver;) {
      const [piece, isEnd] = file.read(BigInt(bytes.length - at), BigInt(at));
      bytes.set(piece, at);
      at += piece.length;
      isOver = isEnd || at === bytes.length;
    }
    return bytes.subarray(0, at);
  });
}

export function list(path: string): string[] {
  const names: string[] = [];
  withFile(path, (file) => {
    using entries = file.readDirectory();
    for (let entry; (entry = entries.readDirectoryEntry());) names.push(entry.name);
  });
  return names;
}
