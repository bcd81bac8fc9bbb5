//! The rows of messages: each body, and the header and index entries that are derived from it.

use std::ops::Range;

use creel_core::header::{self, Header};
use rusqlite::params;

use super::logs::holds_row;
use super::{Body, NewBlock, Result, Segment, Store, StoreError, Tx, all, first, row_id};

/// A read of up to this many rows counts as [brief](Store::read_briefly).
const FEW_ROWS: usize = 8;

/// Consecutive messages, ready to insert.
#[derive(Default)]
pub(crate) struct NewRows<'a> {
    pub messages: Vec<NewRow<'a>>,
    /// The blocks of the search index that they complete.
    pub blocks: Vec<NewBlock>,
}

/// One message, ready to insert.
pub(crate) struct NewRow<'a> {
    key: Option<&'a str>,
    body: &'a Body,
    written_under: u64,
    header: Vec<u8>,
    time_ms: Option<i64>,
}

impl<'a> NewRow<'a> {
    pub fn new(key: Option<&'a str>, body: &'a Body, header: &Header) -> Result<Self> {
        Ok(Self {
            key,
            body,
            written_under: header.written_under,
            header: postcard::to_stdvec(&(header::VERSION, header)).map_err(StoreError::damaged)?,
            time_ms: header.shape.time_ms.and_then(|time| time.try_into().ok()),
        })
    }
}

impl Store {
    pub fn headers(&self, segment: &Segment) -> Result<Vec<Header>> {
        let decode = |(bytes,): (Vec<u8>,)| match postcard::take_from_bytes(&bytes) {
            Ok((header::VERSION, rest)) => postcard::from_bytes(rest).map_err(StoreError::damaged),
            Ok(_) => Err(StoreError::OtherVersion),
            Err(error) => Err(StoreError::damaged(error)),
        };
        let sql = "SELECT header FROM headers WHERE row >= ? AND row < ?";
        self.rows(sql, segment)?.into_iter().map(decode).collect()
    }

    /// When each message was written, if it says, in milliseconds since 1970.
    pub fn times(&self, segment: &Segment) -> Result<Vec<Option<u64>>> {
        let sql = "SELECT time_ms FROM headers WHERE row >= ? AND row < ?";
        let rows = self.rows::<(Option<i64>,)>(sql, segment)?.into_iter();
        Ok(rows.map(|(time,)| time.map(i64::cast_unsigned)).collect())
    }

    pub fn bodies(&self, segment: &Segment) -> Result<Vec<(Option<String>, Body)>> {
        let sql = "SELECT key, body FROM bodies WHERE row >= ? AND row < ?";
        let rows = self.rows::<(_, _)>(sql, segment)?.into_iter();
        Ok(rows.map(|(key, body)| (key, Body(body))).collect())
    }

    pub fn keys(&self, segment: &Segment) -> Result<Vec<Option<String>>> {
        let sql = "SELECT key FROM bodies WHERE row >= ? AND row < ?";
        let rows = self.rows::<(_,)>(sql, segment)?.into_iter();
        Ok(rows.map(|(key,)| key).collect())
    }

    /// Each message's [`Header::written_under`], which its body does not tell.
    pub fn request_digests(&self, segment: &Segment) -> Result<Vec<u64>> {
        let sql = "SELECT written_under FROM bodies WHERE row >= ? AND row < ?";
        let rows = self.rows::<(i64,)>(sql, segment)?.into_iter();
        Ok(rows.map(|(digest,)| digest.cast_unsigned()).collect())
    }

    fn rows<T>(&self, sql: &str, segment: &Segment) -> Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
    {
        let Range { start, end } = segment.rows();
        let query = |db: &_| all(db, sql, [start, end]);
        let rows = match segment.seqs.len() <= FEW_ROWS {
            true => self.read_briefly(query)?,
            false => self.read(query)?,
        };
        if rows.len() != segment.seqs.len() {
            // Only erasing and pruning take rows away, and they shorten the log as they do.
            let own = self.lineage(segment.log, &[])?.0.pop();
            return Err(
                match own.is_some_and(|own| own.seqs.end < segment.seqs.end) {
                    true => StoreError::Conflict,
                    false => StoreError::damaged("messages are missing"),
                },
            );
        }
        Ok(rows)
    }

