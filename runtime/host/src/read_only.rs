//! Opening an SQLite database so that neither it nor its folder is changed.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, OpenFlags};

/// A database that another program may go on writing to.
pub struct ReadOnly {
    pub db: Connection,
    /// With its links resolved.
    pub path: PathBuf,
    /// When the file was last written, if it is being read without locks.
    unlocked_since: Option<SystemTime>,
}

impl ReadOnly {
    /// `path` must hold no link, since the side files lie beside the real one.
    pub fn open(path: PathBuf, uses_wal: bool) -> rusqlite::Result<Self> {
        // A store that uses a write-ahead log and has none is closed. SQLite would start one even
        // to read, which leaves files behind and fails in a read-only folder, so it is read without
        // locks. On network disks OpenClaw uses a rollback journal, and there locks are needed.
        let name = path.to_string_lossy();
        let has = |ending| Path::new(&format!("{name}-{ending}")).exists();
        let is_closed = uses_wal && !has("wal") && !has("journal");
        let unlocked_since = modified(&path).filter(|_| is_closed);
        let uri = format!("{}?immutable={}", uri(&path), unlocked_since.is_some());
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Ok(Self {
            db: Connection::open_with_flags(uri, flags)?,
            path,
            unlocked_since,
        })
    }

    /// Whether a writer has come while it was read without locks, so that what was read is unsound.
    pub fn has_changed(&self) -> bool {
        (self.unlocked_since).is_some_and(|since| modified(&self.path) != Some(since))
    }
}

fn uri(path: &Path) -> String {
    let name = path.to_string_lossy().replace('%', "%25");
    format!("file:{}", name.replace('?', "%3f").replace('#', "%23"))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
