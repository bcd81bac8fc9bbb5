/** `process`. None of the real environment is in it. */

import { logger } from "../log.ts";
import { now } from "../loop.ts";
import * as os from "./os.ts";

const stream = { isTTY: false, write: (text: unknown) => (logger.debug(String(text)), true) };
const ignore = () => {};

export const env = { HOME: os.homedir(), NODE_ENV: "production" };
export const argv: string[] = [];
export const pid = 1;
export const platform = os.platform();
export const arch = os.arch();
export const version = "v24.0.0";
export const versions = { node: version.slice(1) };
export const cwd = () => "/";
export const uptime = () => 0;
export const emitWarning = logger.warn;
export { ignore as off, ignore as on, ignore as once, stream as stderr, stream as stdout };

export const hrtime = Object.assign(() => [Math.floor(now() / 1000), (now() % 1000) * 1e6], {
  bigint: () => BigInt(Math.floor(now())) * 1_000_000n,
});

export function nextTick(run: (...values: unknown[]) => void, ...values: unknown[]): void {
  queueMicrotask(() => run(...values));
}
