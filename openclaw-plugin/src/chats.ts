// What OpenClaw keeps of a chat, which decides what creel may keep of it.

import { listAgentIds } from "openclaw/plugin-sdk/agent-scope-runtime";
import { parseAgentSessionKey } from "openclaw/plugin-sdk/routing";
import { getSessionEntry, resolveStorePath } from "openclaw/plugin-sdk/session-store-runtime";

import type { HostConfig } from "./host.ts";
import type { Target } from "./transcript.ts";

/** Whether OpenClaw runs this session for itself, as it does a skill review or a memory flush. */
export function isHiddenRun(sessionKey: string): boolean {
  return /^agent:[^:]+:internal-session-effects:/i.test(sessionKey);
}

/** Whether this is the run in which OpenClaw looks through a chat for skills to learn. */
export function isSkillReview(sessionKey: string): boolean {
  return isHiddenRun(sessionKey) && sessionKey.includes("skill-workshop-review");
}

/** Whether OpenClaw drops this session when its run ends, or never writes it to disk. */
export function isTemporary(sessionKey: string): boolean {
  return isHiddenRun(sessionKey) || /^agent:[^:]+:[^:]+:incognito-[^:]+$/i.test(sessionKey);
}

/** The session that OpenClaw has under this key, if it has one. */
export function findChat(
  config: HostConfig,
  sessionKey: string,
): { target: Required<Target> & { storePath: string }; createdMs: number } | undefined {
  const owner = parseAgentSessionKey(sessionKey)?.agentId;
  // A key such as `global` names no agent, and any of them may hold it.
  const chats = (owner ? [owner] : listAgentIds(config)).flatMap((agentId) => {
    const storePath = resolveStorePath(config.session?.store, { agentId });
    const place = { agentId, sessionKey, storePath };
    const entry = getSessionEntry({ ...place, hydrateSkillPromptRefs: false });
    if (!entry) return [];
    return [{ target: { ...place, sessionId: entry.sessionId }, createdMs: entry.createdAt ?? 0 }];
  });
  return chats.toSorted((a, b) => a.createdMs - b.createdMs)[0];
}

/**
 * Whether the chat that creel last copied at `copiedMs` has been deleted since. A key can be used
 * again after a deletion, so a chat that was created after the copy is another chat.
 */
export function isDeleted(config: HostConfig, sessionKey: string, copiedMs: number): boolean {
  return (findChat(config, sessionKey)?.createdMs ?? Infinity) > copiedMs;
}
