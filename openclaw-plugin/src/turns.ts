// Tells which chat a skill review is about.
//
// OpenClaw gives a review the history of a chat under a new session key, and does not name the
// chat. So the plugin remembers recent turns, by the times of their request and their first reply.

import type { Message } from "./host.ts";
import type { Target } from "./transcript.ts";

const REMEMBERED = 4096;

export class RecentTurns {
  /** Null where two chats had a turn at the very same times. */
  readonly #chats = new Map<string, Partial<Target> | null>();

  remember(chat: Partial<Target>, messages: Message[]): void {
    for (const turn of turnsOf(chat.sessionKey, messages)) {
      const isShared = this.#chats.has(turn) && this.#chats.get(turn)?.sessionId !== chat.sessionId;
      this.#chats.set(turn, isShared ? null : chat);
      const [oldest = turn] = this.#chats.keys();
      if (this.#chats.size > REMEMBERED) this.#chats.delete(oldest);
    }
  }

  /** The chat, of the review's own agent, that had the last turn of this history. */
  chatOf(reviewKey: string, history: Message[]): Partial<Target> | undefined {
    // An earlier turn could be one that a fork inherited, and would name its parent.
    return this.#chats.get(turnsOf(reviewKey, history).at(-1) ?? "") ?? undefined;
  }
}

function turnsOf(sessionKey = "", messages: Message[]): string[] {
  const agent = sessionKey.split(":")[1];
  const spoken = messages.filter(({ role }) => role === "user" || role === "assistant");
  return spoken.flatMap((request, at) => {
    const reply = spoken[at + 1];
    const isTurn = request.role === "user" && reply?.role === "assistant";
    return isTurn ? [`${agent} ${request.timestamp} ${reply.timestamp}`] : [];
  });
}
