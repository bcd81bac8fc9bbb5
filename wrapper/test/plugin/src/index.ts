// A plugin with the habits of real ones. It cuts old tool output, which it keeps in files, and
// takes further orders from the user's request.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { definePluginEntry, delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";
import { tools } from "./tools.ts";

interface Message {
  role: string;
  content: string | { type: string; text?: string }[];
}

interface Params {
  messages: Message[];
  prompt?: string;
  prePromptMessageCount: number;
  customInstructions?: string;
  runtimeContext: { llm: { complete(request: object): Promise<{ text: string }> } };
}

interface Api {
  pluginConfig: { keep: number; label: string };
  registerContextEngine(id: string, factory: () => object): void;
  registerTool(factory: () => object): void;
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

export default definePluginEntry({
  register(api: Api) {
    const { keep, label } = api.pluginConfig;
    const cut = (message: Message) => {
      const text = textOf(message);
      if (message.role !== "toolResult" || text.length <= keep) return;
      const digest = createHash("sha256").update(text).digest("hex").slice(0, 12);
      fs.writeFileSync(join(FOLDER, digest), text);
      message.content = `${text.slice(0, keep)} [${label} ${digest}]`;
    };
    api.on("before_tool_call", () => {});
    api.registerTool(() => tools(FOLDER));
    api.registerContextEngine("tidy", () => ({
      info: { id: "tidy", name: "Tidy", ownsCompaction: false },

      async bootstrap() {
        await fs.promises.mkdir(FOLDER, { recursive: true });
      },

      async assemble({ messages, prompt }: Params) {
        await new Promise((resolve) => setTimeout(resolve, 60_000));
        if (prompt === "crash") throw new Error("planted bug");
        if (prompt === "hang") await new Promise(() => {});
        if (prompt === "reverse") return { messages: messages.toReversed() };
        if (prompt === "copy") return { messages: structuredClone(messages) };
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
