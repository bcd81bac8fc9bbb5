//! How a block of the search index is stored: as short pages of keywords, in ascending order.
//!
//! Looking a keyword up reads one page. The last page takes in all higher keywords, so a block that
//! is stored has a page for every keyword, even if its messages have no words.

use std::ops::Range;

use creel_core::header;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Result, Store, StoreError, Tx, all, first, row_id};
use crate::keywords::{Keyword, Keywords};

/// A page ends once it has this many bytes, so that a few fit in one of SQLite's.
const PAGE_BYTES: usize = 700;

#[derive(Clone, Copy)]
pub(crate) struct BlockId {
    /// Its last message.
    pub row: i64,
    pub size: u32,
}

/// One keyword of one message. From the highest bits down, it has the keyword, the message's place
/// in its block (12 bits) and the weight (4 bits), so entries sort by keyword and then by place.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Entry(u64);

impl Entry {
    /// The entries of the message at this place in its block.
    pub fn all(place: u32, keywords: &Keywords) -> impl Iterator<Item = Self> {
        let entry = |(keyword, weight): (Keyword, u8)| Self(keyword.0 << 16 | u64::from(weight));
        keywords.iter().map(move |it| entry(it).moved_by(place))
    }

    /// The same entry in a block that starts this many messages earlier.
    pub fn moved_by(self, places: u32) -> Self {
        Self(self.0 + (u64::from(places) << 4))
    }

    pub fn place(self) -> u32 {
        u32::from(self.0 as u16 >> 4)
    }

    pub fn weight(self) -> u8 {
        self.0 as u8 & 0xf
    }

    fn keyword(self) -> Keyword {
        Keyword(self.0 >> 16)
    }
}

/// The entries of one keyword. A page is a number of these, one after another.
#[derive(Deserialize, Serialize)]
struct List<'a> {
    keyword: [u8; 5],
    /// The low two bytes of each entry.
    entries: &'a [u8],
}

impl<'a> List<'a> {
    /// Takes the first list off the rest of a page.
    fn take(page: &mut &'a [u8]) -> Result<Option<Self>> {
        if page.is_empty() {
            return Ok(None);
        }
        let list;
        (list, *page) = postcard::take_from_bytes(page).map_err(StoreError::damaged)?;
        Ok(Some(list))
    }

    fn keyword(&self) -> Keyword {
        let [a, b, c, d, e] = self.keyword;
        Keyword(u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]))
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let (keyword, (entries, _)) = (self.keyword(), self.entries.as_chunks());
        let entry = move |&low| Entry(keyword.0 << 16 | u64::from(u16::from_le_bytes(low)));
        entries.iter().map(entry)
    }
}

/// A keyword's entries, from the page that it belongs on.
fn find(mut page: &[u8], keyword: Keyword) -> Result<Vec<Entry>> {
    while let Some(list) = List::take(&mut page)?.filter(|it| it.keyword() <= keyword) {
        if list.keyword() == keyword {
            return Ok(list.entries().collect());
        }
    }
    Ok(Vec::new())
}

/// A block, ready to insert.
pub(crate) struct NewBlock {
    seqs: Range<u32>,
    /// Each with the highest keyword that belongs on it.
    pages: Vec<(i64, Vec<u8>)>,
    /// The smaller blocks that it takes the place of.
    replaced: Vec<BlockId>,
}

impl NewBlock {
    pub fn new(seqs: Range<u32>, mut entries: Vec<Entry>, replaced: Vec<BlockId>) -> Result<Self> {
        // They come in runs that are sorted already, which the stable sort only has to merge.
        entries.sort();
        let (mut pages, mut page, mut low_bytes) = (Vec::new(), Vec::new(), Vec::new());
        for same in entries.chunk_by(|one, other| one.keyword() == other.keyword()) {
            low_bytes.clear();
            low_bytes.extend(same.iter().flat_map(|it| (it.0 as u16).to_le_bytes()));
            let Keyword(keyword) = same[0].keyword();
            let [a, b, c, d, e, ..] = keyword.to_le_bytes();
            let list = List {
                keyword: [a, b, c, d, e],
                entries: &low_bytes,
            };
            page = postcard::to_extend(&list, page).map_err(StoreError::damaged)?;
            if page.len() >= PAGE_BYTES {
                pages.push((keyword.cast_signed(), std::mem::take(&mut page)));
            }
        }
        pages.push((i64::MAX, page));
        Ok(Self {
            seqs,
            pages,
            replaced,
        })
    }

