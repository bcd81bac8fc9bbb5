/** Has the plugin assemble, as OpenClaw would before a model call, and makes a plan of it. */

import type { Turn } from "creel:engine/engine@0.1.1";
import * as host from "creel:engine/host@0.1.1";
import * as situation from "creel:engine/situation@0.1.1";
import type { Plan } from "creel:engine/types@0.1.1";
import { warnOnce } from "./log.ts";
import { now, wait } from "./loop.ts";
import { type Given, lastRequest, type Message, requestText } from "./messages.ts";
import { Planner } from "./plan.ts";
import { type Engine, Refusal } from "./plugin.ts";
import { repeatably } from "./random.ts";
import { readingOf, textOf } from "./reading.ts";
import type { Opened } from "./session.ts";

interface Assembled {
  messages: Message[];
  systemPromptAddition?: string;
}

export async function plan({ engine, params }: Opened, turn: Turn, all: Given[]): Promise<Plan> {
  const granted = host.granted();
  const running = turn.prompt === undefined ? lastRequest() : undefined;
  const planner = new Planner(all, { running, mayReplaceText: granted.includes("replace-text") });
  const common = { ...params, tokenBudget: turn.budget, model: situation.model() };
  const first = {
    ...common,
    messages: all.map((it) => it.message),
    availableTools: new Set(situation.tools()),
    prompt: turn.prompt ?? (running === undefined ? undefined : requestText(running)),
  };

  // OpenClaw calls an engine that owns compaction a second time, with the user's message and
  // without `prompt`. That doubles the cost, so it is done only for a plugin that tells the two
  // calls apart, by asking which fields are there.
  let tellsApart = false;
  const noting =
    <T>(look: (target: object, key: PropertyKey) => T) =>
    (target: object, key: PropertyKey) => {
      tellsApart ||= key === "prompt" || key === "availableTools";
      return look(target, key);
    };
  const traps = {
    has: noting(Reflect.has),
    getOwnPropertyDescriptor: noting(Reflect.getOwnPropertyDescriptor),
  };
  let { messages, systemPromptAddition } = await ask(engine, new Proxy(first, traps));
  if (tellsApart && engine.info?.ownsCompaction) {
    messages = await askAgain(engine, common, planner.withRunningTurn(messages), turn.prompt);
  }

  const steps = planner.steps(messages);
  if (systemPromptAddition && !granted.includes("system-prompt")) {
    planner.unsaid.add("added to the system prompt without that grant; it is left out");
    systemPromptAddition = undefined;
  }
  for (const what of planner.unsaid) warnOnce(`the plugin ${what}`);
  const addition = systemPromptAddition ? String(systemPromptAddition) : undefined;
  return { steps, systemPromptAddition: addition, wantsCompaction: false };
}

/** The random numbers are always the same, so that a random marker does not break the cache. */
async function ask(engine: Engine, request: object): Promise<Assembled> {
  const answer = (await repeatably(() => wait(engine.assemble?.(request)))) as Assembled;
  if (!Array.isArray(answer?.messages)) throw new Refusal("the plugin returned no messages");
  return answer;
}

/** A prompt is not in the log yet, so the answer keeps only what the plugin put before it. */
async function askAgain(engine: Engine, common: object, messages: Message[], prompt?: string) {
  const pending = prompt ? [{ role: "user", content: prompt, timestamp: now() }] : [];
  const answer = await ask(engine, { ...common, messages: [...messages, ...pending] });
  const last = answer.messages.at(-1);
  const text = last?.role === "user" ? textOf(readingOf(last)) : "";
  if (!prompt || !text.endsWith(prompt)) return answer.messages;
  const before = { role: "custom", content: text.slice(0, -prompt.length).trim() };
  return [...answer.messages.slice(0, -1), before];
}
