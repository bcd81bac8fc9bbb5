/**
 * A context engine that cuts old tool output short, and lets the agent read it again.
 *
 * Each hook runs in a fresh instance, so `save` whatever must last. Hooks may be `async`. Those
 * left out here have defaults: `compact`, for one, hands over to the built-in compactor.
 */

import * as history from "creel:engine/history@0.1.1";
import { clip, defineEngine, edit, HookError, load, plan, save } from "./creel";

/** What an old tool result is cut to. */
const CLIP_TOKENS = 200;
/** The most that the tool returns. */
const READ_CHARS = 20_000;
/** The state key for the first message that is still shown whole. */
const BOUNDARY = "boundary";

export const engine = defineEngine({
  info: () => ({
    id: "my-guest",
    name: "my-guest",
    version: "0.1.0",
    ownsCompaction: false,
    lossless: false,
    tools: [
      {
        name: "read_message",
        description: `Returns a message that was cut short, up to ${READ_CHARS} characters.`,
        parameters: JSON.stringify({
          type: "object",
          properties: { seq: { type: "integer", description: "From the marker." } },
          required: ["seq"],
        }),
      },
    ],
    // The operator is asked for these when they install the engine.
    grants: ["tools"],
  }),

  // A plan names messages by number. The host checks it and renders it.
  assemble(turn) {
    const old = { start: 0, end: load(BOUNDARY, 0) };
    // The view is the runtime's own plan: its last summary, then the messages since.
    return plan(edit(turn.view, old, (range) => [clip(range, CLIP_TOKENS)]));
  },

  // Moves the boundary seldom and far, because each move spoils the provider's prompt cache.
  afterTurn(turn) {
    const request = header(Math.max(history.length() - 1, 0))?.request;
    if (request === undefined) return;
    const position = (seq: number) => Number(header(seq)?.tokensBefore ?? 0);
    if (position(request) > position(load(BOUNDARY, 0)) + turn.budget / 2) {
      save(BOUNDARY, request);
    }
  },

  // The model sees a HookError as a failed result, and can try again.
  callTool(name, json) {
    if (name !== "read_message") throw new HookError(`there is no tool named ${name}`);
    const seq = parseSeq(json);
    const passages = history.passages({ start: seq, end: seq + 1 }, undefined);
    const texts = passages.map((passage) => passage.text);
    return texts.join("\n").slice(0, READ_CHARS);
  },
});

function header(seq: number): history.Header | undefined {
  return history.headers({ start: seq, end: seq + 1 })[0];
}

function parseSeq(json: string): number {
  let seq: unknown;
  try {
    seq = JSON.parse(json).seq;
  } catch {
    throw new HookError("the arguments must be a JSON object");
  }
  if (typeof seq !== "number" || !Number.isInteger(seq) || seq < 0 || seq >= history.length()) {
    throw new HookError("seq must be the number of a message");
  }
  return seq;
}
