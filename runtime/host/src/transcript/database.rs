//! OpenClaw's own store, `openclaw-agent.sqlite`, whose rows are the lines of a session file.
//!
//! It is only ever read, and a running gateway may go on writing to it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, OpenFlags, Row};

use super::cold::{self, Archive};
use super::error::ReadError;
use super::outline::Outline;
use super::spool::Spool;
use crate::message::MAX_MESSAGE_BYTES;

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The place in a database's header that holds 2 if it uses a write-ahead log.
const JOURNAL_BYTE: usize = 18;

/// One agent's sessions, as OpenClaw stores them.
pub struct OpenClawStore {
    db: Connection,
    path: PathBuf,
    /// When the file was last written, if it is being read without locks.
    unlocked_since: Option<SystemTime>,
    has_cold_storage: bool,
}

/// Why OpenClaw's store could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DatabaseError {
    /// It is damaged, locked, or some other program's.
    #[error("cannot read this as OpenClaw's session store: {0}")]
    Sqlite(String),
    /// It has no such session.
    #[error("OpenClaw's store has no transcript for {0:?}")]
    NoSession(String),
    /// A compressed row does not unpack.
    #[error("row {0} is damaged: {1}")]
    Packed(usize, io::Error),
    /// A write was interrupted, and only a writer can undo it.
    #[error("OpenClaw was stopped in the middle of a write; start it once, so that it recovers")]
    Interrupted,
    /// The gateway started, and wrote to it, while it was being read.
    #[error("OpenClaw wrote to its store while it was being read; try again")]
    Changed,
    /// The session is in cold storage, and its archive is missing or damaged.
    #[error("it is in cold storage, and {} cannot be read: {}", .0.display(), .1)]
    Cold(PathBuf, io::Error),
    /// A row is not a valid entry.
    #[error("row {}: {}", .0.line, .0.problem)]
    Entry(ReadError),
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            Some(rusqlite::ffi::SQLITE_READONLY_ROLLBACK) => Self::Interrupted,
            _ => Self::Sqlite(error.to_string()),
        }
    }
}

impl OpenClawStore {
    /// Opens a file for reading. None if it is not an SQLite database.
    pub fn open(path: &Path) -> Result<Option<Self>, DatabaseError> {
        let real = path.canonicalize().ok();
        let Some((header, path)) = real.and_then(|path| Some((sqlite_header(&path)?, path))) else {
            return Ok(None);
        };
        // A store that uses a write-ahead log and has none is closed. SQLite would start one even
        // to read, which leaves files behind and fails in a read-only folder, so it is read without
        // locks. On network disks OpenClaw uses a rollback journal, and there locks are needed.
        let name = path.to_string_lossy();
        let has = |ending| Path::new(&format!("{name}-{ending}")).exists();
        let is_closed = header[JOURNAL_BYTE] == 2 && !has("wal") && !has("journal");
        let unlocked_since = modified(&path).filter(|_| is_closed);
        let name = name
            .replace('%', "%25")
            .replace('?', "%3f")
            .replace('#', "%23");
        let uri = format!("file:{name}?immutable={}", unlocked_since.is_some());
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let db = Connection::open_with_flags(uri, flags)?;
        let sql = "SELECT count(*) FROM sqlite_schema WHERE name = ?";
        let has_cold_storage = db.query_row(sql, [cold::TABLE], |row| row.get(0))?;
        Ok(Some(Self {
            db,
            path,
            unlocked_since,
            has_cold_storage,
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
        let mut statement = self.db.prepare(&sql)?;
        let keys = statement.query_map([], |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// The transcript of the session with this key, or else with this id. Lines are its rows.
    pub fn read(&self, session: &str) -> Result<Outline, DatabaseError> {
        let spool = self.copy(session);
        if self
            .unlocked_since
            .is_some_and(|since| modified(&self.path) != Some(since))
        {
            return Err(DatabaseError::Changed);
        }
        match spool? {
            spool if spool.lines() == 0 => Err(DatabaseError::NoSession(session.into())),
            spool => spool.read().map_err(DatabaseError::Entry),
        }
    }

    fn copy(&self, session: &str) -> Result<Spool, DatabaseError> {
        // One snapshot, since the gateway may move the session to or from cold storage meanwhile.
        let db = self.db.unchecked_transaction()?;
        let sql = "SELECT coalesce(
                   (SELECT current_session_id FROM session_nodes WHERE session_key = ?1), ?1)";
        let id: String = db.query_row(sql, [session], |row| row.get(0))?;
        let mut spool = Spool::new();
        if self.has_cold_storage
            && let Some(mut archive) = Archive::find(&db, &self.path, &id)?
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

/// Only a regular file is peeked at, since reading from a pipe would take the bytes away.
fn sqlite_header(path: &Path) -> Option<[u8; JOURNAL_BYTE + 1]> {
    let mut header = [0; JOURNAL_BYTE + 1];
    let mut peek = || std::fs::File::open(path)?.read_exact(&mut header);
    (path.is_file() && peek().is_ok() && header.starts_with(MAGIC)).then_some(header)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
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
