// Calls the sidecar about one OpenClaw session, whose transcript is all that the call can read.
//
// The first call about a session copies its transcript. If that is long, the call is given up and
// the copying goes on in the background, so that no turn waits for it.

import type { CallOptions } from "./connection.ts";
import type { Methods } from "./protocol.ts";
import type { Sidecars } from "./sidecars.ts";
import { Reader, type Target } from "./transcript.ts";

type OpenClawMethod = Extract<keyof Methods, `openclaw.${string}`>;

/** The most that a caller waits for. It is 4 MiB, which takes about half a second to store. */
const AWAITED_PAGES = 16;
const COPYING_MS = 60 * 60_000;

export class StillCopying extends Error {
  constructor() {
    super("creel is still reading this chat's long history. Try again in a minute.");
  }
}

export async function callSession<M extends OpenClawMethod>(
  sidecars: Sidecars,
  { sessionId, sessionKey, agentId }: Partial<Target>,
  method: M,
  params: Omit<Methods[M]["params"], "session">,
  signal?: AbortSignal,
): Promise<Methods[M]["result"]> {
  if (!sessionId || !sessionKey) throw new Error("OpenClaw named no session");
  const sidecar = sidecars.of(sessionKey);
  if (sidecar.copying.has(sessionKey)) throw new StillCopying();
  await sidecar.eraser.beforeUse(sessionKey);
  const [target, session] = [{ sessionId, sessionKey, agentId }, sidecar.name(sessionKey)];

  let pages = 0;
  // Without the gateway's service, the process ends with its one turn and has no background.
  const background = sidecar.service();
  const reader = new Reader(target, sidecar.cache(sessionKey));
  const read: CallOptions["read"] = async ({ cursor, deferrable }) => {
    if (background && deferrable && ++pages > AWAITED_PAGES) throw new StillCopying();
    return reader.read(cursor);
  };
  try {
    const named = { ...params, session } as Methods[M]["params"];
    const answer = (await sidecar.connect()).call(method, named, { signal, read });
    reader.readAhead();
    return await answer;
  } catch (error) {
    if (!background || pages <= AWAITED_PAGES) throw error;
    const { budget } = params as { budget?: number };
    background(() => void copy(sidecars, target, budget));
    throw new StillCopying();
  }
}

/** With a budget, the engine also starts on the summaries that its first plan will need. */
async function copy(sidecars: Sidecars, target: Target, budget?: number): Promise<void> {
  const { sessionKey } = target;
  const sidecar = sidecars.of(sessionKey);
  const reader = new Reader(target, sidecar.cache(sessionKey));
  const read: CallOptions["read"] = ({ cursor }) => reader.read(cursor);
  sidecar.copying.add(sessionKey);
  try {
    const params = { session: sidecar.name(sessionKey), budget };
    await sidecar.call("openclaw.afterTurn", params, { read, deadlineMs: COPYING_MS });
  } catch (error) {
    sidecar.warn(`the history of ${sessionKey} was not read to its end: ${String(error)}`);
  } finally {
    sidecar.copying.delete(sessionKey);
  }
}
