/** Lines for the operator's log. */

import { log } from "creel:engine/host@0.1.1";
import { format } from "unenv/node/util";
import * as store from "./store.ts";

let held: string[] | undefined;

/** For `info`, which has no settings, powers or state, and so would warn of that at every load. */
export function holdWarnings(): string[] {
  return (held = []);
}

/** The plugin starts afresh in every hook, so it would repeat each of its warnings every time. */
export function warnOnce(line: string): void {
  if (held) return void held.push(line);
  const said = store.getJson<string[]>("warned") ?? [];
  const start = line.slice(0, 200);
  log(said.includes(start) ? "debug" : "warn", line);
  if (!said.includes(start)) store.setJson("warned", [...said.slice(-31), start]);
}

const lineOf = (values: unknown[]) =>
  format(...values.map((value) => (value instanceof Error ? String(value) : value)));
const debug = (...values: unknown[]) => log("debug", lineOf(values));
const warn = (...values: unknown[]) => warnOnce(lineOf(values));

/** What a plugin is given as `api.logger`. The host would take an error for a hook's last words. */
export const logger = {
  trace: debug,
  debug,
  log: debug,
  info: (...values: unknown[]) => log("info", lineOf(values)),
  warn,
  error: warn,
  child: (): unknown => logger,
};
