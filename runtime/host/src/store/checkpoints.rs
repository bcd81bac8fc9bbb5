//! The summaries that built-in compaction leaves, by creel or by the embedder.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Result, Store, StoreError, Tx, first};

/// A summary that stands for the start of a log.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Checkpoint {
    /// What came before `first_kept`.
    pub summary: String,
    /// The first message that it does not stand for.
    pub first_kept: u32,
    /// The request of a turn that the cut splits, which is kept too.
    pub request: Option<u32>,
    /// Kept user messages that only repeat an earlier one, and are left out. Ascending.
    pub repeats: Vec<u32>,
    /// Whether it dates from store format 1, whose summaries were written with no check for secrets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unscreened: bool,
}

impl Checkpoint {
    /// The checkpoint as it may be shown.
    pub(crate) fn screened(mut self) -> Self {
        if self.unscreened {
            self.summary = creel_identifiers::without_possible_keys(self.summary);
        }
        self
    }
}

impl Store {
    /// The newest checkpoint of a log.
    pub fn checkpoint(&self, log: i64) -> Result<Option<Checkpoint>> {
        let sql = "SELECT checkpoint FROM checkpoints WHERE log = ? ORDER BY at DESC LIMIT 1";
        let row = self.read(|db| first::<(String,)>(db, sql, [log]))?;
        row.map(|(json,)| serde_json::from_str(&json).map_err(StoreError::damaged))
            .transpose()
    }
}

impl Tx<'_> {
    /// Records a checkpoint made when the log had `at` messages. Of two for the same length, the
    /// one that covers more messages is kept. Returns whether anything changed.
    pub fn add_checkpoint(&self, log: i64, at: u32, checkpoint: &Checkpoint) -> Result<bool> {
        let sql = "INSERT INTO checkpoints VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET checkpoint = ?3
                   WHERE checkpoint != ?3 AND checkpoint ->> 'firstKept' <= ?3 ->> 'firstKept'";
        let json = serde_json::json!(checkpoint).to_string();
        Ok(self.run(sql, params![log, at, json])? > 0)
    }

    pub(super) fn copy_checkpoints(&self, from: i64, to: i64, at: u32) -> Result<()> {
        let sql = "INSERT INTO checkpoints SELECT ?, at, checkpoint FROM checkpoints
                   WHERE log = ? AND at <= ? ORDER BY at DESC LIMIT 16";
        self.run(sql, params![to, from, at]).map(drop)
    }
}
