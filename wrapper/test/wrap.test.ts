// `creel wrap` on a plugin of our own, and the engine that comes of it under `creel serve`.

import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import { obtain } from "../build/source.ts";
import { creel, folder, listen, MARKER, registry, root, Server, tarball } from "./support.ts";

const PLUGIN = join(import.meta.dirname, "plugin");
const PAGE = `Übersicht 🌊 ${"boats wait for grain until spring ".repeat(40)}`;
const DIGEST = createHash("sha256").update(PAGE).digest("hex").slice(0, 12);
const WORKSPACE = folder("workspace", { "notes.md": PAGE });
/** It answers with whether it knows the key, and what it was sent, and never at `/silent`. */
const SERVICE = await listen(async (request, response) => {
  if (request.url === "/silent") return;
  const caller = request.headers.authorization === "Bearer open-sesame" ? "member" : "stranger";
  const text = `${caller} ${JSON.stringify(await json(request))}`;
  response.writeHead(request.url === "/broken" ? 500 : 200).end(JSON.stringify({ text }));
});
let report = "";

/** The place of a line of the plugin's, as `wrap` names it. */
function place(file: string, text: string): string {
  const lines = fs.readFileSync(join(PLUGIN, file), "utf8").split("\n");
  return `${file}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

async function refusal(...args: string[]): Promise<string> {
  const { code, output } = await creel("wrap", ...args, "--out", "refused.wasm");
  assert.equal(code, 2, output);
  assert.ok(!fs.existsSync(join(root, "refused.wasm")));
  return output;
}

before(async () => {
  // The first use installs the tools, from the usual registry. Plugins then come from our own.
  const outdated = join(root, "home/wrapper/outdated");
  fs.mkdirSync(outdated, { recursive: true, mode: 0o700 });
  assert.match(await refusal("./absent"), /no such folder or file/);
  assert.ok(!fs.existsSync(outdated));
  const shout = folder("shout", {
    "package.json": `{"name": "shout", "version": "1.0.0", "scripts": {"install": "touch $MARKER"}}`,
    "index.js": "exports.shout = (text) => text.toUpperCase();",
  });
  process.env.npm_config_registry = await registry(PLUGIN, shout);
  process.env.npm_config_cache = join(root, "npm");
  const settings = ["--settings", JSON.stringify({ service: SERVICE })];
  const { code, output } = await creel("wrap", "tidy-plugin@1", "--out", "tidy.wasm", ...settings);
  assert.equal(code, 0, output);
  report = output;
});

describe("wrapping", () => {
  test("a folder and a tarball are read as an npm name is, and none of them runs", async () => {
    fs.writeFileSync(join(root, "tidy.tgz"), tarball(PLUGIN));
    for (const [at, plugin] of [PLUGIN, join(root, "tidy.tgz")].entries()) {
      const scratch = folder(`scratch-${at}`, {});
      const { entry, version } = await obtain(plugin, scratch);
      assert.deepEqual([entry, version], [join(scratch, "plugin/src/index.ts"), "1.2.3"]);
      assert.ok(fs.existsSync(join(scratch, "node_modules/shout/index.js")));
    }
    assert.match(report, /^version +1\.2\.3$/m);
    assert.ok(!fs.existsSync(MARKER));
  });

  test("what creel does not give is named with its place", () => {
    assert.deepEqual(report.match(/^\S+: needs .*?(?=: )/gm), [
      `${place("src/index.ts", "node:child_process")}: needs node:child_process`,
      `${place("src/tools.ts", "fs.watch")}: needs fs.watch`,
      `${place("src/index.ts", "api.on(")}: needs the before_tool_call hook`,
    ]);
    assert.match(report, /the plugin calls fetch/);
  });

  test("a file outside the plugin cannot be bundled, by its path or by a link", async () => {
    const secret = join(folder("secrets", { "keys.json": "{}" }), "keys.json");
    const importing = (name: string, path: string) =>
      folder(name, { "package.json": "{}", "index.js": `export { default } from "${path}";` });
    assert.match(await refusal(importing("by-path", secret)), /index.js:1:.*outside the plugin/);
    fs.symlinkSync(secret, join(importing("by-link", "./keys.json"), "keys.json"));
    assert.match(await refusal("by-link"), /Could not resolve ".\/keys.json"/);
  });

  test("what is not a plugin is refused, with the reason", async () => {
    assert.match(await refusal(folder("empty", {})), /not an OpenClaw plugin/);
    assert.match(await refusal("git+http://127.0.0.1:9/plugin.git"), /not an npm name/);
    assert.match(await refusal("unpublished"), /404/);
    assert.match(await refusal(PLUGIN, "--settings", "[]"), /--settings.*expected a map/);
    const index = `\nrequire("node:sqlite").open();`;
    const output = await refusal(folder("database", { "package.json": "{}", "index.js": index }));
    assert.match(
      output,
      /does not start.*does not give an engine open from node:sqlite at index.js:2/s,
    );
  });
});

describe("the wrapped engine", () => {
  const server = new Server();
  const text = (value: string) => [{ type: "text", text: value }];
  const FORMATS = {
    openclaw: [
      { role: "assistant", content: [{ type: "toolCall", id: "a", name: "cat", arguments: {} }] },
      { role: "toolResult", toolCallId: "a", toolName: "cat", content: text(PAGE) },
    ],
    openai: [
      {
        role: "assistant",
        tool_calls: [{ id: "a", type: "function", function: { name: "cat", arguments: "{}" } }],
      },
      { role: "tool", tool_call_id: "a", content: PAGE },
    ],
    anthropic: [
      { role: "assistant", content: [{ type: "tool_use", id: "a", name: "cat", input: {} }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: PAGE }] },
    ],
  };
  const turn = (format: keyof typeof FORMATS = "openclaw") => [
    { role: "user", content: "Read the harbour log." },
    ...FORMATS[format],
    { role: "assistant", content: text("Boats wait.") },
  ];
  const append = (session: string, messages: object[], format = "openclaw") =>
    server.call("append", { session, messages, format });
  const assemble = (session: string, prompt?: string) =>
    server.call("assemble", { session, budget: 8000, prompt });
  const tool = (name: string, value = "", session = "tools") =>
    server.call("callTool", { session, name, arguments: { text: value } });

  before(async () => {
    for (const name of ["tidy", "mighty"]) {
      const added = await creel("add", "tidy.wasm", "--name", name, "--yes", "--skip-conformance");
      assert.equal(added.code, 0, added.output);
    }
    const mighty = {
      powers: { http: [SERVICE], folder: WORKSPACE, clock: true, toolModel: true },
      httpKeys: { [SERVICE]: { apiKey: "open-sesame" } },
    };
    const engines = { tidy: { config: { label: "trimmed" } }, mighty };
    const config = { plugins: { entries: { creel: { config: { engines } } } } };
    await server.call("initialize", { engine: "tidy", config, clientModel: true });
    await append("tools", turn());
    for (const session of ["powers", "recall"]) {
      await server.call("open", { session, engine: "mighty" });
      await append(session, turn());
    }
  });
  after(() => server.stop());

  for (const format of ["openclaw", "openai", "anthropic"] as const) {
    test(`it cuts a result by its settings and keeps the rest, in ${format}'s format`, async () => {
      await append(format, turn(format), format);
      const { messages, findings } = await assemble(format);
      assert.deepEqual(findings, []);
      assert.deepEqual(messages.toSpliced(2, 1), turn(format).toSpliced(2, 1));
      assert.ok(JSON.stringify(messages[2]).includes(`${PAGE.slice(0, 200)} [trimmed ${DIGEST}]`));
    });
  }

  test("it is told of each message once, and its files belong to one session", async () => {
    for (const _ of [1, 2]) {
      await append("told", turn());
      await assemble("told");
      await server.call("afterTurn", { session: "told" });
    }
    const roles = "user,assistant,toolResult,assistant\n";
    assert.equal((await tool("read", "turns", "told")).text, roles.repeat(2));
    assert.equal((await tool("read", DIGEST, "told")).text, PAGE);
    assert.match((await tool("read", "turns")).text, /ENOENT/);
  });

  test("what a tool or `assemble` writes is there for the next hook", async () => {
    await append("writes", turn());
    await assemble("writes");
    await tool("write", "note", "writes");
    assert.equal((await tool("read", DIGEST, "writes")).text, PAGE);
    assert.equal((await tool("read", "note", "writes")).text, "note");
  });

  test("it cuts one result of several, whatever their order, and keeps the others", async () => {
    const call = (id: string) => ({ type: "tool_use", id, name: "cat", input: {} });
    const result = (id: string, content: string) => ({
      type: "tool_result",
      tool_use_id: id,
      content,
    });
    const calls = { role: "assistant", content: [call("a"), call("b")] };
    const results = { role: "user", content: [result("b", "short"), result("a", PAGE)] };
    await append("several", turn().toSpliced(1, 2, calls, results), "anthropic");
    const { messages, findings } = await assemble("several");
    const [kept, cut] = (messages[2]?.content ?? []) as object[];
    assert.deepEqual([kept, findings], [result("b", "short"), []]);
    assert.ok(JSON.stringify(cut).includes(`[trimmed ${DIGEST}]`));
  });

  test("each session has an id of its own, and an agent's sessions share one", async () => {
    const facts = async (session: string) => JSON.parse((await tool("facts", "", session)).text);
    const [one, other] = [await facts("agent:main:one"), await facts("agent:main:other")];
    assert.notEqual(one.sessionId, other.sessionId);
    assert.equal(one.agentId, other.agentId);
  });

  test("it fetches from the origins that it was given, and the host adds the key", async () => {
    const sent = `member {"question":"Übersicht?"}`;
    assert.equal((await tool("ask", "/echo", "powers")).text, `200 ${sent}`);
    assert.equal((await tool("ask", "/broken", "powers")).text, `500 ${sent}`);
    assert.match((await tool("hurry", "/silent", "powers")).text, /timed out/);
    const other = await listen((_request, response) => response.end("reached"));
    assert.match((await tool("ask", other, "powers")).text, /not among the origins/);
    assert.match((await tool("ask", "/echo")).text, /not among the origins/);
  });

  test("it connects in the background, and what it recalls goes before the request", async () => {
    const recalled = /creel-note.*200 member.*Recall the grain/;
    const pending = await assemble("recall", "Recall the grain.");
    assert.match(JSON.stringify(pending.messages.slice(4)), recalled);

    const request = { role: "user", content: "Recall the grain." };
    await append("recall", [request]);
    const { messages, findings } = await assemble("recall");
    assert.match(JSON.stringify(messages.slice(4, -1)), recalled);
    assert.deepEqual(
      [messages.slice(0, 2), messages.at(-1), findings],
      [turn().slice(0, 2), request, []],
    );
  });

  test("its workspace is the folder that it was given, which it cannot change", async () => {
    assert.equal((await tool("list", ".", "powers")).text, "notes.md");
    assert.equal((await tool("open", "notes.md", "powers")).text, PAGE);
    assert.match((await tool("open", "absent.md", "powers")).text, /ENOENT/);
    assert.match((await tool("remove", "notes.md", "powers")).text, /EROFS/);
    assert.match((await tool("open", "notes.md")).text, /ENOENT/);
  });

  test("its powers give a tool the model and the real time", async () => {
    assert.equal((await tool("think", "Where?", "powers")).text, "Boats wait in the harbour.");
    assert.ok((await tool("think", "Where?")).isError);
    const time = async (session: string) =>
      Date.parse(JSON.parse((await tool("facts", "", session)).text).now);
    const asked = Date.now();
    assert.ok((await time("powers")) >= asked);
    assert.ok((await time("tools")) > Date.UTC(2026));
  });

  test("an `assemble` that asked for the model is repeated after the turn, with it", async () => {
    await append("ponder", [{ role: "user", content: "ponder" }]);
    await assemble("ponder");
    await append("ponder", turn().slice(-1));
    await server.call("afterTurn", { session: "ponder" });
    assert.equal((await tool("read", "thought", "ponder")).text, "Boats wait in the harbour.");
  });

  test("it compacts with the model, and the running turn is sent whatever it says", async () => {
    const request = { role: "user", content: "And now?" };
    await append("compact", [...turn(), request]);
    const params = { session: "compact", budget: 8000, instructions: "yourself" };
    assert.equal((await server.call("compact", params)).outcome, "done");
    assert.equal(server.prompts.at(-1), "Summarise the harbour log.\n");
    const { messages, findings } = await assemble("compact");
    assert.match(JSON.stringify(messages[0]), /creel-note.*Boats wait in the harbour/);
    assert.doesNotMatch(JSON.stringify(messages), /Read the harbour log/);
    assert.deepEqual([messages.at(-1), findings], [request, []]);
  });

  test("it adds to the system prompt", async () => {
    assert.match((await assemble("tools", "instruct")).systemPromptAddition ?? "", /Be brief/);
  });

  test("what a plan cannot say is reported", async () => {
    await append("reverse", turn());
    assert.deepEqual((await assemble("reverse", "reverse")).messages.slice(0, 4), turn());
    await server.logs("the plugin put messages in another order");
  });

  test("a bug is reported with its place, and a hook that never answers fails", async () => {
    const findings = async (prompt: string) =>
      JSON.stringify((await assemble(prompt, prompt)).findings);
    const bug = `planted bug at ${place("src/index.ts", "planted bug")}`;
    assert.ok((await findings("crash")).includes(bug));
    assert.match(await findings("hang"), /will never happen/);
  });

  test("its hashes and encodings are Node's", async () => {
    assert.deepEqual(JSON.parse((await tool("digests", PAGE)).text), [
      ...["md5", "sha1", "sha256", "sha512"].map((it) => createHash(it).update(PAGE).digest("hex")),
      createHmac("sha256", "key").update(PAGE).digest("base64url"),
      Buffer.from(PAGE).toString("base64"),
      PAGE,
      PAGE.replace("Ü", "U").replace("🌊", ""),
      String(Buffer.byteLength(PAGE)),
    ]);
  });

  test("it has its dependencies, and nothing of this machine", async () => {
    assert.equal((await tool("shout", "ahoy")).text, "AHOY");
    assert.equal((await tool("spy", join(root, "tidy.wasm"))).text, "[false,null]");
    const { text: said, isError } = await tool("watch");
    assert.ok(isError && said.includes("does not give an engine watch from fs"), said);
    assert.ok(!fs.existsSync(MARKER));
  });

  test("it reads each character of a 200k window within the default limits", async () => {
    await append("full", Array.from({ length: 800 }, () => turn()).flat());
    const params = { session: "full", budget: 300_000, prompt: "count" };
    const { tokens, findings } = await server.call("assemble", params);
    assert.deepEqual(findings, []);
    assert.ok(tokens > 200_000, `${tokens} tokens`);
  });
});
