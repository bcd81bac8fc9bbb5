//! What can go wrong with the database, in words that say what to do.

use std::path::PathBuf;

use rusqlite::ErrorCode;

/// A failure of the store. Unless the variant says otherwise, the call changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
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
    /// The file or its folder may not be written to.
    #[error("the store is read-only; to change it, make creel.db and its folder writable")]
    ReadOnly,
    /// Another process held the write lock for too long.
    #[error("another process keeps the store locked")]
    Busy,
    /// Another handle changed the session during this call.
    #[error("another process keeps changing this session")]
    Conflict,
    /// Another version of creel has opened the session since this process did.
    #[error("another version of creel is using this session; restart, and run only one of them")]
    OtherVersion,
    /// Sessions were forgotten and cannot be opened any more, but their text is still in a file.
    #[error(
        "not yet erased from the disk: another program is reading the store, which keeps the old \
         text in its files; close that program and forget the session again"
    )]
    StillReadable {
        /// Their names. It is empty if the text is that of an earlier call.
        forgotten: Vec<String>,
    },
    /// Any other failure of the database.
    #[error("the store cannot be read or written: {0}")]
    Database(String),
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
            _ => Self::Database(error.to_string()),
        }
    }
}
