// What OpenClaw keeps of a chat, which decides what creel may keep of it.

import { listAgentIds } from "openclaw/plugin-sdk/agent-scope-runtime";
import { parseAgentSessionKey } from "openclaw/plugin-sdk/routing";
import { getSessionEntry, resolveStorePath } from "openclaw/plugin-sdk/session-store-runtime";

import type { HostConfig } from "./host.ts";

/** Whether OpenClaw runs this session for itself, as it does a skill review or a memory flush. */
export function isHiddenRun(sessionKey: string): boolean {
  return /^agent:[^:]+:internal-session-effects:/i.test(sessionKey);
}

/** Whether OpenClaw drops this session when its run ends, or never writes it to disk. */
export function isTemporary(sessionKey: string): boolean {
  return isHiddenRun(sessionKey) || /^agent:[^:]+:[^:]+:incognito-[^:]+$/i.test(sessionKey);
}

/**
 * Whether the chat that creel last copied at `copiedMs` has been deleted since. A key can be used
 * again after a deletion, so a chat that was created after the copy is another chat.
 */
export function isDeleted(config: HostConfig, sessionKey: string, copiedMs: number): boolean {
  const owner = parseAgentSessionKey(sessionKey)?.agentId;
  // A key such as `global` names no agent, and any of them may hold it.
  const agents = owner ? [owner] : listAgentIds(config);
  return agents.every((agentId) => {
    const storePath = resolveStorePath(config.session?.store, { agentId });
    const entry = getSessionEntry({
      agentId,
      sessionKey,
      storePath,
      hydrateSkillPromptRefs: false,
    });
    return !entry || (entry.createdAt ?? 0) > copiedMs;
  });
}
