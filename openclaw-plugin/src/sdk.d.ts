// OpenClaw ships this module without types.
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
