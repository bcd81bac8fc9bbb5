// The gateway and the model that the tests of one file share.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach } from "node:test";

import { Chat } from "./chat.js";
import { Gateway } from "./gateway.js";
import { Model } from "./model.js";

const SCRIPTED = join(import.meta.dirname, "../../../tests/guests/prebuilt/scripted_engine.wasm");
const ROUTINE = /^.*(res ✓|tool-search|overflow-precheck|timing|stages|model-fallback).*\n/gm;

/** What test.sh was given, and what it packed. The gateway's home clears the environment. */
export const { PACKED, LOSSLESS_CLAW } = process.env;
export const model = new Model();
export const gateway = new Gateway();
export const world = { gateway, model, useEngine, useScriptedEngine };
let shown = 0;

await model.start();
await gateway.create(model.url);

/** Changes the settings under the running gateway, as a user would. */
async function useEngine(engine, options, reports = `Engine: ${engine} `) {
  await gateway.reconfigure((config) => {
    config.plugins.entries.creel.config = { engine, ...options };
  });
  const probe = new Chat(world, "probe");
  await gateway.until(`${engine} is in use`, async () => {
    const report = await probe.command("/creel").catch(() => "");
    return report.includes(reports);
  });
}

/** Installs a guest that does what tests/guests/mod.rs says of its script, and selects it. */
async function useScriptedEngine(name, script, options) {
  const component = readFileSync(SCRIPTED);
  component.write(script, component.indexOf("@script:") + "@script:".length);
  const file = gateway.home.path(`${name}.wasm`);
  writeFileSync(file, component);
  await gateway.creel("add", file, "--name", name, "--yes", "--skip-conformance");
  await useEngine(name, options);
}

after(async () => {
  await gateway.stop();
  model.stop();
});

afterEach((t) => {
  const printed = gateway.log.slice(shown);
  shown = gateway.log.length;
  if (!t.passed) t.diagnostic(printed.replace(ROUTINE, ""));
});
