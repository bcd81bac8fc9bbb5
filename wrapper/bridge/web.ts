/** The globals that libraries look for as they load, and so that come before all else. */

import { now } from "./loop.ts";
import Promise from "core-js-pure/stable/promise/index.js";
import URL from "core-js-pure/stable/url/index.js";
import URLSearchParams from "core-js-pure/stable/url-search-params/index.js";
import { Buffer } from "unenv/node/internal/buffer/buffer";
import { AbortController, AbortSignal } from "./abort.ts";
import { structuredClone } from "./clone.ts";
import { random } from "./random.ts";
import { TextDecoder, TextEncoder } from "./text.ts";

// The sandbox's clock stands at 1970, so a date with no arguments takes the loop's.
const PresentDate = new Proxy(Date, {
  construct: (target, values, made) =>
    Reflect.construct(target, values.length > 0 ? values : [now()], made),
});
Date.now = now;
Math.random = random;

Object.assign(globalThis, {
  AbortController,
  AbortSignal,
  Buffer,
  Date: PresentDate,
  Promise,
  structuredClone,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
});
