/** `node:fs`, without descriptors, streams or callbacks. */

export { constants } from "./fs-promises.ts";
export * as promises from "./fs-promises.ts";
export * from "./fs-sync.ts";
