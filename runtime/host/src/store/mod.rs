//! The SQLite database behind every session.
//!
//! A lock is held for one short closure, and never while a guest or a model runs. A file that is
//! not ours, or is of a newer format, is never written to.

mod adoption;
mod backup;
mod bodies;
mod checkpoints;
mod connection;
mod conversations;
mod erase;
mod error;
mod holders;
mod index;
mod logs;
mod memories;
mod memos;
mod messages;
mod migrations;
mod prune;
mod sessions;
mod state;
mod summaries;
mod unwritable;
mod versions;

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

pub use checkpoints::Checkpoint;
pub use conversations::Conversation;
pub use error::StoreError;
pub use holders::Holder;
pub use logs::Segment;
pub use prune::Prunable;
pub use sessions::SessionSummary;
pub(crate) use {
    backup::backup,
    bodies::Body,
    conversations::SessionRow,
    index::{BlockId, NewBlock, Posting},
    logs::{holds_row, row_id},
    memories::{Memory, MemoryWrites},
    messages::{NewRow, NewRows},
    sessions::{Head, SessionId},
    state::{Progress, Writes},
};

use creel_support::blocking::blocking_if;
use creel_support::private;

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

const FILE: &str = "creel.db";
/// Each connection holds two files open, and macOS allows a process only 256.
const READERS: usize = 16;

/// A handle on one database, shared by all sessions of a runtime.
#[derive(Clone)]
pub(crate) struct Store(Arc<Connections>);

struct Connections {
    writer: Mutex<Connection>,
    /// Opened as they are needed. In WAL mode they never wait for the writer.
    readers: [Mutex<Option<Connection>>; READERS],
    /// None in memory and for a read-only store, where the writer is the only connection.
    path: Option<PathBuf>,
    is_read_only: bool,
    /// How many erasures have left old pages in the files because a reader was using them.
    overwrites_owed: AtomicUsize,
}

/// Whether a write must outlive a power cut.
#[derive(Clone, Copy)]
pub(crate) enum Durability {
    /// On disk before the call returns.
    Synced,
    /// Can be derived again, so it waits for the next sync.
    Derived,
    /// Like `Derived`, and needed for reading, so that even a read-only store takes it in its copy.
    Rebuilt,
}

/// The writes of one transaction.
pub(crate) struct Tx<'a>(&'a Connection);

impl Store {
    pub fn in_memory() -> Result<Self> {
        Self::new(connection::open_in_memory()?, None)
    }

    pub fn open(home: &Path) -> Result<Self> {
        let path = home.join(FILE);
        let open = || {
            if unwritable::is_unwritable(&path) {
                return Ok(Self::of(unwritable::open(&path)?, None, true));
            }
            private::create_dir(home)?;
            // SQLite would make the file readable by all; its side files copy this one's mode.
            // Never open a file that exists: closing it would drop this process's locks on it.
            match private::open(&path, OpenOptions::new().write(true).create_new(true)) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                created => drop(created),
            }
            Self::new(connection::open(&path)?, Some(path.clone()))
        };
        open().map_err(|error| StoreError::Open {
            path: path.clone(),
            source: Box::new(error),
        })
    }

    fn new(mut writer: Connection, path: Option<PathBuf>) -> Result<Self> {
        let migrated = connection::prepare_writer(&mut writer)?;
        let store = Self::of(writer, path, false);
        if migrated {
            // A migration may have erased sessions.
            store.overwrite_soon()?;
        }
        Ok(store)
    }

    fn of(writer: Connection, path: Option<PathBuf>, is_read_only: bool) -> Self {
        Self(Arc::new(Connections {
            writer: Mutex::new(writer),
            readers: Default::default(),
            path,
            is_read_only,
            overwrites_owed: AtomicUsize::new(0),
        }))
    }

    pub fn is_in_memory(&self) -> bool {
        self.0.path.is_none()
    }

    /// Runs queries. `query` must not use the store again.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let Some(path) = &self.0.path else {
            return query(&self.0.writer.lock());
        };
        let readers = &self.0.readers;
        let idle = readers.iter().find_map(Mutex::try_lock);
        let mut reader = idle.unwrap_or_else(|| readers[fastrand::usize(..READERS)].lock());
        match &*reader {
            Some(open) => query(open),
            None => query(reader.insert(connection::open(path)?)),
        }
    }

    /// Like [`read`](Self::read), for queries so short that a write may wait for them. They use the
    /// writer if it is idle: after each commit, every other connection must read its pages again.
    fn read_briefly<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        match self.0.writer.try_lock() {
            Some(writer) => query(&writer),
            None => self.read(query),
        }
    }

    /// Runs one transaction. `change` must not use the store again.
    pub fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        if self.0.is_read_only && !matches!(durability, Durability::Rebuilt) {
            return Err(StoreError::ReadOnly);
        }
        let commit = || transact(&mut self.0.writer.lock(), durability, change);
        blocking_if(self.0.path.is_some(), commit)
    }

    /// Stores what only saves work later. Its caller is a reader, so it waits for no lock, and a
    /// failure, as on a full or read-only disk, is no error.
    pub fn write_if_idle(&self, change: impl FnOnce(&Tx) -> Result<()>) {
        if let Some(mut writer) = self.0.writer.try_lock() {
            let commit = |db: &mut _| transact(db, Durability::Derived, change);
            drop(connection::without_waiting(&mut writer, commit));
        }
    }
}

fn transact<T>(
    writer: &mut Connection,
    durability: Durability,
    change: impl FnOnce(&Tx) -> Result<T>,
) -> Result<T> {
    writer.execute_batch(match durability {
        Durability::Synced => "PRAGMA synchronous = FULL",
        Durability::Derived | Durability::Rebuilt => "PRAGMA synchronous = NORMAL",
    })?;
    let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&Tx(&transaction))?;
    transaction.commit()?;
    Ok(value)
}

impl Tx<'_> {
    fn run(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }
}

/// The first row of a query, as a tuple.
fn first<T>(db: &Connection, sql: &str, params: impl rusqlite::Params) -> Result<Option<T>>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(params)?;
    Ok(rows.next()?.map(T::try_from).transpose()?)
}

/// Every row of a query, as tuples.
fn all<T>(db: &Connection, sql: &str, params: impl rusqlite::Params) -> Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    let mut statement = db.prepare_cached(sql)?;
    let rows = statement.query_map(params, |row| T::try_from(row))?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}
