//! How a block of the search index is stored: as short pages of keywords, in ascending order.
//!
//! Looking a keyword up reads one page. The last page takes in all higher keywords, so a block that
//! is stored has a page for every keyword, even if its messages have no words. A block with a page
//! that cannot be read counts as missing, since its messages can give it again.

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
/// in its block (12 bits) and the weight (4 bits), so postings sort by keyword and then by place.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Posting(u64);

impl Posting {
    /// The postings of the message at this place in its block.
    pub fn all(place: u32, keywords: &Keywords) -> impl Iterator<Item = Self> {
        let at_start = |(keyword, weight): (Keyword, u8)| Self::new(keyword, weight.into());
        keywords.iter().map(move |it| at_start(it).moved_by(place))
    }

    fn new(keyword: Keyword, place_and_weight: u16) -> Self {
        Self(keyword.0 << 16 | u64::from(place_and_weight))
    }

    /// The same posting in a block that starts this many messages earlier.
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

/// The postings of one keyword. A page is a number of these, one after another.
#[derive(Deserialize, Serialize)]
struct List<'a> {
    keyword: [u8; 5],
    /// Two bytes for each posting.
    places_and_weights: &'a [u8],
}

impl<'a> List<'a> {
    /// Takes the first list off the rest of a page. None if that is damaged.
    fn take(page: &mut &'a [u8]) -> Option<Self> {
        let list;
        (list, *page) = postcard::take_from_bytes(page).ok()?;
        Some(list)
    }

    fn keyword(&self) -> Keyword {
        let [a, b, c, d, e] = self.keyword;
        Keyword(u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]))
    }

    fn postings(&self) -> impl Iterator<Item = Posting> {
        let (keyword, (pairs, _)) = (self.keyword(), self.places_and_weights.as_chunks());
        (pairs.iter()).map(move |&pair| Posting::new(keyword, u16::from_le_bytes(pair)))
    }
}

/// A keyword's postings, from the page that it belongs on. None if the page is damaged.
fn find(mut page: &[u8], keyword: Keyword) -> Option<Vec<Posting>> {
    while !page.is_empty() {
        let list = List::take(&mut page)?;
        if list.keyword() == keyword {
            return Some(list.postings().collect());
        }
    }
    Some(Vec::new())
}

/// A block, ready to insert.
pub(crate) struct NewBlock {
    seqs: Range<u32>,
    /// Each with the highest keyword that belongs on it.
    pages: Vec<(i64, Vec<u8>)>,
    /// The blocks that it takes the place of.
    replaced: Vec<BlockId>,
}

impl NewBlock {
    pub fn new(seqs: Range<u32>, mut all: Vec<Posting>, replaced: Vec<BlockId>) -> Result<Self> {
        // They come in runs that are sorted already, which the stable sort only has to merge.
        all.sort();
        let (mut pages, mut page, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for same in all.chunk_by(|one, other| one.keyword() == other.keyword()) {
            pairs.clear();
            pairs.extend(same.iter().flat_map(|it| (it.0 as u16).to_le_bytes()));
            let Keyword(keyword) = same[0].keyword();
            let [a, b, c, d, e, ..] = keyword.to_le_bytes();
            let list = List {
                keyword: [a, b, c, d, e],
                places_and_weights: &pairs,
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
    pub fn look_up(&self, keywords: &[Keyword]) -> Vec<Vec<Posting>> {
        let postings = |&keyword: &Keyword| {
            let place = (self.pages).partition_point(|(last, _)| *last < keyword.0.cast_signed());
            find(&self.pages[place].1, keyword).unwrap_or_default()
        };
        keywords.iter().map(postings).collect()
    }
}

impl Store {
    /// The postings of each of these keywords in a block. None if the block is missing.
    pub fn look_up(&self, id: BlockId, keywords: &[Keyword]) -> Result<Option<Vec<Vec<Posting>>>> {
        let sql = "SELECT page FROM postings WHERE row = ? AND size = ? AND last_keyword >= ?
                   ORDER BY last_keyword LIMIT 1";
        self.read_briefly(|db| {
            // One transaction spares each of the many queries its own locking.
            let db = db.unchecked_transaction()?;
            let mut statement = db.prepare_cached(sql)?;
            let postings = |&keyword: &Keyword| {
                let values = params![id.row, id.size, keyword.0.cast_signed()];
                let mut rows = statement.query(values)?;
                let page = rows
                    .next()?
                    .and_then(|row| row.get_ref(0).ok()?.as_blob().ok());
                Ok(page.and_then(|page| find(page, keyword)))
            };
            keywords.iter().map(postings).collect()
        })
    }

    /// All the postings of a block. None if it is missing.
    pub fn postings(&self, id: BlockId) -> Result<Option<Vec<Posting>>> {
        let sql = "SELECT CAST(page AS BLOB) FROM postings WHERE row = ? AND size = ?
                   ORDER BY last_keyword";
        let pages = self.read(|db| all::<(Vec<u8>,)>(db, sql, params![id.row, id.size]))?;
        let mut postings = Vec::new();
        for (page,) in &pages {
            let mut rest = &page[..];
            while !rest.is_empty() {
                let Some(list) = List::take(&mut rest) else {
                    return Ok(None);
                };
                postings.extend(list.postings());
            }
        }
        Ok((!pages.is_empty()).then_some(postings))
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
                let sql = "INSERT INTO postings VALUES (?, ?, ?, ?)";
                self.run(sql, params![row, size, last_keyword, page])?;
            }
        }
        Ok(())
    }

    /// Adds a block of older messages, unless they have been erased or another version of creel has
    /// derived their index since.
    pub fn add_old_block(&self, id: BlockId, block: &NewBlock) -> Result<()> {
        let sql = "SELECT id FROM logs WHERE id = ? >> 32 AND length >= ? AND version = ?";
        match first(
            self.0,
            sql,
            params![id.row, block.seqs.end, header::VERSION],
        )? {
            Some((log,)) => self.add_blocks(log, std::slice::from_ref(block)),
            None => Ok(()),
        }
    }

    /// Deletes the blocks that end with any of these messages.
    pub(super) fn unindex(&self, rows: Range<i64>) -> Result<()> {
        let sql = "DELETE FROM postings WHERE row >= ? AND row < ?";
        self.run(sql, [rows.start, rows.end]).map(drop)
    }
}
