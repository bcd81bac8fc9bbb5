// The context engine that OpenClaw sees. It lives for one turn or one operation.
//
// No method throws for creel's sake: OpenClaw would quarantine the engine or hold up later turns.
// The transcript is the source of truth, so whatever a failed call missed, the next one reads.

import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";

import { isHiddenRun, isSkillReview } from "./chats.ts";
import { expand, pack, withoutCheckpoints } from "./context.ts";
import type {
  Api,
  AssembleParams,
  AssembleResult,
  CompactParams,
  CompactResult,
  Engine,
  HostConfig,
  Llm,
} from "./host.ts";
import { TOOL } from "./protocol.ts";
import { callSession, StillCopying } from "./session.ts";
import { hasHistoryLimit, isIgnored } from "./settings.ts";
import { Sidecars } from "./sidecars.ts";
import { newestTurns } from "./tail.ts";
import type { Target } from "./transcript.ts";

interface SessionParams {
  sessionId: string;
  sessionKey?: string;
  sessionTarget?: { agentId?: string };
  runtimeContext?: { llm?: Llm; provider?: unknown };
}

export async function createEngine(api: Api, config: HostConfig): Promise<Engine> {
  const sidecars = Sidecars.shared(api, config);
  const hiddenRuns = new Set<string>();
  let agentId: string | undefined;
  let planned = false;
  /** The chat that this run reviews. A retry cannot tell, as its last turn is the review's own. */
  let reviewed: Partial<Target> | undefined;
  /** How much of the budget a request without a plan may take. It shrinks with each overflow. */
  let tailShare = 1;

  async function attempt<T>(otherwise: string, work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      api.logger.warn(`creel: ${otherwise}: ${String(error)}`);
      return undefined;
    }
  }

  /**
   * Names a call's transcript. It also remembers the agent and its model, which `assemble` is not
   * told.
   */
  function locate({ sessionId, sessionKey, ...rest }: SessionParams): Partial<Target> {
    agentId = rest.sessionTarget?.agentId ?? agentId;
    const { llm, provider } = rest.runtimeContext ?? {};
    if (llm && sessionKey) {
      const cache = sidecars.of(sessionKey).cache(sessionKey);
      cache.llm = llm;
      if (typeof provider === "string") cache.provider = provider;
    }
    if (sessionKey && isHiddenRun(sessionKey)) hiddenRuns.add(sessionKey);
    return { sessionId, sessionKey, agentId };
  }

  async function plan(params: AssembleParams): Promise<AssembleResult> {
    const { messages, sessionKey = "" } = params;
    const cache = sidecars.of(sessionKey).cache(sessionKey);
    const known = cache.rendered;
    const provider = params.runtimeSettings?.model.provider ?? undefined;
    cache.provider = provider;
    warnIfToolIsHidden(params);
    // A review gets what its chat would get next. OpenClaw would send it the whole transcript.
    const [own, isReview] = [locate(params), isSkillReview(sessionKey)];
    const chat = isReview ? (reviewed ??= sidecars.turns.chatOf(sessionKey, messages)) : own;
    if (!chat) return tail(params);
    if (isIgnored(config, chat.sessionKey)) return { messages, estimatedTokens: 0 };
    const context = await callSession(sidecars, chat, "openclaw.assemble", {
      history: pack(messages),
      budget: whole(params.tokenBudget),
      reserve: whole(params.runtimeSettings?.limits.maxOutputTokens),
      prompt: params.prompt,
      model: provider && params.model ? `${provider}/${params.model}` : params.model,
      tools: params.availableTools && [...params.availableTools],
      limited: hasHistoryLimit(config, chat.sessionKey ?? ""),
      preview: isReview,
      have: [...known.keys()],
    });
    if (!context) throw new Error("the transcript does not show the messages that OpenClaw holds");
    const expanded = expand(context.layout, messages, known);
    cache.rendered = expanded.rendered;
    return {
      messages: context.reshaped ? withoutCheckpoints(expanded.messages) : expanded.messages,
      estimatedTokens: context.tokens,
      systemPromptAddition: context.systemPromptAddition ?? undefined,
    };
  }

  function tail({ messages, tokenBudget = Infinity }: AssembleParams): AssembleResult {
    return { messages: newestTurns(messages, tokenBudget * tailShare), estimatedTokens: 0 };
  }

  function warnIfToolIsHidden({ availableTools, sessionKey = "" }: AssembleParams): void {
    const cache = sidecars.of(sessionKey).cache(sessionKey);
    const isNeeded = Boolean(sidecars.stored.engine?.tools.length) && !isHiddenRun(sessionKey);
    // A run without any tools is one of OpenClaw's own chores.
    if (!isNeeded || !availableTools?.size || availableTools.has(TOOL) || cache.hasWarned) return;
    cache.hasWarned = true;
    api.logger.warn(
      `creel: the tool policy hides ${TOOL} from ${sessionKey}, so the agent cannot get back ` +
        "what leaves its context. Run `openclaw creel doctor` to see what to change.",
    );
  }

  async function compact(params: CompactParams): Promise<CompactResult> {
    if (isIgnored(config, params.sessionKey)) return delegateCompactionToRuntime(params);
    const { abortSignal: signal } = params;
    const trigger = params.runtimeContext?.trigger;
    const request = {
      trigger: typeof trigger === "string" ? trigger : undefined,
      window: whole(params.tokenBudget),
      tokens: whole(params.currentTokenCount),
      instructions: params.customInstructions,
      planned,
    };
    const call = callSession(sidecars, locate(params), "openclaw.compact", request, signal);
    const answer = await attempt("OpenClaw compacts instead", unlessCopying(call, "copying"));
    signal?.throwIfAborted();
    if (answer === "copying") {
      if (trigger !== "overflow") return notCompacted("creel is still reading the history");
      tailShare /= 2;
      return { ok: true, compacted: true, result: { tokensBefore: request.tokens ?? 0 } };
    }
    if (answer?.outcome === "done") {
      const result = { tokensBefore: answer.before, tokensAfter: answer.after };
      return { ok: true, compacted: true, result };
    }
    if (answer?.outcome === "notCompacted") return notCompacted(answer.reason);
    const result = await delegateCompactionToRuntime(params);
    // A retry's reads stop short of the running turn, and so of the new summary.
    await afterTurn(params);
    return result;
  }

  async function afterTurn(params: SessionParams): Promise<void> {
    const call = callSession(sidecars, locate(params), "openclaw.afterTurn", {});
    await attempt("the log will catch up later", unlessCopying(call, null));
  }

  async function spawn(parentKey: string, childKey: string, mode: string): Promise<void> {
    const sidecar = sidecars.of(childKey);
    // A child in the other sidecar needs nothing from its parent: it reads its own transcript.
    if (sidecar !== sidecars.of(parentKey) || sidecar.copying.has(parentKey)) return;
    if (isIgnored(config, parentKey) || isIgnored(config, childKey)) return;
    await sidecar.eraser.beforeUse(parentKey);
    const [session, child] = [sidecar.name(parentKey), sidecar.name(childKey)];
    await sidecar.call("spawn", { session, child, mode });
  }

  async function endSubagent(childKey: string, reason: string): Promise<void> {
    if (isIgnored(config, childKey)) return;
    const sidecar = sidecars.of(childKey);
    const child = sidecar.name(childKey);
    const { parent } = await sidecar.call("status", { session: child });
    if (parent) await sidecar.call("endSubagent", { session: parent, child, reason });
  }

  await attempt("the engine is not running", sidecars.stored.connect());
  const { engine } = sidecars.stored;
  return {
    info: {
      id: "creel",
      name: `creel (${engine?.name ?? "not running"})`,
      version: engine?.version,
      ownsCompaction: engine?.ownsCompaction ?? false,
      // Without both, OpenClaw quietly uses its legacy engine.
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
    },
    compact,
    async bootstrap(params) {
      locate(params);
      return { bootstrapped: true };
    },
    async maintain(params) {
      locate(params);
      return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },
    async ingest() {
      return { ingested: false };
    },
    async assemble(params) {
      // Before each model call OpenClaw hands back our own output, with a budget that leaves no
      // room for the system prompt. Only an attempt's first call has a runtimeContext key.
      const untouched = { messages: params.messages, estimatedTokens: 0 };
      if (!("runtimeContext" in params) || isIgnored(config, params.sessionKey)) return untouched;
      const planning = unlessCopying(plan(params), "copying");
      const context = await attempt("OpenClaw's history is used", planning);
      planned = typeof context === "object";
      return context === "copying" ? tail(params) : (context ?? untouched);
    },
    async commitTurn(params) {
      sidecars.turns.remember(locate(params), params.messages);
      if (!isIgnored(config, params.sessionKey)) await afterTurn(params);
      return { status: "committed" };
    },
    async prepareSubagentSpawn({ parentSessionKey, childSessionKey, contextMode }) {
      const spawned = spawn(parentSessionKey, childSessionKey, contextMode ?? "isolated");
      await attempt("the subagent starts unprepared", spawned);
      return {
        async rollback() {
          await attempt("the subagent's log stays", endSubagent(childSessionKey, "deleted"));
        },
      };
    },
    async onSubagentEnded({ childSessionKey, reason }) {
      await attempt("the subagent's log stays", endSubagent(childSessionKey, reason));
    },
    async dispose() {
      // OpenClaw removes a hidden run's session without telling plugins.
      await Promise.all([...hiddenRuns].map((key) => sidecars.of(key).eraser.erase(key)));
    },
  };
}

/** Gives `otherwise` for a session whose history is still being read. */
async function unlessCopying<T, const U>(call: Promise<T>, otherwise: U): Promise<T | U> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof StillCopying) return otherwise;
    throw error;
  }
}

function notCompacted(reason: string): CompactResult {
  // OpenClaw fails the user's turn unless the reason has these words.
  return { ok: true, compacted: false, reason: `nothing to compact: ${reason}` };
}

function whole(value: unknown): number | undefined {
  return typeof value === "number" && value >= 0 ? Math.floor(value) : undefined;
}
