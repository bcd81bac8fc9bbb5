/** creel's hooks, each answered by the plugin's. */

import type { CompactOutcome, CompactRequest, Turn } from "creel:engine/engine@0.1.1";
import * as history from "creel:engine/history@0.1.1";
import * as host from "creel:engine/host@0.1.1";
import type { Plan } from "creel:engine/types@0.1.1";
import { plan } from "./assemble.ts";
import { wasRefused } from "./llm.ts";
import { now, wait } from "./loop.ts";
import { type Given, given, lastRequest, type Message } from "./messages.ts";
import { describe, load, packed, Refusal } from "./plugin.ts";
import { readingOf, textOf } from "./reading.ts";
import { identity, type Opened, withEngine } from "./session.ts";
import * as store from "./store.ts";

interface Compacted {
  ok?: boolean;
  compacted?: boolean;
  reason?: string;
  result?: { details?: { delegatedToCreel?: boolean } };
}

/** The key of the first message that the plugin has not been told of. */
const UNTOLD = "untold";
/** The key that is there if the plugin has asked for the model in `assemble`, which has none. */
const NEEDS_MODEL = "needs-model";

export async function info() {
  const plugin = await load(identity());
  const about = (await plugin.engine()).info;
  const tools = plugin.tools().map(({ name, description = "", parameters }) => ({
    name: String(name),
    description: String(description),
    parameters: JSON.stringify(parameters ?? { type: "object" }),
  }));
  if (packed.fetches) host.want("http", "the plugin calls fetch");
  if (packed.readsWorkspace) host.want("folder", "the plugin is given it as its workspace");
  if (packed.callsModel && tools.length > 0) host.want("tool-model", "its tools may ask the model");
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

export async function assemble(turn: Turn): Promise<Plan> {
  const answer = await withEngine(turn.view, (opened) => plan(opened, turn, given(turn.view)));
  if (wasRefused()) store.setJson(NEEDS_MODEL, true);
  return answer;
}

/** Has the plugin assemble again, for what that leaves in its variables and files. */
async function reassemble(opened: Opened, turn: Turn, all: Given[]): Promise<void> {
  try {
    await plan(opened, turn, all);
  } catch (error) {
    // The host has been told of this by `assemble` itself.
    host.log("debug", describe(error));
  }
}

export async function compact(request: CompactRequest): Promise<CompactOutcome> {
  const { turn, trigger, tokens, instructions } = request;
  const answer = (await withEngine(turn.view, async (opened) => {
    const { engine, params } = opened;
    // `compact` is given no messages, so plugins keep those of their last `assemble`.
    await reassemble(opened, turn, given(turn.view));
    return wait(
      engine.compact?.({
        ...params,
        tokenBudget: turn.budget,
        currentTokenCount: tokens,
        force: true,
        compactionTarget: trigger === "manual" ? "threshold" : "budget",
        customInstructions: instructions,
        runtimeContext: {
          ...params.runtimeContext,
          trigger: trigger === "threshold" ? "budget" : trigger,
        },
      }),
    );
  })) as Compacted | undefined;
  if (!answer || answer.result?.details?.delegatedToCreel) return "delegate";
  if (answer.ok === false) throw new Refusal(answer.reason ?? "the plugin could not compact");
  return answer.compacted ? "done" : "nothing-to-do";
}

export async function afterTurn(turn: Turn): Promise<void> {
  const [start, end] = [store.getJson<number>(UNTOLD) ?? 0, history.length()];
  if (start >= end) return;
  await withEngine(turn.view, async (opened) => {
    if (store.get(NEEDS_MODEL)) {
      const all = given(turn.view);
      const reply = all.findLastIndex((it) => it.message.role === "assistant");
      await reassemble(opened, turn, reply < 0 ? all : all.slice(0, reply));
      store.set(NEEDS_MODEL, null);
    }
    await wait(tell(opened, turn, start, end));
    await wait(opened.engine.maintain?.(opened.params));
  });
  store.setJson(UNTOLD, end);
}

/** Tells the plugin of new messages, by the first of OpenClaw's four ways that it has. */
async function tell({ engine, params }: Opened, turn: Turn, start: number, end: number) {
  const fresh = given([{ tag: "keep", val: { start, end } }]).map((it) => it.message);
  if (engine.commitTurn) {
    const advancementKey = `${params.sessionId}:${end}:${fresh.at(-1)?.timestamp}`;
    await engine.commitTurn({ ...params, advancementKey, messages: fresh });
  } else if (engine.afterTurn) {
    // Many plugins do nothing here, so the window is read only for one that looks at it.
    let earlier: Message[] | undefined;
    let all: Message[] | undefined;
    const before = () =>
      (earlier ??= given(turn.view).flatMap(({ seq = -1, message }) =>
        seq < start ? message : [],
      ));
    await engine.afterTurn({
      ...params,
      tokenBudget: turn.budget,
      get messages() {
        return (all ??= before().concat(fresh));
      },
      get prePromptMessageCount() {
        return before().length;
      },
    });
  } else if (engine.ingestBatch) {
    await engine.ingestBatch({ ...params, messages: fresh });
  } else {
    for (const message of fresh) await engine.ingest?.({ ...params, message });
  }
}

export async function onSubagentEnded(childSessionKey: string, reason: string): Promise<void> {
  await withEngine(undefined, ({ engine }) =>
    wait(engine.onSubagentEnded?.({ childSessionKey, reason })),
  );
}

export function callTool(name: string, json: string): Promise<string> {
  return withEngine(undefined, async ({ tools }) => {
    const tool = tools().find((it) => it.name === name);
    if (!tool) throw new Refusal(`there is no tool named ${name}`);
    const result = (await wait(tool.execute(`call${now()}`, JSON.parse(json)))) as Message | string;
    const isContent = typeof result === "object" && result?.content !== undefined;
    if (!isContent) return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
    if (result.isError) throw new Refusal(textOf(readingOf(result)));
    return textOf(readingOf(result));
  });
}
