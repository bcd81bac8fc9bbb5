// OpenClaw ships these modules without types.
declare module "openclaw/plugin-sdk/session-transcript-runtime" {
  export interface Entry {
    message?: { content?: unknown; provenance?: { kind?: string } };
  }

  export type Delta =
    | { kind: "missing" }
    | { kind: "reset" }
    | {
        kind: "page";
        cursor: string;
        events: { event: Entry }[];
        hasMore: boolean;
        requiredBytes?: number;
      };

  export function readSessionTranscriptRawDelta(params: {
    sessionId: string;
    sessionKey: string;
    agentId?: string;
    cursor?: string;
    maxBytes: number;
  }): Promise<Delta>;
}

declare module "openclaw/plugin-sdk/agent-sessions" {
  export interface Transcript {
    appendCompaction(summary: string, firstKeptEntryId: string, tokensBefore: number): string;
  }

  export const SessionManager: {
    openBoundedAsync(
      target: { agentId: string; sessionId: string; sessionKey: string; storePath: string },
      limits: { maxBytes: number; maxEvents: number },
    ): Promise<Transcript>;
  };
}
