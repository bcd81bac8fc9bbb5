//! The full-text index: for each term, the messages that hold it and how much it weighs in each.
//!
//! FTS5 only stores the lists. A term goes in with its BM25 weight as one last digit, so the index
//! needs no positions, counts or lengths, and ranking uses no figure from another session.

use std::ops::Range;

use rusqlite::params;

use super::{Result, Segment, Store, Tx, all};
use crate::terms;

/// How much of the index one step of merging writes.
const MERGE_PAGES: i32 = 256;

/// What a step of merging works on.
pub(super) enum Merge {
    /// A merge that is under way or due.
    Pending,
    /// A new merge of the whole index, which is pending after this step.
    Everything,
}

impl Store {
    /// The messages of a segment that hold a term, each with the term's weight there.
    pub fn postings(&self, segment: &Segment, term: &str) -> Result<Vec<(u32, u8)>> {
        let sql = "SELECT rowid & 0xffffffff FROM terms
                   WHERE terms MATCH ? AND rowid >= ? AND rowid < ?";
        let Range { start, end } = segment.rows();
        let mut postings = Vec::new();
        for weight in 1..=terms::HEAVIEST {
            // A term has only letters, marks and digits, so inside quotes it is never syntax.
            let token = format!("\"{term}{}\"", terms::digit(weight));
            let found = self.read(|db| all(db, sql, params![token, start, end]))?;
            postings.extend(found.into_iter().map(|(seq,)| (seq, weight)));
        }
        Ok(postings)
    }
}

impl Tx<'_> {
    pub(super) fn index(&self, row: i64, terms: &str) -> Result<()> {
        let sql = "INSERT INTO terms (rowid, words) VALUES (?, ?)";
        self.run(sql, params![row, terms]).map(drop)
    }

    /// Takes rows out. Their words stay in the file until their part of the index is merged.
    pub(super) fn unindex(&self, rows: Range<i64>) -> Result<()> {
        // Or FTS5 would rewrite its largest parts again for each tenth of a long session that goes.
        self.command("deletemerge", 0)?;
        for row in rows {
            self.run("DELETE FROM terms WHERE rowid = ?", [row])?;
        }
        Ok(())
    }

    /// Does one short step of merging. False if there was nothing to do.
    pub(super) fn merge(&self, what: Merge) -> Result<bool> {
        let pages = match what {
            Merge::Pending => MERGE_PAGES,
            Merge::Everything => -MERGE_PAGES,
        };
        let before = self.0.total_changes();
        self.command("merge", pages)?;
        Ok(self.0.total_changes() - before >= 2)
    }

    fn command(&self, name: &str, value: i32) -> Result<()> {
        let sql = "INSERT INTO terms (terms, rank) VALUES (?, ?)";
        self.run(sql, params![name, value]).map(drop)
    }
}
