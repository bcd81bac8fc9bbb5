//! Opening a connection, and creating or recognising the schema.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::{Result, StoreError, first};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"crel");
/// Covers the tables, the header encoding, the compression dictionary and the search terms.
const VERSION: i32 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(30);
/// SQLite's own handler backs off to 100 ms, and would miss the gaps in another process's long job.
pub(super) const LOCK_POLL: Duration = Duration::from_millis(1);

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(path, flags)?;
    db.busy_handler(Some(wait_for_lock))?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

/// False once it is time to give up.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(LOCK_POLL);
    LOCK_POLL * tries.unsigned_abs() < LOCK_WAIT
}

/// Makes the writer ready, writing nothing unless the database is ours or empty.
pub(super) fn prepare(db: &mut Connection) -> Result<()> {
    let empty = is_empty(db)?;
    if empty {
        // Merging the search index frees pages, and so does forgetting. The file gives them back.
        when_unlocked(db, "PRAGMA auto_vacuum = FULL")?;
    }
    when_unlocked(db, "PRAGMA journal_mode = WAL")?;
    // Deleted text is overwritten, and macOS really flushes.
    db.execute_batch(
        "PRAGMA secure_delete = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608",
    )?;
    if empty {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have won the race.
        if is_empty(&transaction)? {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        transaction.commit()?;
    }
    Ok(())
}

fn is_empty(db: &Connection) -> Result<bool> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    match first::<(i32, i32, i64)>(db, sql, [])? {
        Some((0, 0, 0)) => Ok(true),
        Some((APPLICATION_ID, VERSION, _)) => Ok(false),
        Some((APPLICATION_ID, newer, _)) if newer > VERSION => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::Foreign),
    }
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
