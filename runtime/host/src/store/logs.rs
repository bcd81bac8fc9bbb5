//! Logs and their lineage. A branch or a fork is a new log that continues the start of an older one.

use std::ops::Range;

use creel_core::header;
use rusqlite::params;

use super::{Result, SessionId, Store, StoreError, Tx, all, first};

/// The tables that hold what engines have made of a log.
pub(super) const ENGINE_TABLES: [&str; 4] = ["accepted_plans", "engines", "state", "undo"];

/// The part of a lineage that one log holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub(crate) log: i64,
    /// The conversation that the log belongs to. A fork inherits segments of another.
    pub(crate) conversation: i64,
    /// Its messages.
    pub seqs: Range<u32>,
}

impl Segment {
    /// The same log's messages in another range.
    pub(crate) fn with_seqs(&self, seqs: Range<u32>) -> Self {
        Self { seqs, ..*self }
    }

    /// The ids of its rows, in the tables of messages.
    pub(super) fn rows(&self) -> Range<i64> {
        row_id(self.log, self.seqs.start)..row_id(self.log, self.seqs.end)
    }
}

/// Whether a row is one of those in a lineage's segments, and not in a branch that it has left.
pub(crate) fn holds_row(lineage: &[Segment], row: i64) -> bool {
    let place = lineage.partition_point(|segment| segment.rows().end <= row);
    (lineage.get(place)).is_some_and(|segment| segment.rows().contains(&row))
}

pub(crate) fn row_id(log: i64, seq: u32) -> i64 {
    log << 32 | i64::from(seq)
}

/// One of the logs that resets divide a session into.
pub(crate) struct ResetLog {
    pub log: i64,
    pub conversation: i64,
    pub length: u32,
    /// How many of its first messages repeat the end of the log before.
    pub carried: u32,
    /// How many resets come before it in the session's transcript. That is its place among the
    /// logs, unless some were pruned or were taken over from lossless-claw.
    pub resets: i64,
    /// How many of its first messages came from lossless-claw, and are not in the transcript.
    pub prelude: u32,
}

impl Store {
    /// The segments of a log, oldest first. The last is the log's own, even when it is empty.
    ///
    /// Each rewind adds a segment, so those that it shares with a `known` lineage are not read again.
    /// Also returns how many of the first segments were taken from there.
    pub fn lineage(&self, log: i64, known: &[Segment]) -> Result<(Vec<Segment>, usize)> {
        self.read(|db| {
            // One transaction spares each of the many queries its own locking.
            let db = &db.unchecked_transaction()?;
            let (mut segments, mut shared) = (Vec::new(), 0);
            let (mut next, mut end) = (Some(log), u32::MAX);
            while let Some(log) = next {
                // Only an inherited log may have outlived its session.
                let sql = "SELECT base, conversation, start, length FROM logs
                           WHERE id = ? AND (? OR session IN (SELECT id FROM sessions))";
                let (base, conversation, start, length): (Option<i64>, _, u32, u32) =
                    first(db, sql, params![log, !segments.is_empty()])?
                        .ok_or(StoreError::Conflict)?;
                segments.push(Segment {
                    log,
                    conversation,
                    seqs: start..length.min(end),
                });
                if let Ok(place) = known.binary_search_by_key(&log, |it| it.log) {
                    shared = place;
                    break;
                }
                // A base is always older, so a damaged row cannot make this loop endless.
                (next, end) = (base.filter(|&base| base < log), start);
            }
            segments.reverse();
            Ok(([&known[..shared], &segments].concat(), shared))
        })
    }

    /// The logs that resets ended before this one, oldest first, and then this one.
    pub fn logs_across_resets(&self, log: i64) -> Result<Vec<ResetLog>> {
        // An import can put newer logs first. The limit keeps a damaged row from making this endless.
        let sql = "WITH RECURSIVE chain AS (
                       SELECT *, 0 AS age FROM logs WHERE id = ? UNION ALL
                       SELECT logs.*, age + 1 FROM logs, chain WHERE logs.id = chain.previous
                       LIMIT (SELECT ifnull(max(id), 0) FROM logs))
                   SELECT id, conversation, length, carried,
                          sum(skipped + 1) OVER (ORDER BY age DESC) - 1, prelude
                   FROM chain ORDER BY age DESC";
        let rows = self.read(|db| all(db, sql, [log]))?;
        let reset_log = |(log, conversation, length, carried, resets, prelude)| ResetLog {
            log,
            conversation,
            length,
            carried,
            resets,
            prelude,
        };
        Ok(rows.into_iter().map(reset_log).collect())
    }
}

impl Tx<'_> {
    /// Gives the session an empty log, after the one that a reset ends.
    pub fn start_log(
        &self,
        session: SessionId,
        previous: Option<i64>,
        carried: u32,
    ) -> Result<i64> {
        let sql = "INSERT INTO logs (session, start, length, previous, carried, version)
                   VALUES (?, 0, 0, ?, ?, ?)";
        self.run(sql, params![session, previous, carried, header::VERSION])?;
        let log = self.new_log()?;
        self.move_to(session, log).map(|()| log)
    }

    /// Gives the session a log that continues the first `at` messages of a lineage, with the
    /// checkpoints and engine state of that time. A fork gets nothing from before the last reset.
    /// Returns the new log. It is a conflict if those messages have been erased or pruned.
    pub fn branch(&self, session: SessionId, lineage: &[Segment], at: u32) -> Result<i64> {
        let from = lineage.last().ok_or(StoreError::Conflict)?.log;
        let base = lineage.iter().rfind(|segment| segment.seqs.start < at);
        let sql = "INSERT INTO logs (session, base, start, length, previous, carried,
                                     version, derived, skipped, prelude, conversation)
                   SELECT ?1, ?2, ?3, ?3, iif(session = ?1, previous, NULL),
                          iif(session = ?1, min(carried, ?3), 0),
                          ?5, ?3,
                          iif(session = ?1, skipped, 0), iif(session = ?1, min(prelude, ?3), 0),
                          iif(session = ?1, conversation, 0)
                   FROM logs WHERE id = ?4 AND session IN (SELECT id FROM sessions)
                   AND (?2 IS NULL OR ?3 <= (SELECT length FROM logs WHERE id = ?2))";
        let base = base.map(|base| base.log);
        if self.run(sql, params![session, base, at, from, header::VERSION])? == 0 {
            return Err(StoreError::Conflict);
        }
        let log = self.new_log()?;
        self.copy_checkpoints(from, log, at)?;
        self.copy_state(from, log, at)?;
        self.pass_versions(session, from, log, at)?;
        self.move_to(session, log).map(|()| log)
    }

    /// The log that was just inserted. Unless it continues a conversation, it gives one its id.
    fn new_log(&self) -> Result<i64> {
        let log = self.0.last_insert_rowid();
        let sql = "UPDATE logs SET conversation = id WHERE id = ? AND conversation = 0";
        self.run(sql, [log]).map(|_| log)
    }

    /// Makes a log the session's present one. No engine will run on the old one, so its state goes.
    fn move_to(&self, session: SessionId, log: i64) -> Result<()> {
        for table in ENGINE_TABLES {
            let sql =
                format!("DELETE FROM {table} WHERE log = (SELECT log FROM sessions WHERE id = ?)");
            self.run(&sql, [session])?;
        }
        let sql = "UPDATE sessions SET log = ? WHERE id = ?";
        self.run(sql, [log, session]).map(drop)
    }
}
