//! How far one engine has got with one log.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::super::history::History;
use crate::error::Result;
use crate::log::Log;
use crate::store::{Progress, StoreError, Writes};

/// An engine that stored nothing has nothing to lose by seeing messages again after a crash, so its
/// cursor may run this far ahead of the store, which saves a write on every request.
const UNSAVED_CURSOR: u32 = 256;
/// How much of the state stays in memory once it has been read. Most requests read the same values.
const REMEMBERED_BYTES: usize = 64 << 10;

/// It is good until the history is read again.
#[derive(Clone)]
pub struct EngineState {
    /// What the store keeps the engine's state under.
    pub key: String,
    pub progress: Progress,
    pub is_bootstrapped: bool,
    /// What the engine wrote while there was no stored session to keep it in.
    pub unsaved: Writes,
    saved_cursor: u32,
    remembered: Arc<Mutex<Remembered>>,
}

/// Values that have been read since the last commit.
#[derive(Default)]
struct Remembered {
    values: HashMap<String, Option<Vec<u8>>>,
    bytes: usize,
}

impl EngineState {
    pub fn load(history: &History, key: &str) -> Result<Self> {
        let progress = history.store().progress(history.log.id(), key)?;
        // Newer state could speak of messages that this handle has not seen.
        history.expect_current()?;
        Ok(Self {
            key: key.into(),
            progress,
            is_bootstrapped: progress.version > 0,
            unsaved: Writes::default(),
            saved_cursor: progress.cursor,
            remembered: Arc::default(),
        })
    }

    /// The stored value under a key.
    pub fn get(&self, log: &Log, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let Remembered { values, bytes } = &mut *self.remembered.lock();
        if let Some(value) = values.get(key) {
            return Ok(value.clone());
        }
        let value = (log.store()).state(log.id(), &self.key, self.progress.version, key)?;
        // A key that has no value takes room here too.
        let size = Writes::size(key, Some(value.as_deref().unwrap_or_default())) as usize;
        if *bytes + size <= REMEMBERED_BYTES {
            *bytes += size;
            values.insert(key.into(), value.clone());
        }
        Ok(value)
    }

    /// The state after a hook that wrote this, and that may have moved the cursor.
    pub async fn commit(
        mut self,
        history: &mut History,
        writes: Writes,
        cursor: Option<u32>,
    ) -> Result<Self> {
        self.progress.cursor = cursor.unwrap_or(self.progress.cursor);
        self.is_bootstrapped = true;
        let (key, read) = (self.key.clone(), self.progress);
        if history.id().is_none() {
            self.unsaved = writes;
        } else if !writes.is_empty()
            || read.version == 0
            || read.cursor - self.saved_cursor >= UNSAVED_CURSOR
        {
            let (log, at) = (history.log.id(), history.log.len());
            let commit =
                history.write_async(move |tx| tx.commit_state((log, &key), at, read, &writes));
            self.progress = commit.await?;
            (self.saved_cursor, self.remembered) = (read.cursor, Arc::default());
        }
        Ok(self)
    }
}
