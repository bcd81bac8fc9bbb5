/** Lines for the operator's log. */

import host, { type Level } from "creel:engine/host@0.1.1";
import { format } from "unenv/node/util";
import * as store from "./store.ts";

/** A plugin may cut a string inside a character, and such a string cannot cross to the host. */
export function log(level: Level, line: string): void {
  host.log(level, line.toWellFormed());
}

/** The plugin starts afresh in every hook, so it would repeat each of its warnings every time. */
export function warnOnce(line: string): void {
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
