// Calls the sidecar about one OpenClaw session, whose transcript is all that the call can read.

import type { Methods } from "./protocol.ts";
import type { Sidecars } from "./sidecars.ts";
import { readPage, type Target } from "./transcript.ts";

type OpenClawMethod = Extract<keyof Methods, `openclaw.${string}`>;

export async function callSession<M extends OpenClawMethod>(
  sidecars: Sidecars,
  { sessionId, sessionKey, agentId }: Partial<Target>,
  method: M,
  params: Omit<Methods[M]["params"], "session">,
  signal?: AbortSignal,
): Promise<Methods[M]["result"]> {
  if (!sessionId || !sessionKey) throw new Error("OpenClaw named no session");
  const sidecar = sidecars.of(sessionKey);
  await sidecar.eraser.beforeUse(sessionKey);
  const read = (cursor?: string) => readPage({ sessionId, sessionKey, agentId }, cursor);
  const named = { ...params, session: sidecar.name(sessionKey) } as Methods[M]["params"];
  return sidecar.call(method, named, { signal, read });
}
