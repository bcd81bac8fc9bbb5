import { createHash, createHmac } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { shout } from "shout";
import type { Service } from "./service.ts";

export interface Context {
  sessionId: string;
  agentId: string;
  workspaceDir: string;
}

interface Llm {
  complete(request: object): Promise<{ text: string }>;
}

/** The same answers are worked out in Node, by the test. */
function digests(text: string): string[] {
  return [
    ...["md5", "sha1", "sha256", "sha512"].map((it) => createHash(it).update(text).digest("hex")),
    createHmac("sha256", "key").update(text).digest("base64url"),
    Buffer.from(text).toString("base64"),
    new TextDecoder().decode(new TextEncoder().encode(text)),
    text.normalize("NFD").replace(/[\p{M}\p{S}]/gu, ""),
    String(Buffer.byteLength(text)),
  ];
}

export function tools(folder: string, service: Service, llm: Llm, context: Context): object[] {
  const all: Record<string, (text: string) => unknown> = {
    read: (name) => fs.readFileSync(join(folder, name), "utf8"),
    digests: (text) => JSON.stringify(digests(text)),
    shout,
    spy: (path) => JSON.stringify([fs.existsSync(path), process.env.MARKER ?? null]),
    write: (name) => fs.writeFileSync(join(folder, name), name),
    list: (path) => fs.readdirSync(join(context.workspaceDir, path)).join(),
    open: (path) => fs.readFileSync(join(context.workspaceDir, path), "utf8"),
    remove: (path) => fs.rmSync(join(context.workspaceDir, path)),
    think: async (content) => (await llm.complete({ messages: [{ role: "user", content }] })).text,
    ask: (path) => service.post(path, { question: "Übersicht?" }),
    hurry: (path) => service.post(path, {}, 10),
    watch: (path) => fs.watch(path),
    facts: () => JSON.stringify({ ...context, now: new Date() }),
  };
  return Object.entries(all).map(([name, run]) => ({
    name,
    description: `Runs ${name}.`,
    parameters: { type: "object", properties: { text: { type: "string" } } },
    execute: async (_id: string, { text }: { text: string }) => ({
      content: [{ type: "text", text: await run(text) }],
    }),
  }));
}
