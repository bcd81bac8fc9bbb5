/** `node:timers/promises`. */

export function setTimeout<T>(delay?: number, value?: T): Promise<T | undefined> {
  return new Promise((resolve) => globalThis.setTimeout(resolve, delay, value));
}

export function setImmediate<T>(value?: T): Promise<T | undefined> {
  return setTimeout(0, value);
}
