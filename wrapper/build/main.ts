/**
 * Usage: node main.ts PLUGIN SCRATCH WIT [SETTINGS]
 *
 * Leaves engine.wasm and needs.json in the empty folder SCRATCH. WIT is creel's `wit` folder, and
 * SETTINGS is a JSON object that goes over the plugin's defaults.
 */

import * as fs from "node:fs";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { componentize } from "@bytecodealliance/componentize-js";
import { _addPreopen as addPreopen } from "@bytecodealliance/preview2-shim/filesystem";
import type { Packed } from "../bridge/plugin.ts";
import { assets, bundleBridge, bundlePlugin, FOLDER } from "./bundle.ts";
import { findNeeds } from "./needs.ts";
import { rewritten } from "./rewrite.ts";
import { obtain } from "./source.ts";
import { writeWorld } from "./world.ts";

const FETCH = /(?<![\w.])(?<!async |function )(?:globalThis\.)?fetch\(|\?\? fetch\b|= fetch\b/;

async function wrap(plugin: string, scratch: string, contract: string, settings: object) {
  const source = await obtain(plugin, scratch);
  const bundle = await bundlePlugin(source, scratch);
  const code = rewritten(bundle.code);
  const packed: Packed = {
    id: source.id,
    name: source.name,
    version: source.version,
    defaults: { ...source.defaults, ...settings },
    folder: FOLDER,
    places: bundle.places.join("\n"),
    assets: assets(source, code),
    addsToPrompt: code.includes("systemPromptAddition"),
    callsModel: /llm\b/i.test(code) && /\.complete\b/.test(code),
    fetches: FETCH.test(code),
    readsWorkspace: /\.workspaceDir\b/.test(code),
  };
  fs.writeFileSync(join(scratch, "engine.wasm"), await component(packed, code, scratch, contract));
  fs.writeFileSync(
    join(scratch, "needs.json"),
    JSON.stringify(await findNeeds({ ...bundle, code })),
  );
}

/** Takes a snapshot of the bridge, in a WebAssembly instance that compiles the plugin's code. */
async function component(packed: Packed, code: string, scratch: string, contract: string) {
  // This parses the code and does not run it. It throws unless the code is the whole body of a
  // function, so none of it can get out of the one below, and run as the snapshot is taken.
  compileFunction(code);
  const module = `export default function (module, exports, require, __dirname) {${code}\n}`;

  const folder = join(scratch, "component");
  const [sourcePath, witPath] = [join(folder, "bridge.js"), join(folder, "wit")];
  writeWorld(contract, witPath);
  fs.writeFileSync(join(folder, "plugin.js"), module);
  fs.writeFileSync(sourcePath, rewritten(await bundleBridge(packed)));
  // The tools are WebAssembly too. One reads a preopened folder, and one the working folder.
  addPreopen(folder, folder);
  process.chdir(folder);
  return (await componentize({ sourcePath, witPath, disableFeatures: ["fetch-event"] })).component;
}

const [plugin = "", scratch = "", contract = "", settings = "{}"] = process.argv.slice(2);
try {
  await wrap(plugin, fs.realpathSync(scratch), contract, JSON.parse(settings));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
