//! Engines' shared memory. Each entry is kept under the session that wrote it, and goes with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rusqlite::params;
use serde_json::json;

use super::{Result, SessionId, Store, StoreError, Tx, all, first};

/// What an entry costs beyond its text, so that empty ones are not free.
const ROW_BYTES: u64 = 64;

/// One stored entry.
pub(crate) struct Memory {
    pub id: i64,
    pub key: String,
    pub value: String,
    pub time_ms: u64,
    /// The name of the session that wrote it. None if the reader's own conversation did.
    pub session: Option<String>,
}

/// Changes to shared memory that are not stored yet.
#[derive(Clone, Default)]
pub(crate) struct MemoryWrites {
    /// Each key with its text and its time.
    pub added: BTreeMap<String, (String, u64)>,
    /// The ids of stored entries.
    pub removed: BTreeSet<i64>,
    /// The size of this conversation's entries once the changes are applied, if that is known.
    pub bytes: Option<u64>,
}

impl MemoryWrites {
    pub fn size(key: &str, value: &str) -> u64 {
        ROW_BYTES + (key.len() + value.len()) as u64
    }

    pub fn len(&self) -> usize {
        self.added.len() + self.removed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Store {
    /// Visits the entries of a log's conversation and of these sessions, by key and then newest
    /// first, until `visit` returns false.
    pub fn memories(
        &self,
        (log, engine): (i64, &str),
        sessions: &BTreeSet<SessionId>,
        keys: Range<&str>,
        mut visit: impl FnMut(Memory) -> bool,
    ) -> Result<()> {
        self.read(|db| {
            let db = &db.unchecked_transaction()?;
            let sql = "SELECT session, conversation FROM logs WHERE id = ?";
            let (own_session, own) = first::<(SessionId, i64)>(db, sql, [log])?.unwrap_or_default();
            // The index alone answers this, so no text is read to be sorted, and none out of reach.
            let sql = "SELECT id, conversation FROM memories
                       WHERE session IN (SELECT value FROM json_each(?)) AND engine = ?
                       AND key >= ? AND key < ? AND (? OR conversation = ?) ORDER BY key, id DESC";
            let (is_wide, searched) = match sessions.is_empty() {
                true => (false, json!([own_session]).to_string()),
                false => (true, json!(sessions).to_string()),
            };
            let values = params![searched, engine, keys.start, keys.end, is_wide, own];
            for (id, conversation) in all::<(i64, i64)>(db, sql, values)? {
                let sql = "SELECT key, value, time_ms, name FROM memories
                           JOIN sessions ON sessions.id = session WHERE memories.id = ?";
                let row = first::<(_, _, i64, _)>(db, sql, [id])?;
                let (key, value, time_ms, name) = row.ok_or(StoreError::Conflict)?;
                let memory = Memory {
                    id,
                    key,
                    value,
                    time_ms: time_ms.cast_unsigned(),
                    session: (conversation != own).then_some(name),
                };
                if !visit(memory) {
                    break;
                }
            }
            Ok(())
        })
    }

    /// The size of what an engine has written from a log's conversation.
    pub fn memory_bytes(&self, (log, engine): (i64, &str)) -> Result<u64> {
        let sql = "SELECT ifnull(sum(?3 + octet_length(key) + octet_length(value)), 0)
                   FROM logs JOIN memories USING (session, conversation)
                   WHERE logs.id = ?1 AND engine = ?2";
        let row = self.read(|db| first(db, sql, params![log, engine, ROW_BYTES as i64]))?;
        Ok(row.map_or(0, |(bytes,): (i64,)| bytes.cast_unsigned()))
    }
}

impl Tx<'_> {
    pub(super) fn write_memories(
        &self,
        (log, engine): (i64, &str),
        writes: &MemoryWrites,
    ) -> Result<()> {
        for id in &writes.removed {
            self.run("DELETE FROM memories WHERE id = ?", [id])?;
        }
        for (key, (value, time_ms)) in &writes.added {
            let sql = "INSERT INTO memories (session, conversation, engine, key, value, time_ms)
                       SELECT session, conversation, ?2, ?3, ?4, ?5 FROM logs WHERE id = ?1";
            self.run(sql, params![log, engine, key, value, time_ms.cast_signed()])?;
        }
        Ok(())
    }

    /// Deletes the entries of a session, or of one of its conversations. The last plans of their
    /// engines go too, since a note in one may quote an entry.
    pub(super) fn delete_memories(
        &self,
        session: SessionId,
        conversation: Option<i64>,
    ) -> Result<()> {
        let sql =
            "DELETE FROM memories WHERE session = ?1 AND conversation = ifnull(?2, conversation)
                   RETURNING engine";
        let engines = all::<(String,)>(self.0, sql, params![session, conversation])?;
        for (engine,) in BTreeSet::from_iter(engines) {
            let logs = "SELECT log FROM engines WHERE engine = ?";
            for sql in [
                format!("DELETE FROM accepted_plans WHERE log IN ({logs})"),
                // This has each handle that holds such a plan read the store again.
                format!("UPDATE sessions SET revision = revision + 1 WHERE log IN ({logs})"),
            ] {
                self.run(&sql, [&engine])?;
            }
        }
        Ok(())
    }
}
