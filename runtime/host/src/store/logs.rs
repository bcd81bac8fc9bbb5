//! Logs, their lineage, and the rows of their messages.

use std::ops::Range;

use rusqlite::params;

use super::{Body, Result, SessionId, Store, StoreError, Tx, all, first};

/// The tables that hold what engines have made of a log.
pub(super) const DERIVED: [&str; 4] = ["plans", "engines", "state", "undo"];

/// The stretch of a lineage that one log holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub(crate) log: i64,
    /// Its messages.
    pub seqs: Range<u32>,
}

impl Segment {
    /// The ids of its rows, in the message tables and in the search index.
    pub(super) fn rows(&self) -> Range<i64> {
        row_id(self.log, self.seqs.start)..row_id(self.log, self.seqs.end)
    }
}

pub(crate) fn row_id(log: i64, seq: u32) -> i64 {
    log << 32 | i64::from(seq)
}

/// A log as one of the series that resets divide a session into.
pub(crate) struct Era {
    pub log: i64,
    /// How many of its first messages repeat the end of the era before.
    pub carried: u32,
}

/// One message, ready to insert.
pub(crate) struct NewRow<'a> {
    pub header: Vec<u8>,
    pub key: Option<&'a str>,
    pub body: &'a Body,
    pub terms: &'a str,
}

impl Store {
    /// The segments of a log, oldest first. The last is the log's own, even when it is empty.
    pub fn lineage(&self, log: i64) -> Result<Vec<Segment>> {
        self.read(|db| {
            let mut segments = Vec::new();
            let (mut next, mut end) = (Some(log), u32::MAX);
            while let Some(log) = next {
                let sql = "SELECT base, start, length FROM logs
                           JOIN sessions ON sessions.id = session WHERE logs.id = ?";
                let (base, start, length): (Option<i64>, u32, u32) =
                    first(db, sql, [log])?.ok_or(StoreError::Conflict)?;
                let seqs = start..length.min(end);
                segments.push(Segment { log, seqs });
                // A base is always older, so a damaged row cannot make this loop endless.
                (next, end) = (base.filter(|&base| base < log), start);
            }
            segments.reverse();
            Ok(segments)
        })
    }

    /// The logs that resets ended before this one, oldest first, and then this one.
    pub fn eras(&self, log: i64) -> Result<Vec<Era>> {
        let sql = "WITH RECURSIVE eras AS (
                       SELECT id, previous, carried FROM logs WHERE id = ? UNION
                       SELECT logs.id, logs.previous, logs.carried FROM logs, eras
                       WHERE logs.id = eras.previous)
                   SELECT id, carried FROM eras ORDER BY id";
        let rows = self.read(|db| all(db, sql, [log]))?;
        let era = |(log, carried)| Era { log, carried };
        Ok(rows.into_iter().map(era).collect())
    }

    pub fn headers(&self, segment: &Segment) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT header FROM headers WHERE row >= ? AND row < ?";
        let rows = self.rows::<(_,)>(sql, segment)?;
        Ok(rows.into_iter().map(|(header,)| header).collect())
    }

    pub fn bodies(&self, segment: &Segment) -> Result<Vec<(Option<String>, Body)>> {
        let sql = "SELECT key, body FROM bodies WHERE row >= ? AND row < ?";
        let rows = self.rows::<(_, _)>(sql, segment)?.into_iter();
        Ok(rows.map(|(key, body)| (key, Body(body))).collect())
    }

    fn rows<T>(&self, sql: &str, segment: &Segment) -> Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
    {
        let Range { start, end } = segment.rows();
        let rows = self.read(|db| all(db, sql, [start, end]))?;
        if rows.len() != segment.seqs.len() {
            // Forgetting a session is the one thing that takes rows away.
            self.lineage(segment.log)?;
            return Err(StoreError::damaged("messages are missing"));
        }
        Ok(rows)
    }

    pub fn find_key(&self, segment: &Segment, key: &str) -> Result<Option<u32>> {
        let sql = "SELECT row & 0xffffffff FROM bodies INDEXED BY bodies_by_key
                   WHERE key = ? AND row >= ? AND row < ?";
        let Range { start, end } = segment.rows();
        let row = self.read(|db| first(db, sql, params![key, start, end]))?;
        Ok(row.map(|(seq,)| seq))
    }
}

impl Tx<'_> {
    /// A conflict unless a session is still on this log, at this length.
    pub fn expect_end(&self, log: i64, length: u32) -> Result<()> {
        self.append(log, length, &[])
    }

    /// Appends after `length` messages, unless the session has moved on.
    pub fn append(&self, log: i64, length: u32, rows: &[NewRow]) -> Result<()> {
        let sql = "UPDATE logs SET length = length + ? WHERE id = ? AND length = ?
                   AND id = (SELECT log FROM sessions WHERE id = logs.session)";
        if self.run(sql, params![rows.len() as u32, log, length])? == 0 {
            return Err(StoreError::Conflict);
        }
        for (id, row) in (row_id(log, length)..).zip(rows) {
            self.run("INSERT INTO headers VALUES (?, ?)", params![id, row.header])?;
            let body = params![id, row.key, row.body.0];
            self.run("INSERT INTO bodies VALUES (?, ?, ?)", body)?;
            self.index(id, row.terms)?;
        }
        Ok(())
    }

    /// Gives the session an empty log, after the one that a reset ends.
    pub fn start_log(
        &self,
        session: SessionId,
        previous: Option<i64>,
        carried: u32,
    ) -> Result<i64> {
        let sql = "INSERT INTO logs (session, start, length, previous, carried)
                   VALUES (?, 0, 0, ?, ?)";
        self.run(sql, params![session, previous, carried])?;
        let log = self.0.last_insert_rowid();
        self.move_to(session, log).map(|()| log)
    }

    /// Gives the session a log that continues the first `at` messages of a lineage, with the
    /// checkpoints and engine state of that time. A fork leaves the earlier eras behind.
    pub fn branch(&self, session: SessionId, lineage: &[Segment], at: u32) -> Result<()> {
        let from = lineage.last().ok_or(StoreError::Conflict)?.log;
        let base = lineage.iter().rfind(|segment| segment.seqs.start < at);
        let sql = "INSERT INTO logs (session, base, start, length, previous, carried)
                   SELECT ?1, ?2, ?3, ?3, iif(session = ?1, previous, NULL),
                          iif(session = ?1, min(carried, ?3), 0)
                   FROM logs WHERE id = ?4 AND session IN (SELECT id FROM sessions)";
        if self.run(sql, params![session, base.map(|base| base.log), at, from])? == 0 {
            return Err(StoreError::Conflict);
        }
        let log = self.0.last_insert_rowid();
        self.copy_checkpoints(from, log, at)?;
        self.copy_state(from, log, at)?;
        self.move_to(session, log)
    }

    /// No engine ever runs on a log that its session has left, so that log's state goes.
    fn move_to(&self, session: SessionId, log: i64) -> Result<()> {
        for table in DERIVED {
            let sql =
                format!("DELETE FROM {table} WHERE log = (SELECT log FROM sessions WHERE id = ?)");
            self.run(&sql, [session])?;
        }
        let sql = "UPDATE sessions SET log = ? WHERE id = ?";
        self.run(sql, [log, session]).map(drop)
    }
}
