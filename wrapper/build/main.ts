/**
 * Usage: node main.ts PLUGIN SCRATCH WIT
 *
 * Leaves engine.wasm and needs.json in the empty folder SCRATCH. WIT is creel's `wit` folder.
 */

import * as fs from "node:fs";
import { join } from "node:path";
import { componentize } from "componentize-qjs";
import type { Packed } from "../bridge/plugin.ts";
import { assets, bundleBridge, bundlePlugin, FOLDER } from "./bundle.ts";
import { findNeeds } from "./needs.ts";
import { obtain } from "./source.ts";

async function wrap(plugin: string, scratch: string, witPath: string): Promise<void> {
  const source = await obtain(plugin, scratch);
  const bundle = await bundlePlugin(source, scratch);
  const code = bundle.lines.join("\n");
  const packed: Packed = {
    id: source.id,
    name: source.name,
    version: source.version,
    defaults: source.defaults,
    folder: FOLDER,
    code,
    places: bundle.places.join("\n"),
    assets: assets(source, code),
    addsToPrompt: code.includes("systemPromptAddition"),
    callsModel: /llm\b/i.test(code) && /\.complete\b/.test(code),
  };

  // This takes a snapshot of the bridge, in a WebAssembly instance that is given no folder,
  // variable or socket. The plugin is parsed there, and not evaluated: see bridge/plugin.ts.
  const jsSource = await bundleBridge(packed);
  const { component } = await componentize({
    witPath,
    world: "context-engine",
    jsSource,
    sync: true,
  });
  fs.writeFileSync(join(scratch, "engine.wasm"), component);
  fs.writeFileSync(join(scratch, "needs.json"), JSON.stringify(await findNeeds(bundle)));
}

const [plugin = "", scratch = "", contract = ""] = process.argv.slice(2);
try {
  await wrap(plugin, fs.realpathSync(scratch), contract);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
