//! Writes lossless-claw's database: with the real program, or with a stand-in that needs nothing.

use std::path::PathBuf;
use std::process::Command;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::session_file;
use crate::support::{Home, repo};

pub const FILE: &str = "claw/lcm.db";

/// Only the columns that creel reads.
const TABLES: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS conversations
        (conversation_id INTEGER PRIMARY KEY, session_id, session_key, active);
    CREATE TABLE IF NOT EXISTS messages (message_id INTEGER PRIMARY KEY, conversation_id, seq,
        role, content, transcript_entry_id, created_at);
    CREATE TABLE IF NOT EXISTS message_parts (message_id, ordinal, text_content, metadata);
    CREATE TABLE IF NOT EXISTS summaries (summary_id, content);
    CREATE TABLE IF NOT EXISTS summary_parents (summary_id);
    CREATE TABLE IF NOT EXISTS context_items (conversation_id, ordinal, message_id, summary_id);
    CREATE TABLE IF NOT EXISTS large_files (conversation_id, file_id, mime_type, storage_uri)";

pub enum Lcm {
    /// A checkout of its source.
    Real(PathBuf),
    StandIn,
}

impl Lcm {
    /// Has a chat take place, and end with `/new` or `/reset` if `ending` names one of them.
    pub fn chat(&self, home: &Home, key: &str, messages: &[Value], ending: Option<&str>) {
        let name = format!("claw/{}.jsonl", messages[0]["timestamp"]);
        let file = home.write(&name, session_file(messages));
        let Self::Real(checkout) = self else {
            return stand_in(&database(home), key, messages, ending);
        };
        let mut node = Command::new("node");
        node.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", home.path("claw"))
            .args(["--experimental-transform-types", "--no-warnings"])
            .arg(repo("openclaw-plugin/test/write-lcm.ts"))
            .args([checkout.clone(), home.path(FILE), key.into(), file])
            .args(ending);
        assert!(node.status().unwrap().success());
    }
}

pub fn database(home: &Home) -> Connection {
    Connection::open(home.path(FILE)).unwrap()
}

/// One summary stands for each twenty messages, but for the last twenty.
fn stand_in(db: &Connection, key: &str, messages: &[Value], ending: Option<&str>) {
    db.execute_batch(TABLES).unwrap();
    let insert = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
        db.execute(&format!("INSERT INTO {sql}"), values).unwrap();
        db.last_insert_rowid()
    };
    let start = || insert("conversations VALUES (NULL, 'id', ?, 1)", params![key]);
    let sql = "SELECT conversation_id FROM conversations WHERE session_key = ? AND active";
    let conversation = (db.query_row(sql, [key], |row| row.get(0))).unwrap_or_else(|_| start());
    let summarised = messages.len().saturating_sub(20) / 20 * 20;
    for (place, message) in messages.iter().enumerate() {
        let time = message["timestamp"].as_i64().unwrap();
        let role = message["role"].as_str().unwrap().replace("Result", "");
        let id = insert(
            "messages VALUES (NULL, ?1, ?2, ?3, '', ?2 || '', datetime(?2 / 1000, 'unixepoch'))",
            params![conversation, time, role],
        );
        for (ordinal, block) in (0..).zip(message["content"].as_array().unwrap()) {
            let mut metadata = json!({"rawType": block["type"], "raw": block});
            for field in ["toolCallId", "toolName", "isError"] {
                metadata[field] = message[field].clone();
            }
            let values = params![id, ordinal, block["text"].as_str(), metadata.to_string()];
            insert("message_parts VALUES (?, ?, ?, ?)", values);
        }
        if place >= summarised {
            insert(
                "context_items VALUES (?1, ?2, ?2, NULL)",
                params![conversation, id],
            );
        } else if place % 20 == 0 {
            let text = format!("Old digest {place}: boats waited for grain.");
            insert("summaries VALUES (?, ?)", params![id, text]);
            insert(
                "context_items VALUES (?1, ?2, NULL, ?2)",
                params![conversation, id],
            );
        }
    }
    let sql = match ending {
        Some("new") => "DELETE FROM context_items WHERE conversation_id = ?",
        Some(_) => "UPDATE conversations SET active = 0 WHERE conversation_id = ?",
        None => return,
    };
    db.execute(sql, [conversation]).unwrap();
    if ending == Some("reset") {
        start();
    }
}
