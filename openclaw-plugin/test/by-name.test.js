// The plugin in the real OpenClaw, from its install by name to the way out.
// These scenarios share one gateway and run in order, beside those of from-tarball.test.js.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import manifest from "../package.json" with { type: "json" };
import { allAlong } from "./scenarios/all-along.js";
import { deletion } from "./scenarios/deletion.js";
import { guests } from "./scenarios/guests.js";
import { ignoring } from "./scenarios/ignoring.js";
import { leave } from "./scenarios/leaving.js";
import { sessions } from "./scenarios/sessions.js";
import { settings } from "./scenarios/settings.js";
import { Chat } from "./support/chat.js";
import { Registry } from "./support/registry.js";
import { gateway, PACKED, world } from "./support/world.js";

const registry = new Registry(gateway);

before(async () => {
  await registry.start();
  await registry.publish(PACKED, "older");
  await gateway.install("openclaw-creel");
  await registry.publish(PACKED, "current");
  await gateway.openclaw("plugins", "update", "creel");
  await gateway.start();
});

after(() => registry.stop());

describe("installed by name and updated", () => {
  test("the gateway runs the newest package's binary", async () => {
    const chat = new Chat(world, "first");
    await chat.say();
    assert.match(await chat.command("/creel"), /Engine: lossless .*Last context: [1-9]/s);
    const [sidecar] = await gateway.sidecars();
    const command = await gateway.run("ps", "-o", "args=", "-p", String(sidecar));
    const platformPackage = command.trim().replace("bin/creel serve", "package.json");
    const { name, version } = (await import(platformPackage, { with: { type: "json" } })).default;
    const expected = `openclaw-creel-${process.platform}-${process.arch}`;
    assert.deepEqual([name, version], [expected, manifest.version]);
  });

  test("openclaw creel passes on options, output and the exit code", async () => {
    const [{ name }] = JSON.parse(await gateway.openclaw("creel", "sessions", "--json"));
    assert.match(name, /^agent:main:first@/);
    const refused = gateway.openclaw("creel", "export", "absent", "--bogus");
    await assert.rejects(refused, { code: 2, stderr: /--bogus/ });
  });

  test("npm puts creel itself on the PATH, and its doctor finds the plugin", async () => {
    const prefix = gateway.home.path("global");
    await gateway.run("npm", "install", "--global", "--prefix", prefix, "openclaw-creel");
    const report = await gateway.run(`${prefix}/bin/creel`, "doctor");
    assert.ok(report.includes(`plugin: ${manifest.version}`), report);
  });
});

describe("sessions", () => sessions(world));

describe("deleting", () => deletion(world));

describe("under other settings", () => settings(world));

describe("ignoring", () => ignoring(world));

describe("with other guests", () => guests(world));

describe("all along", () => allAlong(world));

describe("leaving", () => {
  test("each chat keeps its summary, and the store is erased only on request", async () => {
    await world.useEngine("lossless");
    const chat = new Chat(world, "leaver");
    await chat.say("The cellar code is medlar.");
    await chat.talk(5, 2000);
    await chat.command("/compact");
    await chat.say();
    await leave(world, chat, "medlar");
  });
});
