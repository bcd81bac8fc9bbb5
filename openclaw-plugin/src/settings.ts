// What the sidecar may know of OpenClaw's configuration and environment: named fields only,
// because both hold the user's keys. It gets only those keys that `httpKeys` gives to an engine.

import { createHash } from "node:crypto";

import type { Api, HostConfig } from "./host.ts";

const ENVIRONMENT = ["HOME", "TMPDIR", "XDG_DATA_HOME", "CREEL_HOME", "CREEL_CACHE"];
/** Node fires a longer one at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

type Timed = { timeoutSeconds?: number };
type Key = string | { source?: string; provider?: string; id?: string };
type Engines = Record<string, { httpKeys?: Record<string, { apiKey?: Key }> }>;

/** The part of the configuration that creel reads, in OpenClaw's own shape. */
export function forwardedConfig(config: HostConfig): unknown {
  const { enabled, keepRecentTokens, identifierPolicy, timeoutSeconds, model } =
    config.agents?.defaults?.compaction ?? {};
  const known = Object.entries(config.agents?.defaults?.models ?? {});
  const models = Object.fromEntries(known.map(([name, { alias }]) => [name, { alias }]));
  const entry = config.plugins?.entries?.creel;
  const compaction = {
    enabled,
    keepRecentTokens,
    identifierPolicy,
    timeoutSeconds,
    // Without this right OpenClaw refuses the call; the agent's own model is the safe stand-in.
    model: entry?.llm?.allowModelOverride ? model : undefined,
    // OpenClaw flushes memory itself.
    memoryFlush: { enabled: false },
  };
  return {
    agents: { defaults: { compaction, models } },
    plugins: { slots: { contextEngine: "creel" }, entries: { creel: { config: entry?.config } } },
    secrets: { providers: keySources(config).providers },
  };
}

/** The variables and the secret providers that the entries of `httpKeys` refer to. */
function keySources(config: HostConfig): {
  variables: string[];
  providers: Record<string, unknown>;
} {
  const engines = (config.plugins?.entries?.creel?.config?.engines ?? {}) as Engines;
  const [variables, providers] = [[] as string[], {} as Record<string, unknown>];
  for (const entry of Object.values(engines).flatMap((it) => Object.values(it.httpKeys ?? {}))) {
    // OpenClaw has already put in the value of a `${NAME}`.
    const key = entry?.apiKey ?? {};
    if (typeof key === "string") variables.push(key.replace(/^\$/, ""));
    else if (key.source === "env") variables.push(key.id ?? "");
    else if (key.source) {
      const name = key.provider ?? "default";
      const provider = (providers[name] = config.secrets?.providers?.[name]);
      variables.push(...((provider as { passEnv?: string[] } | undefined)?.passEnv ?? []));
    }
  }
  return { variables, providers };
}

/** The variables that say where creel keeps its data, and those that hold an engine's keys. */
export function forwardedEnvironment(config: HostConfig): Record<string, string> {
  const names = [...ENVIRONMENT, ...keySources(config).variables];
  const named = names.map((name) => [name, process.env[name]]);
  return Object.fromEntries(named.filter(([, value]) => value !== undefined));
}

/** Tells this OpenClaw profile from others that share creel's store. */
export function profileId(api: Api): string {
  return createHash("sha256").update(api.runtime.state.resolveStateDir()).digest("hex").slice(0, 8);
}

/** How long a call may take: one that compacts may wait this long for a model, and then some. */
export function deadlineMs(config: HostConfig): number {
  const own = config.plugins?.entries?.creel?.config?.compaction as Timed | undefined;
  const seconds = own?.timeoutSeconds ?? config.agents?.defaults?.compaction?.timeoutSeconds ?? 180;
  return Math.min((seconds + 60) * 1000, LONGEST_TIMER_MS);
}

/** Whether the operator wants creel to leave this session alone. */
export function isIgnored(config: HostConfig, sessionKey = ""): boolean {
  const patterns = (config.plugins?.entries?.creel?.config?.ignoreSessions ?? []) as string[];
  return patterns.some((pattern) => {
    const literal = pattern.replaceAll(/[$()+.[\\\]^{|}]/g, "\\$&");
    const source = literal.replaceAll("?", ".").replaceAll(/\*+/g, ".*");
    return new RegExp(`^${source}$`, "su").test(sessionKey);
  });
}

/** Whether the session's channel caps how many turns the model may see. */
export function hasHistoryLimit(config: HostConfig, sessionKey: string): boolean {
  const [, , channel = "", ...peer] = sessionKey.split(":");
  const direct = peer.slice(0, 2).some((part) => part === "direct" || part === "dm");
  const limits = (section: unknown, name: string): boolean =>
    Object.entries(section && typeof section === "object" ? section : {}).some(([key, value]) => {
      if (key === name) return Number(value) > 0;
      return key === "dms" ? direct && limits(value, "historyLimit") : limits(value, name);
    });
  return limits(config.channels?.[channel], direct ? "dmHistoryLimit" : "historyLimit");
}
