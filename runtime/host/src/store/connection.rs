//! Opening connections, all with the same guarantees, and emptying the write-ahead log.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{Result, StoreError, first, migrations};

const LOCK_WAIT: Duration = Duration::from_secs(30);
/// SQLite's own handler backs off to 100 ms, and would miss the gaps in another process's long job.
pub(super) const LOCK_POLL: Duration = Duration::from_millis(1);
/// Writers wait while a checkpoint does, so one try must be short.
const CHECKPOINT_TRY: Duration = Duration::from_millis(50);

/// Deleted text is overwritten, and macOS really flushes to the disk. Every connection needs these,
/// because whichever closes last copies the write-ahead log into the database.
const PRAGMAS: &str = "PRAGMA secure_delete = ON;
                       PRAGMA fullfsync = ON;
                       PRAGMA checkpoint_fullfsync = ON;
                       PRAGMA journal_size_limit = 8388608";

pub(super) fn open(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(path, flags)?;
    db.busy_handler(Some(wait_for_lock))?;
    keep_statements(&db)?;
    db.execute_batch(PRAGMAS)?;
    Ok(db)
}

pub(super) fn open_in_memory() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    keep_statements(&db)?;
    // Otherwise a large sort or statement could spill into a temporary file.
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(db)
}

/// Has each statement compiled only once. By default SQLite compiles one with a range again for
/// every new bound, in the hope of a better plan, and a search runs hundreds of those.
fn keep_statements(db: &Connection) -> Result<()> {
    db.set_prepared_statement_cache_capacity(64);
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(())
}

/// False once it is time to give up.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(LOCK_POLL);
    LOCK_POLL * tries.unsigned_abs() < LOCK_WAIT
}

/// Has `work` fail at once where it would wait for another process's lock.
pub(super) fn without_waiting(
    db: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<()>,
) -> Result<()> {
    db.busy_timeout(Duration::ZERO)?;
    let result = work(db);
    db.busy_handler(Some(wait_for_lock))?;
    result
}

/// Makes a connection ready to write, and writes nothing unless the database is ours or empty.
/// Returns whether it held a store of an older format.
pub(super) fn prepare_writer(db: &mut Connection) -> Result<bool> {
    let format = migrations::format_of(db)?;
    if format == 0 {
        // With this, the file shrinks when a session is erased.
        when_unlocked(db, "PRAGMA auto_vacuum = FULL")?;
    }
    when_unlocked(db, "PRAGMA journal_mode = WAL")?;
    if format < migrations::NEWEST {
        migrations::upgrade(db)?;
    }
    Ok((1..migrations::NEWEST).contains(&format))
}

/// SQLite does not wait for the lock that a change of journal mode needs.
fn when_unlocked(db: &Connection, pragma: &str) -> Result<()> {
    let started = Instant::now();
    loop {
        match first::<(String,)>(db, pragma, []) {
            Err(StoreError::Busy) if started.elapsed() < LOCK_WAIT => std::thread::sleep(LOCK_POLL),
            result => return result.map(drop),
        }
    }
}

/// Copies the write-ahead log into the database and truncates it, so that neither file keeps an
/// old version of any page. False if a reader prevented that for the whole of `patience`.
pub(super) fn empty_wal(path: &Path, patience: Duration) -> Result<bool> {
    let (db, started) = (open(path)?, Instant::now());
    db.busy_timeout(CHECKPOINT_TRY.min(patience))?;
    while first(&db, "PRAGMA wal_checkpoint(TRUNCATE)", [])? != Some((false,)) {
        if started.elapsed() >= patience {
            return Ok(false);
        }
        std::thread::sleep(CHECKPOINT_TRY / 5);
    }
    Ok(true)
}