    /// What [`Store::look_up`] gives once it is stored.
    pub fn look_up(&self, keywords: &[Keyword]) -> Result<Vec<Vec<Entry>>> {
        let entries = |&keyword: &Keyword| {
            let place = (self.pages).partition_point(|(last, _)| *last < keyword.0.cast_signed());
            find(&self.pages[place].1, keyword)
        };
        keywords.iter().map(entries).collect()
    }
}

impl Store {
    /// The entries of each of these keywords in a block. None if the block is not stored.
    pub fn look_up(&self, id: BlockId, keywords: &[Keyword]) -> Result<Option<Vec<Vec<Entry>>>> {
        let sql = "SELECT page FROM postings WHERE row = ? AND size = ? AND last_keyword >= ?
                   ORDER BY last_keyword LIMIT 1";
        self.read_briefly(|db| {
            // One transaction spares each of the many queries its own locking.
            let db = db.unchecked_transaction()?;
            let (mut statement, mut lists) = (db.prepare_cached(sql)?, Vec::new());
            for &keyword in keywords {
                let mut rows =
                    statement.query(params![id.row, id.size, keyword.0.cast_signed()])?;
                let Some(row) = rows.next()? else {
                    return Ok(None);
                };
                let page = row.get_ref(0)?.as_blob().map_err(StoreError::damaged)?;
                lists.push(find(page, keyword)?);
            }
            Ok(Some(lists))
        })
    }

    /// All the entries of a block. None if it is not stored.
    pub fn entries(&self, id: BlockId) -> Result<Option<Vec<Entry>>> {
        let sql = "SELECT page FROM postings WHERE row = ? AND size = ? ORDER BY last_keyword";
        let pages = self.read(|db| all::<(Vec<u8>,)>(db, sql, params![id.row, id.size]))?;
        let mut entries = Vec::new();
        for (page,) in &pages {
            let mut rest = &page[..];
            while let Some(list) = List::take(&mut rest)? {
                entries.extend(list.entries());
            }
        }
        Ok((!pages.is_empty()).then_some(entries))
    }
}

impl Tx<'_> {
    /// Adds blocks whose last messages are this log's own.
    pub(super) fn add_blocks(&self, log: i64, blocks: &[NewBlock]) -> Result<()> {
        for block in blocks {
            for BlockId { row, size } in &block.replaced {
                let sql = "DELETE FROM postings WHERE row = ? AND size = ?";
                self.run(sql, params![row, size])?;
            }
            let (row, size) = (row_id(log, block.seqs.end - 1), block.seqs.len() as u32);
            for (last_keyword, page) in &block.pages {
                // Another handle may have restored the same block.
                let sql = "INSERT OR IGNORE INTO postings VALUES (?, ?, ?, ?)";
                self.run(sql, params![row, size, last_keyword, page])?;
            }
        }
        Ok(())
    }

    /// Adds a block of older messages, unless they have been erased or another version of creel has
    /// derived their index since.
    pub fn restore_block(&self, id: BlockId, block: &NewBlock) -> Result<()> {
        let sql = "SELECT id FROM logs WHERE id = ? >> 32 AND length >= ? AND version = ?";
        let log = first(
            self.0,
            sql,
            params![id.row, block.seqs.end, header::VERSION],
        )?;
        log.map_or(Ok(()), |(log,)| {
            self.add_blocks(log, std::slice::from_ref(block))
        })
    }

    /// Deletes the blocks that end with any of these messages.
    pub(super) fn unindex(&self, rows: Range<i64>) -> Result<()> {
        let sql = "DELETE FROM postings WHERE row >= ? AND row < ?";
        self.run(sql, [rows.start, rows.end]).map(drop)
    }
}
