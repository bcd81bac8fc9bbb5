/**
 * UTF-8. QuickJS has no TextEncoder, and a loop over a megabyte is slow in an interpreter, so this
 * goes by way of functions that are compiled.
 */

export function encode(text: string): Uint8Array {
  return Uint8Array.fromBase64(btoa(unescape(encodeURIComponent(text.toWellFormed()))));
}

export function decode(bytes: Uint8Array): string {
  try {
    return decodeURIComponent(escape(atob(bytes.toBase64())));
  } catch {
    // The bytes are not UTF-8, and Buffer knows where the replacement characters go.
    return Buffer.from(bytes).toString();
  }
}

/** The bytes of what Node takes as data. */
export function bytesOf(data: unknown, encoding?: BufferEncoding): Uint8Array {
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (typeof data !== "string") throw new TypeError("the data must be a string or bytes");
  return isUtf8(encoding) ? encode(data) : Buffer.from(data, encoding);
}

/** Bytes as Node returns them: a Buffer, or text if an encoding is named. */
export function encoded(bytes: Uint8Array, encoding?: BufferEncoding | null): string | Buffer {
  if (!encoding) return Buffer.from(bytes);
  if (encoding === "base64url") return bytes.toBase64({ alphabet: encoding, omitPadding: true });
  return isUtf8(encoding) ? decode(bytes) : Buffer.from(bytes).toString(encoding);
}

function isUtf8(encoding = "utf8"): boolean {
  return /^utf-?8$/i.test(encoding);
}

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return encode(text);
  }
}

export class TextDecoder {
  readonly encoding = "utf-8";

  decode(data: unknown = ""): string {
    return decode(bytesOf(data));
  }
}
