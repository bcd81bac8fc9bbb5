/** OpenClaw's `llm`, over the operator's compaction model. */

import * as model from "creel:engine/model@0.1.1";
import type { Message } from "./messages.ts";
import { readingOf, textOf } from "./reading.ts";

interface Request {
  messages: Message[];
  systemPrompt?: string;
  maxTokens?: number;
}

let refusals = 0;

/** Whether the plugin has asked for the model in this hook, and had no answer. */
export const wasRefused = () => refusals > 0;

export const llm = {
  /** The host takes one user message, so a longer exchange is written out with its speakers. */
  async complete({ messages, systemPrompt, maxTokens = 4096 }: Request) {
    const all = messages.map(readingOf);
    const instructions = all.filter((it) => it.role === "system").map(textOf);
    const said = all.filter((it) => it.role !== "system");
    const lines = said.map((it) => (said.length > 1 ? `${it.role}: ` : "") + textOf(it));
    const system = [systemPrompt, ...instructions].filter(Boolean).join("\n\n");
    try {
      const text = model.complete({
        system: system || undefined,
        prompt: lines.join("\n\n"),
        maxTokens: Math.min(Math.max(Math.floor(maxTokens) || 1, 1), 2 ** 31),
      });
      return { text, provider: "creel", model: "creel", stopReason: "stop", usage: {} };
    } catch (cause) {
      refusals++;
      // The host knows a model's failure by its words, and does not blame the engine for it.
      const words = (cause as { payload?: { val: string } }).payload?.val ?? String(cause);
      throw Object.assign(new Error(words, { cause }), { code: "MODEL" });
    }
  },
};
