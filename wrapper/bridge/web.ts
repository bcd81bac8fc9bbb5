/** The runtime's globals, changed to go by the bridge's clock, timers and random numbers. */

import * as host from "creel:engine/host@0.1.1";
// oxlint-disable-next-line import/no-unassigned-import -- It defines String.prototype.normalize.
import "unorm";
import { now, scheduling, track, useRealTime } from "./loop.ts";
import { random } from "./random.ts";

const runtimeFetch = globalThis.fetch;

/** The host would refuse the request too, but the runtime would not pass on why. */
async function fetch(resource: string | URL | Request, options?: RequestInit): Promise<Response> {
  const { origin } = new URL(resource instanceof Request ? resource.url : resource);
  if (!host.origins().includes(origin)) {
    throw new TypeError(`fetch failed: ${origin} is not among the origins of the http power`);
  }
  const signal = options?.signal ?? (resource instanceof Request ? resource.signal : undefined);
  signal?.throwIfAborted();
  useRealTime();
  // The runtime goes on waiting for the answer after an abort.
  const answer = new Promise<Response>((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason));
    runtimeFetch(resource, options).then(resolve, reject);
  });
  return track(answer);
}

// The runtime also reads bodies in its own time.
for (const { prototype } of [Request, Response, Blob, ReadableStreamDefaultReader]) {
  const methods = prototype as unknown as Record<string, () => Promise<unknown>>;
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "read", "text"]) {
    const read = methods[name];
    if (!read) continue;
    methods[name] = function () {
      return track(read.call(this));
    };
  }
}

AbortSignal.timeout = (delay) => {
  const controller = new AbortController();
  const reason = new DOMException("The operation timed out.", "TimeoutError");
  scheduling.setTimeout(() => controller.abort(reason), delay).unref();
  return controller.signal;
};

// The sandbox's clock stands at 1970, so a date with no arguments takes the loop's.
const PresentDate = new Proxy(Date, {
  construct: (target, values, made) =>
    Reflect.construct(target, values.length > 0 ? values : [now()], made),
});
Date.now = now;
Math.random = random;

Object.assign(globalThis, scheduling, { Date: PresentDate, fetch });
