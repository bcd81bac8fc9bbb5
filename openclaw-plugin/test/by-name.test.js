// The plugin in the real OpenClaw, from a running lossless-claw to the way out.
// These scenarios share one gateway and run in order, beside those of from-tarball.test.js.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import manifest from "../package.json" with { type: "json" };
import { allAlong } from "./scenarios/all-along.js";
import { deletion } from "./scenarios/deletion.js";
import { guests } from "./scenarios/guests.js";
import { ignoring } from "./scenarios/ignoring.js";
import { leave } from "./scenarios/leaving.js";
import { recall } from "./scenarios/recall.js";
import { sessions } from "./scenarios/sessions.js";
import { settings } from "./scenarios/settings.js";
import { switching } from "./scenarios/switching.js";
import { Chat } from "./support/chat.js";
import { Registry } from "./support/registry.js";
import { gateway, PACKED, world } from "./support/world.js";

const registry = new Registry(gateway);
const switcher = new Chat(world, "switcher");

before(async () => {
  await registry.start();
  await registry.publish(PACKED, "older");
});

after(() => registry.stop());

describe("switching from lossless-claw", () => switching(world, switcher));

describe("updated by name", () => {
  before(async () => {
    await registry.publish(PACKED, "current");
    await gateway.openclaw("plugins", "update", "creel");
  });

  test("the gateway runs the newest package's binary", async () => {
    const chat = new Chat(world, "first");
    await chat.talk(2, 10);
    assert.match(await chat.command("/creel"), /Engine: lossless .*Last context: [1-9]/s);
    const [sidecar] = await gateway.sidecars();
    const command = await gateway.run("ps", "-o", "args=", "-p", String(sidecar));
    const platformPackage = command.trim().replace("bin/creel serve", "package.json");
    const { name, version } = (await import(platformPackage, { with: { type: "json" } })).default;
    const expected = `openclaw-creel-${process.platform}-${process.arch}`;
    assert.deepEqual([name, version], [expected, manifest.version]);
  });

  test("a command finds a chat by OpenClaw's key alone", async () => {
    assert.match(await gateway.creel("status", "agent:main:first"), /agent:main:first@/);
  });

  test("openclaw creel passes on options, errors and the exit code", async () => {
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

describe("recall", () => recall(world));

describe("deleting", () => deletion(world));

describe("under other settings", () => settings(world));

describe("ignoring", () => ignoring(world));

describe("with other guests", () => guests(world));

describe("all along", () => allAlong(world));

describe("leaving", () => {
  test("each chat keeps its summaries, and the store is erased only on request", async () => {
    await world.useEngine("lossless");
    await switcher.talk(4, 2000);
    await switcher.command("/compact");
    await switcher.say();
    await leave(world, switcher, "kumquat");
  });
});
