// Has the real lossless-claw take in a session file, turn by turn, and so write its database.
//
//   node --experimental-transform-types write-lcm.ts CHECKOUT DATABASE KEY FILE [new | reset]
//
// CHECKOUT holds the source of lossless-claw 0.15 or 1.0. The last word is a command that ends the chat.

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { basename, dirname, join } from "node:path";

interface Entry {
  id: string;
  parentId: string | null;
  message: { role: string; stopReason?: string };
}

const [checkout = "", databasePath = "", sessionKey = "", file = "", ending] =
  process.argv.slice(2);
const tokenBudget = 16_000;

// Its source imports each TypeScript file by the name that the compiled one would have.
registerHooks({
  resolve: (name, context, next) => next(name.replace(/^(\..*)\.js$/, "$1.ts"), context),
});
const load = (name: string) => import(join(checkout, "src", name));
const { LcmContextEngine } = await load("engine.ts");
const { resolveLcmConfig } = await load("db/config.ts");
const { createLcmDatabaseConnection, closeLcmConnection } = await load("db/connection.ts");

const [header, ...lines] = readFileSync(file, "utf8").trimEnd().split("\n");
const entries: Entry[] = [];
let summaries = 0;
const ignore = () => {};
const db = createLcmDatabaseConnection(databasePath);
const engine = new LcmContextEngine(
  {
    config: resolveLcmConfig(
      {},
      {
        databasePath,
        largeFilesDir: join(dirname(databasePath), "lcm-files"),
        freshTailCount: 8,
        leafChunkTokens: 3000,
        proactiveThresholdCompactionMode: "inline",
        summaryModel: "test/scribe",
      },
    ),
    complete: async () => ({
      content: [{ type: "text", text: `Old digest ${++summaries}: boats waited for grain.` }],
    }),
    resolveModel: () => ({ provider: "test", model: "scribe" }),
    parseAgentSessionKey: () => ({ agentId: "main", suffix: "main" }),
    normalizeAgentId: () => "main",
    isSubagentSessionKey: () => false,
    resolveAgentDir: () => dirname(databasePath),
    readVisibleSessionTranscriptMessageEntries: async () =>
      entries.map(({ id, parentId, message }, seq) => ({
        entryId: id,
        parentId,
        seq,
        message,
        role: message.role,
      })),
    log: { info: ignore, debug: ignore, warn: console.error, error: console.error },
  },
  db,
);

const session = { sessionId: basename(file), sessionKey, sessionFile: `${file}.live` };
writeFileSync(session.sessionFile, `${header}\n`);
await engine.bootstrap(session);
let prePromptMessageCount = 0;
for (const line of lines) {
  const entry: Entry = JSON.parse(line);
  entries.push(entry);
  appendFileSync(session.sessionFile, `${line}\n`);
  if (entry.message.stopReason !== "stop") continue;
  const messages = entries.map(({ message }) => message);
  await engine.afterTurn({ ...session, messages, prePromptMessageCount, tokenBudget });
  await engine.compact({ ...session, tokenBudget });
  prePromptMessageCount = messages.length;
}
if (ending) await engine.handleBeforeReset({ ...session, reason: ending });
// Version 1.0 goes on preparing summaries in the background.
process.once("beforeExit", () => closeLcmConnection(db));
