//! Engines' key-value state and ingest cursors, and how a branch inherits them.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};

use super::{Durability, MemoryWrites, Result, Store, StoreError, Tx, all, first};

/// How much overwritten state is kept, so that a branch can have the state as it was. If a log
/// branches further back than that, the engine starts afresh and finds its summaries in the cache.
const UNDO_BYTES: u32 = 256 << 10;
/// What a key costs beyond its bytes, so that empty values are not free.
const ROW_BYTES: u64 = 32;

/// How far one engine has got with one log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// The first message not yet ingested.
    pub cursor: u32,
    /// How many commits it has made, which is 0 until `bootstrap` has succeeded.
    pub version: i64,
    /// The size of its state.
    pub bytes: u64,
}

/// Changes to an engine's state that are not stored yet. A value of None deletes its key.
#[derive(Clone, Default)]
pub(crate) struct Writes {
    pub values: BTreeMap<String, Option<Vec<u8>>>,
    /// The size of the state once they are applied.
    pub bytes: u64,
    /// Changes to shared memory, which are stored in the same step.
    pub shared: MemoryWrites,
}

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.shared.is_empty()
    }

    pub fn size(key: &str, value: Option<&[u8]>) -> u64 {
        value.map_or(0, |value| ROW_BYTES + (key.len() + value.len()) as u64)
    }
}

impl Store {
    pub fn progress(&self, log: i64, engine: &str) -> Result<Progress> {
        self.read(|db| progress(db, log, engine))
    }

    /// What the ids that engines are given are hashed with.
    pub fn id_secret(&self) -> Result<[u8; 16]> {
        let row = self.read(|db| first(db, "SELECT secret FROM id_secret", []))?;
        let (secret,) = row.ok_or_else(|| StoreError::damaged("the secret for ids is missing"))?;
        Ok(secret)
    }

    /// Deletes, from every log, all that each engine whose key starts with `prefix` has stored.
    pub fn forget_engine(&self, prefix: &str) -> Result<()> {
        self.write(Durability::Synced, |tx| {
            // Open handles remember some of it, until they see that their session has changed.
            let sql = "UPDATE sessions SET revision = revision + 1
                       WHERE log IN (SELECT log FROM engines WHERE instr(engine, ?) = 1)";
            tx.run(sql, [prefix])?;
            for table in ["engines", "state", "undo", "memories"] {
                let sql = format!("DELETE FROM {table} WHERE instr(engine, ?) = 1");
                tx.run(&sql, [prefix])?;
            }
            Ok(())
        })?;
        self.overwrite_soon()
    }

    /// One value of an engine's state. It is a conflict if the state is no longer at `version`.
    pub fn state(
        &self,
        log: i64,
        engine: &str,
        version: i64,
        key: &str,
    ) -> Result<Option<Vec<u8>>> {
        let sql =
            "SELECT version, (SELECT value FROM state WHERE (log, engine, key) = (?1, ?2, ?3))
                   FROM engines WHERE (log, engine) = (?1, ?2)";
        let row = self.read_briefly(|db| first::<(i64, _)>(db, sql, params![log, engine, key]))?;
        match row.unwrap_or_default() {
            (stored, value) if stored == version => Ok(value),
            _ => Err(StoreError::Conflict),
        }
    }
}

fn progress(db: &Connection, log: i64, engine: &str) -> Result<Progress> {
    let sql = "SELECT cursor, version, bytes FROM engines WHERE (log, engine) = (?, ?)";
    let (cursor, version, bytes): (_, _, i64) =
        first(db, sql, params![log, engine])?.unwrap_or_default();
    Ok(Progress {
        cursor,
        version,
        bytes: bytes as u64,
    })
}

