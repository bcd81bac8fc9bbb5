//! The search index: for each keyword, the messages that hold it and its weight in each.
//!
//! FTS5 only stores the lists, and never sees a word. Its token is the word hashed with a secret of
//! the session's, and then a digit for the weight. Deleting that secret makes the session's entries
//! meaningless at once, so erasing a session does not have to rewrite the index of all the others.

use std::ops::Range;

use rusqlite::{Connection, params};
use siphasher::sip::SipHasher13;

use super::logs::holds_row;
use super::{Result, Segment, SessionId, Store, StoreError, Tx, first};
use crate::keywords::{Keywords, MAX_WEIGHT};

/// How much of the index one step of merging writes.
const MERGE_PAGES: u64 = 256;

pub(super) type Secret = [u8; 16];

/// The messages that hold one keyword.
#[derive(Default)]
pub(crate) struct Postings {
    /// Each message with the keyword's weight in it.
    pub found: Vec<(u32, u8)>,
    /// How many there are in all. It is an estimate if `found` was cut short.
    pub count: f32,
    /// Messages before this one may be missing from `found`.
    pub complete_from: u32,
}

impl Store {
    /// Looks keywords up in segments of one lineage, given oldest first. Of the messages in which a
    /// keyword has any one weight, only the newest `most` are read.
    pub fn postings(
        &self,
        segments: &[Segment],
        keywords: &[String],
        most: usize,
    ) -> Result<Vec<Postings>> {
        self.read(|db| {
            // One transaction spares each of the many queries its own locking.
            let db = db.unchecked_transaction()?;
            let sessions = by_secret(&db, segments)?;
            let length: usize = segments.iter().map(|segment| segment.seqs.len()).sum();
            let end = segments.last().map_or(0, |newest| newest.seqs.end);
            let look_up = |keyword: &String| {
                let mut postings = Postings::default();
                for weight in 1..=MAX_WEIGHT {
                    let mut seqs = Vec::new();
                    for (secret, segments) in sessions.iter().rev() {
                        let mut token = String::new();
                        push_token(secret, keyword, weight, &mut token);
                        read_newest(&db, &token, segments, most, &mut seqs)?;
                    }
                    let mut count = seqs.len() as f32;
                    if let Some(&oldest) = seqs.get(most - 1) {
                        // The unread messages are taken to hold it as often as the newest do.
                        count *= length as f32 / (end - oldest) as f32;
                        postings.complete_from = postings.complete_from.max(oldest);
                    }
                    postings.count += count;
                    postings.found.extend(seqs.iter().map(|&seq| (seq, weight)));
                }
                Ok(postings)
            };
            keywords.iter().map(look_up).collect()
        })
    }
}

/// Splits segments into runs that share a secret. Only a branch shares one with its base, so a
/// run's end is found by halving, and a session that was often rewound needs few queries.
fn by_secret<'a>(db: &Connection, mut rest: &'a [Segment]) -> Result<Vec<(Secret, &'a [Segment])>> {
    let secret_of = |segment: &Segment| -> Result<Secret> {
        let row = first::<(_,)>(db, "SELECT secret FROM logs WHERE id = ?", [segment.log])?;
        Ok(row.ok_or(StoreError::Conflict)?.0)
    };
    let mut runs = Vec::new();
    while let [oldest, later @ ..] = rest {
        let secret = secret_of(oldest)?;
        // A segment that cannot be read ends the run, and then fails as the start of the next.
        let shared = later.partition_point(|it| secret_of(it).is_ok_and(|it| it == secret));
        runs.push((secret, &rest[..=shared]));
        rest = &later[shared..];
    }
    Ok(runs)
}

/// Adds the messages that hold a token to `seqs`, newest first, until it has `most`.
fn read_newest(
    db: &Connection,
    token: &str,
    segments: &[Segment],
    most: usize,
    seqs: &mut Vec<u32>,
) -> Result<()> {
    let sql = "SELECT rowid FROM search_index
               WHERE search_index MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid DESC";
    let (oldest, newest) = (segments[0].rows(), segments[segments.len() - 1].rows());
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(params![token, oldest.start, newest.end])?;
    while seqs.len() < most
        && let Some(row) = rows.next()?
    {
        let row: i64 = row.get(0)?;
        if holds_row(segments, row) {
            seqs.push(row as u32);
        }
    }
    Ok(())
}

/// Seven letters or digits of the hash are enough: in a session with a million different words, one
/// query word in 78,000 has the token of another.
fn push_token(secret: &Secret, keyword: &str, weight: u8, out: &mut String) {
    const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
    let mut hash = SipHasher13::new_with_key(secret).hash(keyword.as_bytes());
    for _ in 0..7 {
        out.push(DIGITS[(hash % 36) as usize].into());
        hash /= 36;
    }
    out.push(DIGITS[usize::from(weight)].into());
}

impl Tx<'_> {
    pub(super) fn index(&self, row: i64, secret: &Secret, keywords: &Keywords) -> Result<()> {
        let mut tokens = String::new();
        for (keyword, weight) in keywords.iter() {
            push_token(secret, keyword, weight, &mut tokens);
            tokens.push(' ');
        }
        let sql = "INSERT OR REPLACE INTO search_index (rowid, tokens) VALUES (?, ?)";
        self.run(sql, params![row, tokens]).map(drop)
    }

    /// Marks rows as deleted. Their tokens take up room until their part of the index is merged.
    pub(super) fn unindex(&self, rows: Range<i64>) -> Result<()> {
        // Otherwise FTS5 would rewrite its largest parts for each tenth of a long session that goes.
        self.command("deletemerge", 0)?;
        for row in rows {
            self.run("DELETE FROM search_index WHERE rowid = ?", [row])?;
        }
        Ok(())
    }

    /// Makes all of a session's tokens meaningless. Messages of its that a fork still reads are
    /// indexed again when they are next needed.
    pub(super) fn replace_secret(&self, session: SessionId) -> Result<()> {
        let sql = "UPDATE logs SET secret = randomblob(16), derived = start WHERE session = ?";
        self.run(sql, [session]).map(drop)
    }

    /// Takes one short step towards freeing the room of deleted rows, and returns whether another is
    /// due. It writes a page for every two rows in `deleted`, and takes them off that count, so the
    /// work follows what was erased. Later writes merge whatever is left.
    pub(super) fn shrink_index(&self, deleted: &mut u64) -> Result<bool> {
        let pages = deleted.div_ceil(2).min(MERGE_PAGES);
        *deleted = deleted.saturating_sub(2 * pages);
        self.command("deletemerge", 10)?;
        let before = self.0.total_changes();
        self.command("merge", pages as i64)?;
        // FTS5 documents fewer than two changes as the sign that there was nothing to merge.
        Ok(*deleted > 0 && self.0.total_changes() - before >= 2)
    }

    fn command(&self, name: &str, value: i64) -> Result<()> {
        let sql = "INSERT INTO search_index (search_index, rank) VALUES (?, ?)";
        self.run(sql, params![name, value]).map(drop)
    }
}
