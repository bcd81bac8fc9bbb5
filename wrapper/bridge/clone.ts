/** `structuredClone`. Plugins use it on whole conversations, for which the library's is too slow. */

import library from "core-js-pure/stable/structured-clone.js";

export function structuredClone(value: unknown): unknown {
  return clone(value, new Map());
}

function clone(value: unknown, seen: Map<unknown, unknown>): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (seen.has(value)) return seen.get(value);
  const isArray = Array.isArray(value);
  if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) {
    return (library as (value: unknown) => unknown)(value);
  }
  const copy = (isArray ? value.slice() : { ...value }) as Record<string, unknown>;
  seen.set(value, copy);
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = clone(copy[key], seen);
  return copy;
}
