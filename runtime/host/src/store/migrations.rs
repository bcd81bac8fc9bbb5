//! Recognising a store's format, and bringing it up to date.
//!
//! All the migrations that a store needs run in one transaction, so a kill leaves it as it was.
//! A migration uses nothing from the rest of creel, because that will change and it must not.

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, TransactionBehavior};
use serde::Deserialize;

use super::{Result, StoreError, first};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"crel");
/// The first takes format 1 to format 2, and so on.
const MIGRATIONS: [&str; 2] = [
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
];
/// The format that `schema.sql` describes. It covers the tables and how bodies are compressed.
pub(super) const NEWEST: usize = MIGRATIONS.len() + 1;

/// The format of a store, or 0 for an empty database. Any other database is an error.
pub(super) fn format_of(db: &Connection) -> Result<usize> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    match first::<(i32, i32, i64)>(db, sql, [])? {
        Some((0, 0, 0)) => Ok(0),
        Some((APPLICATION_ID, format, _)) if format > NEWEST as i32 => {
            Err(StoreError::Newer(format))
        }
        Some((APPLICATION_ID, format @ 1.., _)) => Ok(format as usize),
        _ => Err(StoreError::Foreign),
    }
}

/// Creates the tables of an empty database, or migrates those of an older store.
pub(super) fn upgrade(db: &mut Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("format_1_digest", 1, flags, |call| {
        Ok(format_1_digest(call.get_raw(0).as_blob().unwrap_or(&[])))
    })?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have done the work while this one waited for the lock.
    let scripts = match format_of(&transaction)? {
        0 => &[include_str!("schema.sql")],
        format => &MIGRATIONS[format - 1..],
    };
    for script in scripts {
        transaction.execute_batch(script)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", NEWEST as i32)?;
    Ok(transaction.commit()?)
}

/// A header as format 1 encoded it with postcard, which stores no field names. An enum without
/// fields is encoded like its index.
#[derive(Deserialize)]
struct Format1Header {
    _seq_and_format: (u32, u32),
    _kind_and_time: (u32, Option<u64>),
    _parts: Vec<(u32, u32, u32, u16, u64, u32)>,
    _links: Vec<Format1Link>,
    _tokens_and_bytes: (u32, u32),
    _totals: (u64, u64, u32),
    _group_request_and_pinned: (u32, Option<u32>, Option<u32>),
    written_under: u64,
}

#[derive(Deserialize)]
enum Format1Link {
    None,
    Answers { _seq: u32, _part: u16 },
    Failed { _seq: u32 },
    Duplicate,
    Orphan,
}

/// A damaged header gets a digest that no request has, which only costs the reply its thinking.
fn format_1_digest(header: &[u8]) -> i64 {
    let header = postcard::from_bytes::<Format1Header>(header);
    header.map_or(u64::MAX, |header| header.written_under) as i64
}
