/** `node:module`. */

/** The build cannot follow what is required this way, so only the bridge's modules are found. */
export function createRequire(): unknown {
  return globalThis.require;
}
