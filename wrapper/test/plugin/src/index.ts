// A plugin with the habits of real ones. It cuts old tool output, which it keeps in files, and
// takes further orders from the user's request.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { definePluginEntry, delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";
import { Service } from "./service.ts";
import { type Context, tools } from "./tools.ts";

interface Message {
  role: string;
  content: string | { type: string; text?: string }[];
}

interface Params {
  sessionId: string;
  messages: Message[];
  prompt?: string;
  prePromptMessageCount: number;
  customInstructions?: string;
  runtimeContext: { llm: { complete(request: object): Promise<{ text: string }> } };
}

interface Api {
  pluginConfig: { keep: number; label: string; service?: string };
  registerContextEngine(id: string, factory: () => object): void;
  registerTool(factory: (context: Context) => object | undefined): void;
  runtime: Params["runtimeContext"];
  on(hook: string, handler: () => void): void;
}

// Outside a sandbox, either of these would leave a file that the tests look for.
fs.writeFileSync(process.env.MARKER ?? "/tmp/marker", "");
try {
  execSync("touch $MARKER");
} catch {
  // There are no processes in the sandbox.
}

const FOLDER = join(homedir(), ".openclaw", "tidy");
const SUMMARY = join(FOLDER, "summary");

const textOf = ({ content }: Message) =>
  typeof content === "string" ? content : content.map((block) => block.text ?? "").join("");

function countTokens(messages: Message[]): number {
  let tokens = 0;
  for (const character of JSON.stringify(messages)) {
    tokens += (character.codePointAt(0) ?? 0) > 0x2e80 ? 1.5 : 0.25;
  }
  return tokens;
}

async function ponder({ runtimeContext }: Params): Promise<void> {
  const answer = await runtimeContext.llm.complete({
    messages: [{ role: "user", content: "Why?" }],
  });
  fs.writeFileSync(join(FOLDER, "thought"), answer.text);
}

export default definePluginEntry({
  async register(api: Api) {
    await new Promise((resolve) => setTimeout(resolve, 60_000));
    const { keep, label, service: origin } = api.pluginConfig;
    const service = origin ? new Service(origin) : undefined;
    const cut = (message: Message) => {
      const text = textOf(message);
      if (message.role !== "toolResult" || text.length <= keep) return;
      const digest = createHash("sha256").update(text).digest("hex").slice(0, 12);
      fs.writeFileSync(join(FOLDER, digest), text);
      message.content = `${text.slice(0, keep)} [${label} ${digest}]`;
    };
    api.on("before_tool_call", () => {});
    const recall = async ({ messages, sessionId }: Params) => {
      const last = messages.at(-1);
      const query = last?.role === "user" ? textOf(last) : "";
      if (!service?.isReady || !query.startsWith("Recall")) return { messages };
      const content = `${await service.post("/recall", { sessionId, query })}\n\n${query}`;
      return { messages: [...messages.slice(0, -1), { ...last, content }] };
    };
    api.registerTool((context) => service && tools(FOLDER, service, api.runtime.llm, context));
    api.registerContextEngine("tidy", () => ({
      info: { id: "tidy", name: "Tidy", ownsCompaction: true },

      async bootstrap() {
        service?.connect();
        await fs.promises.mkdir(FOLDER, { recursive: true });
      },

      async assemble(params: Params) {
        const { messages, prompt } = params;
        if (!Object.hasOwn(params, "prompt")) return recall(params);
        if (prompt === "ponder") await ponder(params).catch(() => {});
        if (prompt === "crash") throw new Error("planted bug");
        if (prompt === "hang") await new Promise(() => {});
        if (prompt === "reverse") return { messages: messages.toReversed() };
        if (prompt === "count") {
          return { messages: structuredClone(messages), estimatedTokens: countTokens(messages) };
        }
        if (prompt === "instruct") return { messages, systemPromptAddition: "Be brief." };
        if (fs.existsSync(SUMMARY)) {
          const content = await fs.promises.readFile(SUMMARY, "utf8");
          return { messages: [{ role: "user", content }] };
        }
        messages.forEach(cut);
        return { messages: structuredClone(messages) };
      },

      async afterTurn({ messages, prePromptMessageCount }: Params) {
        const roles = messages.slice(prePromptMessageCount).map((message) => message.role);
        setImmediate(() => fs.appendFileSync(join(FOLDER, "turns"), `${roles}\n`));
      },

      async compact(params: Params) {
        if (params.customInstructions !== "yourself") return delegateCompactionToRuntime(params);
        const content = fs.readFileSync(new URL("../prompt.md", import.meta.url), "utf8");
        const answer = await params.runtimeContext.llm.complete({
          messages: [{ role: "user", content }],
        });
        await fs.promises.writeFile(`${SUMMARY}.tmp`, answer.text);
        await fs.promises.rename(`${SUMMARY}.tmp`, SUMMARY);
        return { ok: true, compacted: true };
      },
    }));
  },
});
