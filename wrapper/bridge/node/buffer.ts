/**
 * `Buffer`. The library's goes through UTF-8 a character at a time, which is slow in an interpreter,
 * so that encoding is handed to the runtime.
 */

import { Buffer as Library } from "unenv/node/internal/buffer/buffer";
import { decode, encode } from "../text.ts";

export const Buffer = Library as unknown as BufferConstructor;

const { from, byteLength } = Buffer;
const { toString } = Buffer.prototype as Buffer;

const isUtf8 = (encoding: unknown) => !encoding || /^utf-?8$/i.test(String(encoding));
const isText = (data: unknown, encoding: unknown): data is string =>
  typeof data === "string" && isUtf8(encoding);

Object.assign(Buffer, {
  from: (data: unknown, ...rest: unknown[]) =>
    Reflect.apply(from, Buffer, isText(data, rest[0]) ? [encode(data).buffer] : [data, ...rest]),
  byteLength: (data: string, encoding?: BufferEncoding) =>
    isText(data, encoding) ? encode(data).length : byteLength(data, encoding),
});

Buffer.prototype.toString = function (this: Buffer, encoding?: BufferEncoding, ...range: number[]) {
  if (isUtf8(encoding)) return decode(this.subarray(...range));
  if (encoding !== "base64url") return toString.call(this, encoding, ...range);
  return this.subarray(...range).toBase64({ alphabet: encoding, omitPadding: true });
};

/** The bytes of what Node takes as data. */
export function bytesOf(data: unknown, encoding?: BufferEncoding): Uint8Array {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (!ArrayBuffer.isView(data)) throw new TypeError("the data must be a string or bytes");
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** Bytes as Node returns them: a Buffer, or text if an encoding is named. */
export function encoded(bytes: Uint8Array, encoding?: BufferEncoding | null): string | Buffer {
  if (encoding && isUtf8(encoding)) return decode(bytes);
  const copy = Buffer.from(new Uint8Array(bytes).buffer);
  return encoding ? copy.toString(encoding) : copy;
}
