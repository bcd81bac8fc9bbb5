//! What the readers of other programs' SQLite stores share.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::error::ReadError;
use crate::read_only::ReadOnly;

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The place in a database's header that holds 2 if it uses a write-ahead log.
const JOURNAL_BYTE: usize = 18;

/// Why the store of OpenClaw or of lossless-claw could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DatabaseError {
    /// It is damaged, locked, or some other program's.
    #[error("cannot read this as OpenClaw's session store or lossless-claw's: {0}")]
    Sqlite(String),
    /// It has no such session.
    #[error("the store has no transcript for {0:?}")]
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

/// Opens a file for reading. None if it is not an SQLite database.
pub fn open(path: &Path) -> Result<Option<ReadOnly>, DatabaseError> {
    let real = path.canonicalize().ok();
    let Some((header, path)) = real.and_then(|path| Some((sqlite_header(&path)?, path))) else {
        return Ok(None);
    };
    Ok(Some(ReadOnly::open(path, header[JOURNAL_BYTE] == 2)?))
}

pub fn has_table(file: &ReadOnly, table: &str) -> Result<bool, DatabaseError> {
    let sql = "SELECT count(*) FROM sqlite_schema WHERE name = ?";
    Ok(file.db.query_row(sql, [table], |row| row.get(0))?)
}

/// Only a regular file is peeked at, since reading from a pipe would take the bytes away.
fn sqlite_header(path: &Path) -> Option<[u8; JOURNAL_BYTE + 1]> {
    let mut header = [0; JOURNAL_BYTE + 1];
    let mut peek = || std::fs::File::open(path)?.read_exact(&mut header);
    (path.is_file() && peek().is_ok() && header.starts_with(MAGIC)).then_some(header)
}
