/** The part of OpenClaw's plugin SDK that context engines use. */

import { logger } from "./log.ts";

export const definePluginEntry = (entry: unknown) => entry;

export const emptyPluginConfigSchema = () => ({ type: "object", properties: {} });

export const createSubsystemLogger = () => logger;

/** An engine in creel knows of no memory plugin, so there is nothing to say about one. */
export const buildMemorySystemPromptAddition = () => undefined;

/** The bridge finds the `details` in the engine's answer, and has the host compact. */
export const delegateCompactionToRuntime = async () => ({
  ok: true,
  compacted: true,
  result: { tokensBefore: 0, details: { delegatedToCreel: true } },
});
