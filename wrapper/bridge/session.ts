/** One use of the plugin's engine, from its factory to `dispose`, as in one of OpenClaw's turns. */

import history from "creel:engine/history@0.1.1";
import situation from "creel:engine/situation@0.1.1";
import type { Step } from "creel:engine/types@0.1.1";
import { supply } from "./files.ts";
import { llm } from "./llm.ts";
import { log } from "./log.ts";
import { wait } from "./loop.ts";
import { given } from "./messages.ts";
import { describe, type Engine, load, STATE_FOLDER, type Tool } from "./plugin.ts";

export interface Opened {
  engine: Engine;
  tools(): Tool[];
  /** What every hook is given. */
  params: { sessionId: string; sessionKey: string; sessionFile: string; runtimeContext: object };
}

/** An engine's files belong to one session, so every session can have the same name. */
export const SESSION = { agentId: "main", sessionId: "main", sessionKey: "agent:main:main" };

/** Without a view, the session's file holds the whole log. */
export function withEngine<T>(view: Step[] | undefined, use: (opened: Opened) => T): T {
  const { agentId, sessionId } = SESSION;
  const sessionFile = `${STATE_FOLDER}/agents/${agentId}/sessions/${sessionId}.jsonl`;
  supply(sessionFile, () => transcript(sessionId, view));
  const plugin = load(SESSION);
  const engine = plugin.engine();
  const runtimeContext = { ...SESSION, llm, modelId: situation.model() ?? undefined };
  const params = { ...SESSION, sessionFile, runtimeContext };
  // OpenClaw bootstraps an engine for every turn, and carries on if either of these fails.
  const attempt = (hook: "bootstrap" | "dispose") => {
    try {
      wait(engine[hook]?.(params));
    } catch (error) {
      log("warn", `${hook} failed: ${describe(error)}`);
    }
  };
  attempt("bootstrap");
  const answer = use({ engine, tools: plugin.tools, params });
  attempt("dispose");
  return answer;
}

/** The session as OpenClaw's JSONL, for a plugin that reads its file. */
function transcript(id: string, view?: Step[]): string {
  const all = given(view ?? [{ tag: "keep", val: { start: 0, end: history.length() } }]);
  const entries = all.map(({ message }, index) => ({
    type: "message",
    id: String(index),
    parentId: index > 0 ? String(index - 1) : null,
    timestamp: new Date(message.timestamp ?? 0),
    message,
  }));
  const lines = [{ type: "session", version: 3, id }, ...entries];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}
