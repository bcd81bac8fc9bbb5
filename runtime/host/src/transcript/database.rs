//! OpenClaw's own store, `openclaw-agent.sqlite`, whose rows are the lines of a session file.
//!
//! It is only ever read, and a running gateway may go on writing to it.

use std::io::{self, Read};
use std::path::Path;

use rusqlite::Row;

use super::cold::{self, Archive};
use super::outline::Outline;
use super::spool::Spool;
use super::sqlite::{self, DatabaseError};
use crate::message::MAX_MESSAGE_BYTES;
use crate::read_only::ReadOnly;

/// One agent's sessions, as OpenClaw stores them.
pub struct OpenClawStore {
    file: ReadOnly,
    has_cold_storage: bool,
}

impl OpenClawStore {
    /// Opens a file for reading. None if it is not an SQLite database.
    pub fn open(path: &Path) -> Result<Option<Self>, DatabaseError> {
        let Some(file) = sqlite::open(path)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            has_cold_storage: sqlite::has_table(&file, cold::TABLE)?,
            file,
        }))
    }

    /// The keys of the sessions that have a transcript, such as `agent:main:main`.
    pub fn keys(&self) -> Result<Vec<String>, DatabaseError> {
        let is_in =
            |table| format!("EXISTS (SELECT 1 FROM {table} WHERE session_id = current_session_id)");
        let is_cold = if self.has_cold_storage {
            is_in(cold::TABLE)
        } else {
            "FALSE".into()
        };
        let has_rows = is_in("transcript_events");
        let sql = format!(
            "SELECT session_key FROM session_nodes WHERE {has_rows} OR {is_cold} ORDER BY 1"
        );
        let mut statement = self.file.db.prepare(&sql)?;
        let keys = statement.query_map([], |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// The transcript of the session with this key, or else with this id. Lines are its rows.
    pub fn read(&self, session: &str) -> Result<Outline, DatabaseError> {
        let spool = self.copy(session);
        if self.file.has_changed() {
            return Err(DatabaseError::Changed);
        }
        match spool? {
            spool if spool.lines() == 0 => Err(DatabaseError::NoSession(session.into())),
            spool => spool.read().map_err(DatabaseError::Entry),
        }
    }

    fn copy(&self, session: &str) -> Result<Spool, DatabaseError> {
        // One snapshot, since the gateway may move the session to or from cold storage meanwhile.
        let db = self.file.db.unchecked_transaction()?;
        let sql = "SELECT coalesce(
                   (SELECT current_session_id FROM session_nodes WHERE session_key = ?1), ?1)";
        let id: String = db.query_row(sql, [session], |row| row.get(0))?;
        let mut spool = Spool::new();
        if self.has_cold_storage
            && let Some(mut archive) = Archive::find(&db, &self.file.path, &id)?
        {
            let entries = archive.entries();
            let unreadable = |cause| DatabaseError::Cold(archive.path.clone(), cause);
            for entry in entries.map_err(unreadable)? {
                spool
                    .push(&entry.map_err(unreadable)?)
                    .map_err(DatabaseError::Entry)?;
            }
            return Ok(spool);
        }
        let sql = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq";
        let mut statement = db.prepare(sql)?;
        let mut rows = statement.query([id])?;
        while let Some(row) = rows.next()? {
            let entry = entry(row, spool.lines() + 1)?;
            spool.push(&entry).map_err(DatabaseError::Entry)?;
        }
        Ok(spool)
    }
}

fn entry(row: &Row, number: usize) -> Result<String, DatabaseError> {
    if let Some(json) = row.get("event_json")? {
        return Ok(json);
    }
    let packed: Vec<u8> = row.get("event_zstd")?;
    let unpack = || {
        let limit = MAX_MESSAGE_BYTES as u64;
        let mut entry = zstd::Decoder::with_buffer(&packed[..])?.take(limit);
        let json = io::read_to_string(&mut entry)?;
        match entry.limit() {
            0 => Err(io::Error::other(format!(
                "it unpacks to {limit} bytes or more"
            ))),
            _ => Ok(json),
        }
    };
    unpack().map_err(|error| DatabaseError::Packed(number, error))
}
