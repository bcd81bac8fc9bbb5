// What must have held through all the scenarios before these.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SECRET } from "../support/gateway.js";

export function allAlong({ gateway, model }) {
  test("creel let a turn through unplanned only while its sidecar was down", () => {
    const lines = gateway.log.match(/.*OpenClaw('s history is used| compacts instead).*/g) ?? [];
    const isExpected = /called "absent"|EPIPE|creel ended|yielded|abort/i;
    assert.deepEqual(
      lines.filter((line) => !isExpected.test(line)),
      [],
    );
  });

  test("OpenClaw never fell back to its own engine, nor refused creel a model", () => {
    assert.equal(gateway.log.match(/.*failed-summary.*/g), null);
    assert.equal(
      gateway.log.match(/.*context.engine.*(degrad|quarantin|assemble failed|legacy).*/gi),
      null,
    );
  });

  test("the secret in OpenClaw's settings reached neither a guest nor the store", async () => {
    assert.ok(!gateway.creelHolds(SECRET));
    // Messages are stored compressed.
    for (const { name } of JSON.parse(await gateway.creel("sessions", "--json"))) {
      assert.ok(!(await gateway.creel("export", name)).includes(SECRET), name);
    }
    const [sidecar] = await gateway.sidecars();
    const environment = await gateway.run("ps", "eww", "-p", String(sidecar));
    assert.match(environment, /CREEL_HOME=/);
    assert.ok(!environment.includes(SECRET));
    assert.ok(!JSON.stringify([model.requests, model.summaries]).includes(SECRET));
  });
}
