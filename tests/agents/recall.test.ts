import assert from "node:assert/strict";
import { test } from "node:test";

import { codex, opencode, pi } from "./clients/agents.ts";
import { KEY, type Connect } from "./clients/client.ts";
import { completions, messages, responses } from "./clients/sdks.ts";
import { CREEL, Home, startProxy } from "./proxy.ts";
import { BUDGET, Story } from "./story.ts";
import { startUpstream, type Upstream } from "./upstream/server.ts";

const CLIENTS: [name: string, route: string, connect: Connect][] = [
  ["Anthropic's SDK", "/v1/messages", messages(false)],
  ["Anthropic's SDK, streaming,", "/v1/messages", messages(true)],
  ["OpenAI's SDK", "/v1/chat/completions", completions(false)],
  ["OpenAI's SDK, streaming,", "/v1/chat/completions", completions(true)],
  ["OpenAI's SDK", "/v1/responses", responses(false)],
  ["OpenAI's SDK, streaming,", "/v1/responses", responses(true)],
  ["pi", "/v1/messages", pi("anthropic/claude-sonnet-5-5")],
  ["pi", "/v1/chat/completions", pi("local/small")],
  ["Codex", "/v1/responses", codex],
];

const options = (upstream: string) => ["--upstream", upstream, "--budget", `${BUDGET}`];

/** Every request, those for summaries too, was sound and came by this route with the client's key. */
function assertAccepted({ requests, refusals }: Upstream, route: string): void {
  assert.deepEqual(refusals, []);
  for (const { path, headers } of requests) {
    assert.equal(path, route);
    assert.equal(headers["x-api-key"] ?? headers.authorization?.replace("Bearer ", ""), KEY);
  }
}

for (const [name, route, connect] of CLIENTS) {
  test(`${name} on ${route} gets back a fact that was compacted away`, async () => {
    using home = new Home();
    const story = new Story();
    using upstream = await startUpstream(story.script);
    await using proxy = await startProxy(home, options(upstream.url));
    await story.play(home, connect(home, proxy.url));
    assertAccepted(upstream, route);
    // Codex tries a WebSocket first.
    const warnings = proxy.log.slice(1).filter((line) => !line.includes("WebSockets"));
    assert.deepEqual(warnings, []);
  });
}

test("opencode does the same under creel run, with a new proxy for each turn", async () => {
  using home = new Home();
  const story = new Story();
  using upstream = await startUpstream(story.script);
  await story.play(home, opencode(home, [CREEL, "run", ...options(upstream.url), "--"]));
  assertAccepted(upstream, "/v1/messages");
});
