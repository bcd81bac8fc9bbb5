/** creel's hooks, each answered by the plugin's. */

import history from "creel:engine/history@0.1.1";
import host from "creel:engine/host@0.1.1";
import situation from "creel:engine/situation@0.1.1";
import type { Plan, Turn } from "creel:engine/types@0.1.1";
import { forbidWrites } from "./files.ts";
import { log, warnOnce } from "./log.ts";
import { now, wait } from "./loop.ts";
import { type Given, given, lastRequest, type Message, requestText } from "./messages.ts";
import { Planner } from "./plan.ts";
import { describe, load, packed } from "./plugin.ts";
import { repeatably } from "./random.ts";
import { readingOf, textOf } from "./reading.ts";
import { type Opened, SESSION, withEngine } from "./session.ts";
import * as store from "./store.ts";

interface CompactRequest {
  turn: Turn;
  trigger: "threshold" | "overflow" | "manual";
  tokens: number;
  instructions: string | null;
}

interface Assembled {
  messages?: Message[];
  systemPromptAddition?: string;
}

interface Compacted {
  ok?: boolean;
  compacted?: boolean;
  reason?: string;
  result?: { details?: { delegatedToCreel?: boolean } };
}

/** A failure that is passed on in its own words, with no place in the plugin. */
export class Refusal extends Error {}

/** The key of the first message that the plugin has not been told of. */
const UNTOLD = "untold";

export function info() {
  const plugin = load(SESSION);
  const about = plugin.engine().info;
  const tools = plugin.tools().map(({ name, description = "", parameters }) => ({
    name: String(name),
    description: String(description).toWellFormed(),
    parameters: JSON.stringify(parameters ?? { type: "object" }),
  }));
  const wants = {
    complete: packed.callsModel,
    "system-prompt": packed.addsToPrompt,
    tools: tools.length > 0,
    "replace-text": true,
  };
  return {
    id: packed.id,
    name: String(about?.name ?? packed.name),
    version: packed.version,
    ownsCompaction: about?.ownsCompaction === true,
    lossless: false,
    tools,
    grants: Object.entries(wants).flatMap(([grant, isWanted]) => (isWanted ? [grant] : [])),
  };
}

/** A plugin that joins a session late is told of the running turn, and of what follows. */
export function bootstrap(): void {
  store.setJson(UNTOLD, lastRequest() ?? 0);
}

export function assemble(turn: Turn): Plan {
  return withEngine(turn.view, (opened) => plan(opened, turn, given(turn.view)));
}

function plan({ engine, params }: Opened, { budget, prompt }: Turn, all: Given[]): Plan {
  const granted = host.granted();
  const running = prompt === null ? lastRequest() : undefined;
  const planner = new Planner(all, { running, mayReplaceText: granted.includes("replace-text") });
  const request = {
    ...params,
    messages: all.map((it) => it.message),
    tokenBudget: budget,
    availableTools: new Set(situation.tools() ?? []),
    model: situation.model() ?? undefined,
    prompt: prompt ?? (running === undefined ? undefined : requestText(running)),
  };
  const answer = repeatably(() => wait(engine.assemble?.(request))) as Assembled | undefined;
  if (!Array.isArray(answer?.messages)) throw new Refusal("the plugin returned no messages");

  const steps = planner.steps(answer.messages);
  let addition = String(answer.systemPromptAddition || "").toWellFormed();
  if (addition && !granted.includes("system-prompt")) {
    planner.unsaid.add("added to the system prompt without that grant; it is left out");
    addition = "";
  }
  for (const what of planner.unsaid) warnOnce(`the plugin ${what}`);
  return { steps, systemPromptAddition: addition || null, wantsCompaction: false };
}

/**
 * Has the plugin assemble again, in a hook that may store what it writes. In OpenClaw these hooks
 * follow `assemble` on the same object, and plugins count on what it left in files and variables.
 */
function reassemble(opened: Opened, turn: Turn, all: Given[]): void {
  try {
    plan(opened, turn, all);
  } catch (error) {
    // The host has been told of this by `assemble` itself.
    log("debug", describe(error));
  }
}

export function compact({ turn, trigger, tokens, instructions }: CompactRequest): string {
  const answer = withEngine(turn.view, (opened) => {
    const { engine, params } = opened;
    reassemble(opened, turn, given(turn.view));
    return wait(
      engine.compact?.({
        ...params,
        tokenBudget: turn.budget,
        currentTokenCount: tokens,
        force: true,
        compactionTarget: trigger === "manual" ? "threshold" : "budget",
        customInstructions: instructions ?? undefined,
        runtimeContext: {
          ...params.runtimeContext,
          trigger: trigger === "threshold" ? "budget" : trigger,
        },
      }),
    );
  }) as Compacted | undefined;
  if (!answer || answer.result?.details?.delegatedToCreel) return "delegate";
  if (answer.ok === false) throw new Refusal(answer.reason ?? "the plugin could not compact");
  return answer.compacted ? "done" : "nothing-to-do";
}

/** Tells the plugin of the new messages, by the first of OpenClaw's four ways that it has. */
export function afterTurn(turn: Turn): void {
  const { budget, view } = turn;
  const [start, end] = [store.getJson<number>(UNTOLD) ?? 0, history.length()];
  if (start >= end) return;
  const fresh = given([{ tag: "keep", val: { start, end } }]).map((it) => it.message);
  withEngine(view, (opened) => {
    const { engine, params } = opened;
    const all = given(view);
    const reply = all.findLastIndex((it) => it.message.role === "assistant");
    reassemble(opened, turn, reply < 0 ? all : all.slice(0, reply));
    if (engine.commitTurn) {
      const advancementKey = `${params.sessionId}:${end}:${fresh.at(-1)?.timestamp}`;
      wait(engine.commitTurn({ ...params, advancementKey, messages: fresh }));
    } else if (engine.afterTurn) {
      const earlier = given(view).filter(({ seq = -1 }) => seq < start);
      const messages = [...earlier.map((it) => it.message), ...fresh];
      const prePromptMessageCount = earlier.length;
      wait(engine.afterTurn({ ...params, messages, prePromptMessageCount, tokenBudget: budget }));
    } else if (engine.ingestBatch) {
      wait(engine.ingestBatch({ ...params, messages: fresh }));
    } else {
      for (const message of fresh) wait(engine.ingest?.({ ...params, message }));
    }
    wait(engine.maintain?.(params));
  });
  store.setJson(UNTOLD, end);
}

export function onSubagentEnded(childSessionKey: string, reason: string): void {
  withEngine(undefined, ({ engine }) =>
    wait(engine.onSubagentEnded?.({ childSessionKey, reason })),
  );
}

export function callTool(name: string, json: string): string {
  return withEngine(undefined, ({ tools }) => {
    const tool = tools().find((it) => it.name === name);
    if (!tool) throw new Refusal(`there is no tool named ${name}`);
    const result = forbidWrites(() => wait(tool.execute(`call${now()}`, JSON.parse(json)))) as
      Message | string;
    const isContent = typeof result === "object" && result?.content !== undefined;
    if (!isContent) return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
    if (result.isError) throw new Refusal(textOf(readingOf(result)));
    return textOf(readingOf(result));
  }).toWellFormed();
}