impl Tx<'_> {
    /// Stores the writes of a hook that ran when the log had `at` messages. `read` holds the version
    /// of the state that the hook began with, and the cursor that it ended with.
    pub fn commit_state(
        &self,
        (log, engine): (i64, &str),
        at: u32,
        read: Progress,
        writes: &Writes,
    ) -> Result<Progress> {
        let before = progress(self.0, log, engine)?;
        if before.version != read.version {
            return Err(StoreError::Conflict);
        }
        let after = Progress {
            cursor: read.cursor,
            version: read.version + 1,
            bytes: writes.bytes,
        };
        let sql = "INSERT INTO engines VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT DO UPDATE SET cursor = ?3, version = ?4, bytes = ?5";
        let bytes = after.bytes as i64;
        self.run(
            sql,
            params![log, engine, after.cursor, after.version, bytes, at],
        )?;

        self.write_memories((log, engine), &writes.shared)?;

        let mut old = Vec::new();
        for (key, value) in &writes.values {
            let was = self.swap(log, engine, key, value.as_deref())?;
            if was != *value {
                old.push((key, was));
            }
        }
        if !old.is_empty() {
            let old = postcard::to_stdvec(&old).map_err(StoreError::damaged)?;
            let row = params![log, engine, after.version, at, before.cursor, old];
            self.run("INSERT INTO undo VALUES (?, ?, ?, ?, ?, ?)", row)?;
            self.trim_undo(log, engine)?;
        }
        Ok(after)
    }

    /// Sets or deletes a value, and returns the old one.
    fn swap(
        &self,
        log: i64,
        engine: &str,
        key: &str,
        new: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let sql = "DELETE FROM state WHERE (log, engine, key) = (?, ?, ?) RETURNING value";
        let old = first(self.0, sql, params![log, engine, key])?;
        if let Some(new) = new {
            let sql = "INSERT INTO state VALUES (?, ?, ?, ?)";
            self.run(sql, params![log, engine, key, new])?;
        }
        Ok(old.map(|(value,)| value))
    }

    fn trim_undo(&self, log: i64, engine: &str) -> Result<()> {
        let sql = "SELECT version, at, length(old) FROM undo WHERE (log, engine) = (?, ?)
                   ORDER BY version DESC";
        let mut bytes = 0;
        let commits = all::<(i64, u32, u32)>(self.0, sql, params![log, engine])?;
        let too_old = commits.into_iter().find(|(_, _, size)| {
            // Small commits count as 2 KiB, which keeps this list short.
            bytes += size.max(&2048);
            bytes > UNDO_BYTES
        });
        if let Some((version, at, _)) = too_old {
            let sql = "DELETE FROM undo WHERE (log, engine) = (?, ?) AND version <= ?";
            self.run(sql, params![log, engine, version])?;
            let sql = "UPDATE engines SET horizon = ? WHERE (log, engine) = (?, ?)";
            self.run(sql, params![at, log, engine])?;
        }
        Ok(())
    }

    /// Gives a branch each engine's state as it was when the log had `at` messages.
    pub(super) fn copy_state(&self, from: i64, to: i64, at: u32) -> Result<()> {
        let copies = [
            "INSERT INTO engines SELECT ?2, engine, min(cursor, ?3), version, bytes, horizon
             FROM engines WHERE log = ?1 AND horizon <= ?3",
            "INSERT INTO state SELECT ?2, engine, key, value FROM state
             JOIN engines USING (log, engine) WHERE log = ?1 AND horizon <= ?3",
            "INSERT INTO undo SELECT ?2, engine, undo.version, at, undo.cursor, old FROM undo
             JOIN engines USING (log, engine) WHERE log = ?1 AND horizon <= ?3 AND at <= ?3",
        ];
        for sql in copies {
            self.run(sql, params![from, to, at])?;
        }
        let sql = "SELECT engine, undo.cursor, old FROM undo JOIN engines USING (log, engine)
                   WHERE log = ?1 AND horizon <= ?2 AND at > ?2 ORDER BY undo.version DESC";
        for (engine, cursor, old) in all::<(String, u32, Vec<u8>)>(self.0, sql, params![from, at])?
        {
            let old: Vec<(&str, Option<&[u8]>)> =
                postcard::from_bytes(&old).map_err(StoreError::damaged)?;
            let mut growth = 0;
            for (key, value) in old {
                let undone = self.swap(to, &engine, key, value)?;
                growth += Writes::size(key, value) as i64;
                growth -= Writes::size(key, undone.as_deref()) as i64;
            }
            let sql = "UPDATE engines SET cursor = min(cursor, ?), bytes = bytes + ?
                       WHERE (log, engine) = (?, ?)";
            self.run(sql, params![cursor, growth, to, engine])?;
        }
        Ok(())
    }
}
