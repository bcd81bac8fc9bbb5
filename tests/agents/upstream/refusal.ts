// The requests that a real provider would turn down for their shape.

import type { Part } from "./api.ts";

const MOST_CACHE_MARKS = 4;

/** Why a request would be refused, if it would be. */
export function refusal(history: Part[], raw: string): string | undefined {
  const marks = raw.match(/[{,]"cache_control":/g)?.length ?? 0;
  if (marks > MOST_CACHE_MARKS) return `there are ${marks} cache marks`;

  const [made, open] = [new Set<string>(), new Set<string>()];
  for (const part of history) {
    if (part.kind === "call") {
      if (made.has(part.id)) return `the id ${part.id} is used twice`;
      made.add(part.id);
      open.add(part.id);
    } else if (part.kind === "result") {
      if (!open.delete(part.id)) return `the result ${part.id} has no call`;
    } else if (part.kind === "user" && open.size > 0) {
      break;
    }
  }
  return open.size > 0 ? `the calls ${[...open]} are not followed by their results` : undefined;
}
