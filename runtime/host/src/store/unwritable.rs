//! A store that may not be written to, such as a backup on a read-only disk.

use std::path::Path;
use std::time::Duration;

use creel_core::header;
use rusqlite::Connection;
use rusqlite::backup::Backup;
use rustix::fs::{Access, access};

use super::{Result, first, migrations};
use crate::read_only::ReadOnly;

/// Writing takes the folder too, since SQLite makes its side files there.
pub(super) fn is_unwritable(path: &Path) -> bool {
    let is_refused = |path: &Path| access(path, Access::WRITE_OK).is_err();
    path.exists() && (is_refused(path) || path.parent().is_some_and(is_refused))
}

pub(super) fn open_as_it_is(path: &Path) -> Result<Connection> {
    Ok(ReadOnly::open(path.canonicalize()?, true)?.db)
}

/// The store itself, or a nameless temporary copy if it must be migrated or rebuilt to be read.
pub(super) fn open(path: &Path) -> Result<Connection> {
    let db = open_as_it_is(path)?;
    let stale = "SELECT id FROM logs WHERE version != ? OR derived < length";
    if migrations::format_of(&db)? == migrations::NEWEST
        && first::<(i64,)>(&db, stale, [header::VERSION])?.is_none()
    {
        return Ok(db);
    }
    let mut copy = Connection::open("")?;
    Backup::new(&db, &mut copy)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
    migrations::upgrade(&mut copy)?;
    Ok(copy)
}
