// Stands in for lossless-claw where the tests are not given the real one. It has the same id, adds
// to the system prompt, and keeps text messages and one summary in the columns that creel reads.

import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const TABLES = `PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS conversations
    (conversation_id INTEGER PRIMARY KEY, session_id, session_key UNIQUE, active);
  CREATE TABLE IF NOT EXISTS messages (message_id INTEGER PRIMARY KEY, conversation_id, seq INTEGER,
    role, content, transcript_entry_id, created_at);
  CREATE TABLE IF NOT EXISTS message_parts (message_id, ordinal, text_content, metadata);
  CREATE TABLE IF NOT EXISTS summaries (summary_id, content);
  CREATE TABLE IF NOT EXISTS summary_parents (summary_id);
  CREATE TABLE IF NOT EXISTS context_items 
    (conversation_id, ordinal INTEGER, message_id, summary_id)`;

function createEngine(api) {
  const db = new DatabaseSync(join(api.runtime.state.resolveStateDir(), "lcm.db"));
  db.exec(TABLES);
  const query = (sql, ...values) => db.prepare(sql).all(...values);

  function conversation({ sessionId, sessionKey }) {
    query("INSERT OR IGNORE INTO conversations VALUES (NULL, ?, ?, 1)", sessionId, sessionKey);
    return query("SELECT * FROM conversations WHERE session_key = ?", sessionKey)[0]
      .conversation_id;
  }
  const context = (id) => query("SELECT * FROM context_items WHERE conversation_id = ?", id);

  return {
    info: {
      id: "lossless-claw",
      name: "A stand-in for lossless-claw",
      ownsCompaction: true,
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
    },
    ingest: async () => ({ ingested: false }),
    dispose: async () => db.close(),

    async commitTurn(params) {
      const id = conversation(params);
      for (const { role, content, timestamp } of params.messages) {
        const text = Array.isArray(content) ? content.map((it) => it.text).join("") : content;
        const values = "NULL, ?1, ?2, ?3, ?4, NULL, datetime(?2 / 1000, 'unixepoch')";
        query(`INSERT INTO messages VALUES (${values})`, id, timestamp, role, text);
        query("INSERT INTO context_items VALUES (?, ?, last_insert_rowid(), NULL)", id, timestamp);
      }
      return { status: "committed" };
    },

    async compact(params) {
      const id = conversation(params);
      const messages = [{ role: "user", content: "Summarise the chat." }];
      const { text } = await params.runtimeContext.llm.complete({ messages });
      const { ordinal } = context(id).at(-api.pluginConfig.freshTailCount);
      query("DELETE FROM context_items WHERE conversation_id = ? AND ordinal < ?", id, ordinal);
      query("INSERT INTO summaries VALUES (?, ?)", id, text);
      query("INSERT INTO context_items VALUES (?1, 0, NULL, ?1)", id);
      return { ok: true, compacted: true, result: { tokensBefore: 0 } };
    },

    async assemble({ messages, ...params }) {
      const id = conversation(params);
      const [summary] = query("SELECT content FROM summaries WHERE summary_id = ?", id);
      if (!summary) return { messages, estimatedTokens: 0 };
      const note = { role: "user", content: `<summary>${summary.content}</summary>` };
      // A message's ordinal is its timestamp.
      const { ordinal } = context(id).find((item) => item.message_id);
      const kept = messages.filter(({ timestamp }) => timestamp >= ordinal);
      return { messages: [note, ...kept], estimatedTokens: 0 };
    },
  };
}

export default {
  id: "lossless-claw",
  register(api) {
    api.registerContextEngine("lossless-claw", () => createEngine(api));
    api.on("before_prompt_build", () => ({ prependSystemContext: "Lossless Recall Policy" }));
  },
};
