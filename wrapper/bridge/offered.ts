/** The modules that a plugin may require. The build and the bridge both go by this. */

/** Modules from libraries, which are close to whole. */
export const WHOLE = [
  "assert",
  "buffer",
  "events",
  "path",
  "path/posix",
  "perf_hooks",
  "querystring",
  "timers",
  "url",
  "util",
] as const;

/** Modules of which the bridge has a part, and the file whose exports are that part. */
export const PARTIAL = {
  crypto: "node/crypto.ts",
  fs: "node/fs.ts",
  "fs/promises": "node/fs-promises.ts",
  module: "node/module.ts",
  openclaw: "sdk.ts",
  os: "node/os.ts",
  process: "node/process.ts",
  "timers/promises": "node/timers-promises.ts",
} as const;

export type Offered = (typeof WHOLE)[number] | keyof typeof PARTIAL;

/** A module's name in these tables. All of OpenClaw's SDK is one module. */
export function canonical(name: string): string {
  return name.replace(/^node:/, "").replace(/^openclaw\/.*/, "openclaw");
}
