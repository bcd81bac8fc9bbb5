// Reads OpenClaw's transcript for the sidecar, a page at a time so that the gateway keeps running.

import {
  type Entry,
  readSessionTranscriptRawDelta,
} from "openclaw/plugin-sdk/session-transcript-runtime";

import type { Page } from "./protocol.ts";

/** The query is synchronous, so this bounds how long it holds the gateway's thread. */
const PAGE_BYTES = 256 * 1024;
const RELAYED = "[Inter-session message]";

/** Which transcript. */
export interface Target {
  sessionId: string;
  sessionKey: string;
  agentId?: string;
}

/** Reads one transcript for one call to the sidecar. */
export class Reader {
  readonly #target: Target;
  /** Where the last read ended. It outlasts the call. */
  readonly #last: { cursor?: string };
  #ahead: { cursor: string; page: Promise<Page> } | undefined;

  constructor(target: Target, last: { cursor?: string }) {
    this.#target = target;
    this.#last = last;
  }

  /** Reads the page that the sidecar will most likely ask for, while it parses the call. */
  readAhead(): void {
    const { cursor } = this.#last;
    if (cursor === undefined) return;
    this.#ahead = { cursor, page: readPage(this.#target, cursor) };
    // A failure matters only if the page is asked for.
    this.#ahead.page.catch(() => undefined);
  }

  /** The entries after `cursor`, or from the start. */
  async read(cursor?: string): Promise<Page> {
    const ahead = this.#ahead?.cursor === cursor ? this.#ahead?.page : undefined;
    this.#ahead = undefined;
    const read = await (ahead ?? readPage(this.#target, cursor));
    const hasMoved = typeof read === "object" && read.page.entries.length > 0;
    this.#last.cursor = hasMoved ? read.page.cursor : cursor;
    return read;
  }
}

async function readPage(target: Target, cursor?: string): Promise<Page> {
  const read = (maxBytes: number) => readSessionTranscriptRawDelta({ ...target, cursor, maxBytes });
  try {
    let delta = await read(PAGE_BYTES);
    if (delta.kind === "page" && delta.requiredBytes) delta = await read(delta.requiredBytes);
    if (delta.kind !== "page") return delta.kind === "reset" ? "stale" : "missing";
    const entries = delta.events.map(({ event }) => labelRelayed(event));
    return { page: { entries, cursor: delta.cursor, more: delta.hasMore } };
  } catch (error) {
    // An earlier read went into the running turn, which a retry may not see.
    if (String(error).includes("crossed the current-turn admission fence")) return "fenced";
    throw error;
  }
}

/** OpenClaw labels another session's words as it loads them, so our copy needs the label too. */
function labelRelayed(entry: Entry): Entry {
  const { message } = entry;
  if (message?.provenance?.kind !== "inter_session") return entry;
  const blocks: { type: string; text?: string }[] = Array.isArray(message.content)
    ? message.content
    : [{ type: "text", text: String(message.content) }];
  if (blocks[0]?.text?.startsWith(RELAYED)) return entry;
  const label = {
    type: "text",
    text: `${RELAYED} Relayed by OpenClaw. The user did not say this.`,
  };
  return { ...entry, message: { ...message, content: [label, ...blocks] } };
}
