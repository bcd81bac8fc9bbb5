//! The full-text index: for each term, the messages that hold it and how much it weighs in each.
//!
//! FTS5 only stores the lists. A term goes in with its BM25 weight as one last digit, so the index
//! needs no positions, counts or lengths, and ranking uses no figure from another session.

use std::ops::Range;

use rusqlite::params;

use super::{Result, Segment, Store, Tx, all, first};
use crate::terms;

/// How much of the index one step of merging writes.
const MERGE_PAGES: i32 = 256;

/// FTS5 lists a segment's deleted rows in pages of its own, whose ids start here.
const FIRST_TOMBSTONE_PAGE: i64 = 1 << 53;
/// No message has this row id.
const SPARE_ROW: i64 = 0;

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

    /// One short step towards an index without the words of deleted rows. False once it is one.
    pub(super) fn purge_index(&self) -> Result<bool> {
        let sql = "SELECT id FROM terms_data WHERE id >= ?";
        if first::<(i64,)>(self.0, sql, [FIRST_TOMBSTONE_PAGE])?.is_none() {
            return Ok(false);
        }
        let before = self.0.total_changes();
        self.command("merge", MERGE_PAGES)?;
        // So few changes mean that no merge is under way, or that newer segments have stalled it.
        if self.0.total_changes() - before < 2 {
            // A second segment. One that is merged alone rises a level each time, and FTS5 cannot
            // read an index of 2,000 levels.
            self.index(SPARE_ROW, "spare")?;
            self.unindex(SPARE_ROW..SPARE_ROW + 1)?;
            // A negative number starts a merge of everything.
            self.command("merge", -MERGE_PAGES)?;
        }
        Ok(true)
    }

    fn command(&self, name: &str, value: i32) -> Result<()> {
        let sql = "INSERT INTO terms (terms, rank) VALUES (?, ?)";
        self.run(sql, params![name, value]).map(drop)
    }
}
