//! What can go wrong with the database, in words that say what to do.

use std::path::PathBuf;

use rusqlite::ErrorCode;

/// A failure of the store. The write that met it changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The database could not be opened.
    #[error("cannot open {}", path.display())]
    Open {
        /// The database file.
        path: PathBuf,
        /// Why not.
        source: Box<StoreError>,
    },
    /// A later creel wrote it.
    #[error("the store has format {0}, from a newer creel; it is untouched, upgrade to read it")]
    Newer(i32),
    /// Another program wrote it.
    #[error("this database is not a creel store; it is untouched")]
    Foreign,
    /// Its contents make no sense.
    #[error("the store is damaged ({0}); nothing was overwritten: restore it, or move it away")]
    Damaged(String),
    /// There is no room to write.
    #[error("the disk is full; nothing was stored")]
    Full,
    /// Another process held the write lock for too long.
    #[error("another process keeps the store locked")]
    Busy,
    /// Another handle changed the session during this call.
    #[error("another process keeps changing this session")]
    Conflict,
    /// Any other failure of SQLite.
    #[error("the store cannot be read or written: {0}")]
    Sqlite(rusqlite::Error),
    /// A failure of the file system.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl StoreError {
    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged(error),
            _ => Self::Sqlite(error),
        }
    }
}
