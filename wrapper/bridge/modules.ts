/** A plugin's `require`, and the globals that Node would give it. */

import assert from "unenv/node/assert";
import events from "events/events.js";
import path from "unenv/node/path";
import querystring from "unenv/node/querystring";
import url from "unenv/node/url";
import util from "unenv/node/util";
import { logger } from "./log.ts";
import { scheduling } from "./loop.ts";
import { Buffer } from "./node/buffer.ts";
import * as crypto from "./node/crypto.ts";
import * as fs from "./node/fs.ts";
import * as fsPromises from "./node/fs-promises.ts";
import * as module from "./node/module.ts";
import * as os from "./node/os.ts";
import * as process from "./node/process.ts";
import * as timersPromises from "./node/timers-promises.ts";
import { canonical, type Offered } from "./offered.ts";
import * as sdk from "./sdk.ts";

const MODULES: Record<Offered, object> = {
  assert,
  buffer: { Buffer, atob, btoa },
  crypto: partial("crypto", crypto),
  events,
  fs: partial("fs", fs),
  "fs/promises": partial("fs/promises", fsPromises),
  module: partial("module", module),
  openclaw: partial("openclaw", sdk),
  os: partial("os", os),
  path,
  "path/posix": path,
  perf_hooks: { performance },
  process: { ...process },
  querystring,
  timers: scheduling,
  "timers/promises": partial("timers/promises", timersPromises),
  url,
  util,
};

/** Every module loads. One that creel lacks throws when it is used, which many plugins survive. */
export function require(name: string): object {
  const known = canonical(name);
  return Object.hasOwn(MODULES, known) ? MODULES[known as Offered] : partial(name, {});
}

/** The missing names are on the prototype, because a bundle copies a module's own and keeps that. */
function partial(name: string, members: object): object {
  const missing = (_target: object, key: string | symbol) =>
    typeof key === "symbol" || key === "then" || key === "__esModule"
      ? undefined
      : refusing(`${key} from ${name}`);
  return Object.setPrototypeOf({ ...members }, new Proxy({}, { get: missing }));
}

/** It is not an arrow function, so that `extends` and `instanceof` take it. */
function refusing(what: string): () => never {
  return function () {
    const error = new Error(`creel does not give an engine ${what}`);
    throw Object.assign(error, { code: "ERR_ACCESS_DENIED" });
  };
}

Object.defineProperty(globalThis, "crypto", { value: crypto.webcrypto });
Object.assign(globalThis, {
  Buffer,
  console: { ...logger, info: logger.debug },
  global: globalThis,
  process: MODULES.process,
  require,
});
