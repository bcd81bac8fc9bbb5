/** One use of the plugin's engine, from its factory to `dispose`, as in one of OpenClaw's turns. */

import * as history from "creel:engine/history@0.1.1";
import { log } from "creel:engine/host@0.1.1";
import * as situation from "creel:engine/situation@0.1.1";
import type { Step } from "creel:engine/types@0.1.1";
import { supply } from "./files.ts";
import { llm } from "./llm.ts";
import { wait } from "./loop.ts";
import { given } from "./messages.ts";
import { describe, type Engine, load, STATE_FOLDER, type Tool } from "./plugin.ts";

export interface Opened {
  engine: Engine;
  tools(): Tool[];
  /** What every hook is given. */
  params: { sessionId: string; sessionKey: string; sessionFile: string; runtimeContext: object };
}

/** The host's opaque ids, in the form that plugins take apart. */
export function identity(): { agentId: string; sessionId: string; sessionKey: string } {
  const [agentId, sessionId] = [situation.agentId(), situation.sessionId()];
  return { agentId, sessionId, sessionKey: `agent:${agentId}:${sessionId}` };
}

/** Without a view, the session's file holds the whole log. */
export async function withEngine<T>(
  view: Step[] | undefined,
  use: (opened: Opened) => Promise<T>,
): Promise<T> {
  const session = identity();
  // The name is the same in every session, so that a fork finds what was stored beside it.
  const sessionFile = `${STATE_FOLDER}/agents/main/sessions/main.jsonl`;
  supply(sessionFile, () => transcript(session.sessionId, view));
  const plugin = await load(session);
  const engine = await plugin.engine();
  const runtimeContext = { ...session, llm, modelId: situation.model() };
  const params = { ...session, sessionFile, runtimeContext };
  // OpenClaw bootstraps an engine for every turn, and carries on if either of these fails.
  const attempt = async (hook: "bootstrap" | "dispose") => {
    try {
      await wait(engine[hook]?.(params));
    } catch (error) {
      log("warn", `${hook} failed: ${describe(error)}`);
    }
  };
  await attempt("bootstrap");
  const answer = await use({ engine, tools: plugin.tools, params });
  await attempt("dispose");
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