    /// The newest message of a lineage that has this key.
    pub fn find_key(&self, lineage: &[Segment], key: &str) -> Result<Option<u32>> {
        let sql = "SELECT row FROM keys WHERE key = ? AND row >= ? AND row < ? ORDER BY row DESC";
        let (oldest, newest) = (lineage[0].rows(), lineage[lineage.len() - 1].rows());
        let rows = self.read_briefly(|db| all(db, sql, params![key, oldest.start, newest.end]))?;
        let row = rows.into_iter().find(|&(row,)| holds_row(lineage, row));
        Ok(row.map(|(row,)| row as u32))
    }

    /// The place of the oldest segment whose headers and index entries must be derived again, and
    /// the message to begin with. None if they are all up to date.
    pub fn first_stale(&self, lineage: &[Segment]) -> Result<Option<(usize, u32)>> {
        let sql = "SELECT iif(version = ?, derived, start), version FROM logs WHERE id = ?";
        self.read(|db| {
            let db = db.unchecked_transaction()?;
            for (place, segment) in lineage.iter().enumerate() {
                let row = first::<(u32, u32)>(&db, sql, params![header::VERSION, segment.log])?;
                let (from, version) = row.ok_or(StoreError::Conflict)?;
                if version != header::VERSION || from < segment.seqs.end {
                    return Ok(Some((place, from)));
                }
            }
            Ok(None)
        })
    }
}

impl Tx<'_> {
    /// A conflict unless a session is still on this log, at this length.
    pub fn expect_end(&self, log: i64, length: u32) -> Result<()> {
        self.append(log, length, &NewRows::default())
    }

    /// Appends after `length` messages, unless the session has moved on.
    pub fn append(&self, log: i64, length: u32, rows: &NewRows) -> Result<()> {
        let sql = "UPDATE logs SET length = ?3, derived = iif(derived = ?2, ?3, derived)
                   WHERE id = ?1 AND length = ?2
                   AND id = (SELECT log FROM sessions WHERE id = logs.session)
                   RETURNING version";
        let end = length + rows.messages.len() as u32;
        let updated = first(self.0, sql, params![log, length, end])?;
        let (header::VERSION,) = updated.ok_or(StoreError::Conflict)? else {
            return Err(StoreError::OtherVersion);
        };
        for (id, row) in (row_id(log, length)..).zip(&rows.messages) {
            let values = params![id, row.key, row.body.0, row.written_under.cast_signed()];
            self.run("INSERT INTO bodies VALUES (?, ?, ?, ?)", values)?;
            if let Some(key) = row.key {
                self.run("INSERT INTO keys VALUES (?, ?)", params![key, id])?;
            }
            self.write_header(id, row)?;
        }
        self.add_blocks(log, &rows.blocks)
    }

    /// Replaces the headers and index entries of a log's first stale messages, which begin at
    /// `from`. It does nothing if another handle got there first.
    pub fn replace_stale(&self, log: i64, from: u32, rows: &NewRows) -> Result<()> {
        let sql = "UPDATE logs SET version = ?4, derived = ?3
                   WHERE id = ?1 AND iif(version = ?4, derived, start) = ?2 AND length >= ?3";
        let end = from + rows.messages.len() as u32;
        if self.run(sql, params![log, from, end, header::VERSION])? == 0 {
            return Ok(());
        }
        for (id, row) in (row_id(log, from)..).zip(&rows.messages) {
            self.write_header(id, row)?;
        }
        self.unindex(row_id(log, from)..row_id(log, end))?;
        self.add_blocks(log, &rows.blocks)
    }

    fn write_header(&self, id: i64, row: &NewRow) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO headers VALUES (?, ?, ?)";
        self.run(sql, params![id, row.time_ms, row.header])
            .map(drop)
    }
}
