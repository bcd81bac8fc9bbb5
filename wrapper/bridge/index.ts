/** The component's export. */

// oxlint-disable-next-line import/no-unassigned-import
import "./web.ts";
import history from "creel:engine/history@0.1.1";
import * as hooks from "./hooks.ts";
import { log } from "./log.ts";
import { finish, now } from "./loop.ts";
import { describe } from "./plugin.ts";
import { seed } from "./random.ts";
import { commit } from "./store.ts";

/** The host lets only some hooks write state. */
function exported<Values extends unknown[], T>(
  hook: (...values: Values) => T,
  access: "reads" | "writes",
) {
  return (...values: Values): T => {
    try {
      // A hook that reads always draws the same numbers, so that a random marker does not break
      // the provider's cache. One that writes draws new ones, so that the ids that it stores differ.
      seed(access === "reads" ? "" : `${hook.name} ${now()} ${history.length()}`);
      const answer = hook(...values);
      if (access === "writes") {
        finish();
        commit();
      }
      return answer;
    } catch (error) {
      const isPlain = error instanceof hooks.Refusal || Object(error).code === "MODEL";
      const words = (isPlain ? (error as Error).message : describe(error)).toWellFormed();
      // `info` cannot return an error, and the host shows this line when it traps.
      if ((hook as unknown) === hooks.info) log("error", words);
      throw words;
    }
  };
}

/** The plugin learns of messages after a turn, and is disposed of after every hook. */
const nothing = () => {};

export const engine = {
  info: exported(hooks.info, "reads"),
  bootstrap: exported(hooks.bootstrap, "writes"),
  ingest: nothing,
  assemble: exported(hooks.assemble, "reads"),
  compact: exported(hooks.compact, "writes"),
  afterTurn: exported(hooks.afterTurn, "writes"),
  prepareSubagentSpawn: nothing,
  onSubagentEnded: exported(hooks.onSubagentEnded, "writes"),
  dispose: nothing,
  callTool: exported(hooks.callTool, "reads"),
};
