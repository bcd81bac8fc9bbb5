//! OpenClaw's own store, `openclaw-agent.sqlite`, whose rows are the lines of a session file.
//!
//! It is only ever read, and a running gateway may go on writing to it.

use std::io::{self, Read};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, Row};

use super::error::ReadError;
use super::outline::Outline;
use super::spool::Spool;
use crate::message::MAX_MESSAGE_BYTES;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";

/// One agent's sessions, as OpenClaw stores them.
pub struct OpenClawStore(Connection);

/// Why OpenClaw's store could not be read.
#[derive(Debug, thiserror::Error)]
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
    /// A row is not a valid entry.
    #[error("row {}: {}", .0.line, .0.problem)]
    Entry(ReadError),
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error.to_string())
    }
}

impl OpenClawStore {
    /// Opens a file for reading. None if it is not an SQLite database.
    pub fn open(path: &Path) -> Result<Option<Self>, DatabaseError> {
        let Some(path) = path.canonicalize().ok().filter(|path| is_sqlite(path)) else {
            return Ok(None);
        };
        // With no write-ahead log nobody has it open. SQLite would start one even to read, which
        // leaves files behind, and fails in a folder that is read-only.
        let name = path.to_string_lossy();
        let is_idle = !Path::new(&format!("{name}-wal")).exists();
        let name = name
            .replace('%', "%25")
            .replace('?', "%3f")
            .replace('#', "%23");
        let uri = format!("file:{name}?immutable={is_idle}");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Ok(Some(Self(Connection::open_with_flags(uri, flags)?)))
    }

    /// The keys of the sessions that have a transcript, such as `agent:main:main`.
    pub fn keys(&self) -> Result<Vec<String>, DatabaseError> {
        let sql = "SELECT session_key FROM session_nodes WHERE EXISTS
                   (SELECT 1 FROM transcript_events WHERE session_id = current_session_id)
                   ORDER BY session_key";
        let mut statement = self.0.prepare(sql)?;
        let keys = statement.query_map([], |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// The transcript of the session with this key, or else with this id. Lines are its rows.
    pub fn read(&self, session: &str) -> Result<Outline, DatabaseError> {
        let sql = "SELECT * FROM transcript_events WHERE session_id = coalesce(
                   (SELECT current_session_id FROM session_nodes WHERE session_key = ?1), ?1)
                   ORDER BY seq";
        let mut statement = self.0.prepare(sql)?;
        let mut rows = statement.query([session])?;
        let mut spool = Spool::new();
        while let Some(row) = rows.next()? {
            let entry = entry(row, spool.lines() + 1)?;
            spool.push(&entry).map_err(DatabaseError::Entry)?;
        }
        if spool.lines() == 0 {
            return Err(DatabaseError::NoSession(session.into()));
        }
        spool.read().map_err(DatabaseError::Entry)
    }
}

/// Only a regular file is peeked at, since reading from a pipe would take the bytes away.
fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    let mut peek = || std::fs::File::open(path)?.read_exact(&mut start);
    path.is_file() && peek().is_ok() && &start == MAGIC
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
