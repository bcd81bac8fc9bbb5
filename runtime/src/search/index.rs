//! The full-text index: for each term, the messages that hold it and how much it weighs in each.
//!
//! FTS5 only stores the lists. A term goes in with its BM25 weight as one last digit, so the index
//! needs no positions, counts or lengths, and ranking uses no figure from another session.

use std::collections::HashMap;
use std::ops::Range;

use rusqlite::{Connection, params};

use super::{stem, text, words};
use crate::message::Content;

pub(crate) const SCHEMA: &str = "
    CREATE VIRTUAL TABLE terms USING fts5(
        words, content = '', contentless_delete = 1, detail = none, tokenize = ascii
    );
    INSERT INTO terms (terms, rank) VALUES ('hashsize', 8388608);
";

/// How much of the index one step of merging writes.
const MERGE_PAGES: i32 = 256;

/// Weights run from 1 to this.
const HEAVIEST: u8 = 10;
/// BM25's k1, b and mean length in terms. The mean is fixed, since weights are never revised.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.6;
const TYPICAL_LENGTH: f32 = 60.0;

/// What [`index`] takes for a message. This is the slow part, and needs no database.
pub(crate) fn terms(content: &Content) -> String {
    let mut terms = String::new();
    weigh(&text::of(&content.parts), |term, weight| {
        terms.push_str(term);
        terms.extend([char::from(b'0' + weight - 1), ' ']);
    });
    terms
}

/// Calls `each` once for every term of a text, with its weight there.
pub fn weigh(text: &str, mut each: impl FnMut(&str, u8)) {
    let (mut all, mut ends) = (String::with_capacity(text.len()), Vec::new());
    words::split(text, |word| {
        if stem::push_term(word.text, &mut all) {
            ends.push(all.len());
        }
    });
    let mut counts = HashMap::<&str, f32>::with_capacity(ends.len().min(4096));
    for (start, &end) in std::iter::once(0).chain(ends.iter().copied()).zip(&ends) {
        *counts.entry(&all[start..end]).or_default() += 1.0;
    }
    let length = ends.len() as f32 / TYPICAL_LENGTH;
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
    for (term, count) in counts {
        each(
            term,
            (f32::from(HEAVIEST) * count / (count + damping)).ceil() as u8,
        );
    }
}

pub(crate) fn index(db: &Connection, row: i64, terms: &str) -> rusqlite::Result<()> {
    let sql = "INSERT INTO terms (rowid, words) VALUES (?, ?)";
    db.prepare_cached(sql)?
        .execute(params![row, terms])
        .map(drop)
}

/// Takes rows out. Their words stay in the file until their part of the index is [merged](merge).
pub(crate) fn unindex(db: &Connection, rows: Range<i64>) -> rusqlite::Result<()> {
    // Or FTS5 would rewrite its largest parts again for each tenth of a long session that goes.
    db.execute_batch("INSERT INTO terms (terms, rank) VALUES ('deletemerge', 0)")?;
    let mut delete = db.prepare_cached("DELETE FROM terms WHERE rowid = ?")?;
    for row in rows {
        delete.execute([row])?;
    }
    Ok(())
}

/// What a step of merging works on.
pub(crate) enum Merge {
    /// A merge that is under way or due.
    Pending,
    /// A new merge of the whole index, which is pending after this step.
    Everything,
}

/// Does one short step of merging. False if there was nothing to do.
pub(crate) fn merge(db: &Connection, what: Merge) -> rusqlite::Result<bool> {
    let pages = match what {
        Merge::Pending => MERGE_PAGES,
        Merge::Everything => -MERGE_PAGES,
    };
    let before = db.total_changes();
    db.execute(
        "INSERT INTO terms (terms, rank) VALUES ('merge', ?)",
        [pages],
    )?;
    Ok(db.total_changes() - before >= 2)
}

/// Calls `each` with every row in a range that holds a term, and the term's weight there.
pub fn postings(
    db: &Connection,
    term: &str,
    rows: &Range<i64>,
    mut each: impl FnMut(i64, u8),
) -> rusqlite::Result<()> {
    let sql = "SELECT rowid FROM terms WHERE terms MATCH ? AND rowid >= ? AND rowid < ?";
    let mut statement = db.prepare_cached(sql)?;
    for weight in 1..=HEAVIEST {
        // A term has only letters, marks and digits, so inside quotes it is never syntax.
        let token = format!("\"{term}{}\"", weight - 1);
        let mut found = statement.query(params![token, rows.start, rows.end])?;
        while let Some(row) = found.next()? {
            each(row.get(0)?, weight);
        }
    }
    Ok(())
}
