/** The component's export. */

// oxlint-disable import/no-unassigned-import -- These two set globals.
import "./iteration.ts";
import "./web.ts";
import * as history from "creel:engine/history@0.1.1";
import { log } from "creel:engine/host@0.1.1";
import * as situation from "creel:engine/situation@0.1.1";
import * as hooks from "./hooks.ts";
import { holdWarnings } from "./log.ts";
import { finish, now } from "./loop.ts";
import { describe, Refusal } from "./plugin.ts";
import { seed } from "./random.ts";
import { commit } from "./store.ts";

function exported<Values extends unknown[], T>(hook: (...values: Values) => T) {
  return async (...values: Values): Promise<T> => {
    try {
      // Each call draws other numbers, so that the ids that a plugin stores or sends differ.
      const texts = values.filter((value) => typeof value === "string");
      seed([hook.name, situation.sessionId(), now(), history.length(), ...texts].join());
      const answer = await hook(...values);
      await finish();
      commit();
      return answer;
    } catch (error) {
      const isPlain = error instanceof Refusal || Object(error).code === "MODEL";
      throw isPlain ? (error as Error).message : describe(error);
    }
  };
}

/** The plugin learns of messages after a turn, and is disposed of after every hook. */
const nothing = () => {};

export const engine = {
  async info() {
    const warnings = holdWarnings();
    try {
      return await hooks.info();
    } catch (error) {
      for (const line of warnings) log("warn", line);
      // `info` cannot return an error, and the host shows this line when it traps.
      log("error", describe(error));
      throw error;
    }
  },
  bootstrap: exported(hooks.bootstrap),
  ingest: nothing,
  assemble: exported(hooks.assemble),
  compact: exported(hooks.compact),
  afterTurn: exported(hooks.afterTurn),
  prepareSubagentSpawn: nothing,
  onSubagentEnded: exported(hooks.onSubagentEnded),
  dispose: nothing,
  callTool: exported(hooks.callTool),
};
