//! Engines' shared memory. Each entry is kept under the session that wrote it, and goes with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rusqlite::params;

use super::{Result, SessionId, Store, Tx, first};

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
        let sql = "SELECT m.id, m.session, key, value, time_ms, iif(own.id IS NULL, name, NULL)
                   FROM memories m JOIN sessions ON sessions.id = m.session
                   LEFT JOIN logs own ON own.id = ?1 AND own.session = m.session
                                         AND own.previous IS m.previous
                   WHERE engine = ?2 AND key >= ?3 AND key < ?4 ORDER BY key, m.id DESC";
        self.read(|db| {
            let mut statement = db.prepare_cached(sql)?;
            let mut rows = statement.query(params![log, engine, keys.start, keys.end])?;
            while let Some(row) = rows.next()? {
                let session: Option<String> = row.get(5)?;
                if session.is_some() && !sessions.contains(&row.get(1)?) {
                    continue;
                }
                let memory = Memory {
                    id: row.get(0)?,
                    key: row.get(2)?,
                    value: row.get(3)?,
                    time_ms: row.get::<_, i64>(4)?.cast_unsigned(),
                    session,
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
                   FROM memories m JOIN logs ON logs.session = m.session
                                                AND logs.previous IS m.previous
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
            let sql = "INSERT INTO memories (session, previous, engine, key, value, time_ms)
                       SELECT session, previous, ?2, ?3, ?4, ?5 FROM logs WHERE id = ?1";
            self.run(sql, params![log, engine, key, value, time_ms.cast_signed()])?;
        }
        Ok(())
    }

    /// Deletes a session's entries. The last plans of their engines go too, since a note in one may
    /// quote an entry, and the sessions that had those plans are told to read the store again.
    pub(super) fn delete_memories(&self, session: SessionId) -> Result<()> {
        let logs = "SELECT log FROM engines
                    WHERE engine IN (SELECT engine FROM memories WHERE session = ?1)";
        let has_any = "SELECT 1 FROM memories WHERE session = ?";
        if first::<(i64,)>(self.0, has_any, [session])?.is_none() {
            return Ok(());
        }
        for sql in [
            format!("DELETE FROM accepted_plans WHERE log IN ({logs})"),
            format!("UPDATE sessions SET revision = revision + 1 WHERE log IN ({logs})"),
            "DELETE FROM memories WHERE session = ?1".into(),
        ] {
            self.run(&sql, [session])?;
        }
        Ok(())
    }
}
