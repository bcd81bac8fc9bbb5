/** `node:crypto`: hashes, and random values. */

import { hmac } from "@noble/hashes/hmac.js";
import { md5, sha1 } from "@noble/hashes/legacy.js";
import { sha224, sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import type { CHash } from "@noble/hashes/utils.js";
import { random } from "../random.ts";
import { Buffer, bytesOf, encoded } from "./buffer.ts";

const HASHES: Record<string, CHash> = { md5, sha1, sha224, sha256, sha384, sha512 };

function algorithm(name: string): CHash {
  const found = HASHES[name.toLowerCase().replace("-", "")];
  if (!found) throw new Error(`creel does not give an engine the hash ${name}`);
  return found;
}

function digester(inner: { update(bytes: Uint8Array): unknown; digest(): Uint8Array }) {
  return {
    update(data: unknown, encoding?: BufferEncoding) {
      inner.update(bytesOf(data, encoding));
      return this;
    },
    digest: (encoding?: BufferEncoding) => encoded(inner.digest(), encoding),
  };
}

export const createHash = (name: string) => digester(algorithm(name).create());

export const createHmac = (name: string, key: unknown) =>
  digester(hmac.create(algorithm(name), bytesOf(key)));

export const hash = (name: string, data: unknown, encoding: BufferEncoding = "hex") =>
  createHash(name).update(data).digest(encoding);

export const timingSafeEqual = (a: unknown, b: unknown) =>
  Buffer.compare(Buffer.from(bytesOf(a)), Buffer.from(bytesOf(b))) === 0;

export function getRandomValues<T extends ArrayBufferView>(array: T): T {
  const bytes = bytesOf(array);
  bytes.set(bytes.map(() => random() * 256));
  return array;
}

export const randomBytes = (size: number) => getRandomValues(Buffer.alloc(size));

export function randomInt(first: number, second?: number): number {
  const [least, limit] = second === undefined ? [0, first] : [first, second];
  return least + Math.floor(random() * (limit - least));
}

export function randomUUID(): string {
  const digit = (kind: string) => (kind === "x" ? randomInt(16) : randomInt(8, 12)).toString(16);
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
}

export const { subtle } = globalThis.crypto;

export const webcrypto = { getRandomValues, randomUUID, subtle };
