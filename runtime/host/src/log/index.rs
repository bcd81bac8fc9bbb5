//! The search index of a log: for each keyword, the messages that hold it and its weight in each.
//!
//! A [block](Block) is stored under its last message. Whatever log has that message has the same
//! ones before it, so branches and forks share blocks, and erasing a message erases every block
//! that knows of it. A general full-text index can do neither without rewriting itself.
//!
//! A block is deleted once it is part of a larger one. A branch that still needs it, or a part of
//! it, derives that from the messages again.

use std::ops::Range;

use creel_support::blocking::blocking;

use super::blocks::Block;
use super::{Log, Prepared, Result};
use crate::keywords::{Keyword, Keywords, MAX_WEIGHT};
use crate::store::{BlockId, Durability, Entry, NewBlock, StoreError};

/// Messages that come to more than this stay in smaller blocks, so that making one is always quick.
const BLOCK_BYTES: u64 = 16 << 20;

/// The messages that hold one keyword.
#[derive(Clone, Default)]
pub(crate) struct Postings {
    /// Messages with the keyword's weight in each, newest first.
    pub found: Vec<(u32, u8)>,
    /// How many there are, with those that `found` leaves out.
    pub count: u32,
    /// Messages before this one may be missing from `found`.
    pub complete_from: u32,
    count_by_weight: [usize; MAX_WEIGHT as usize + 1],
}

impl Postings {
    /// Takes in a message that is older than those so far.
    fn add(&mut self, seq: u32, weight: u8, most: usize) {
        let alike = &mut self.count_by_weight[usize::from(weight.min(MAX_WEIGHT))];
        (*alike, self.count) = (*alike + 1, self.count + 1);
        match *alike <= most {
            true => self.found.push((seq, weight)),
            false => self.complete_from = self.complete_from.max(seq + 1),
        }
    }
}

impl Log {
    /// Looks keywords up in a range. Of the messages in which a keyword has any one weight, only the
    /// newest `most` are listed.
    pub(crate) fn postings(
        &self,
        seqs: Range<u32>,
        keywords: &[Keyword],
        most: usize,
    ) -> Result<Vec<Postings>> {
        let mut postings = vec![Postings::default(); keywords.len()];
        let mut pending = Block::covering(seqs.start, self.len());
        while let Some(block) = pending.pop() {
            if block.start >= seqs.end || block.end() <= seqs.start {
                continue;
            }
            let lists = match self.store.look_up(self.id_of(block), keywords)? {
                Some(lists) => lists,
                None if self.is_too_large(block, &[])? => {
                    pending.extend(block.parts());
                    continue;
                }
                None => self.restore(block)?.look_up(keywords)?,
            };
            for (postings, entries) in postings.iter_mut().zip(lists) {
                for entry in entries.iter().rev() {
                    let seq = block.start + entry.place();
                    if seqs.contains(&seq) {
                        postings.add(seq, entry.weight(), most);
                    }
                }
            }
        }
        Ok(postings)
    }

    /// The blocks that the log would gain with these messages.
    pub(super) fn blocks_completed_by(&self, new: &[&Prepared]) -> Result<Vec<NewBlock>> {
        let length = self.len();
        let (mut pending, mut blocks) =
            (Block::covering(length, length + new.len() as u32), vec![]);
        while let Some(block) = pending.pop() {
            let first_new = block.start.max(length);
            let new = &new[(first_new - length) as usize..(block.end() - length) as usize];
            if self.is_too_large(block, new)? {
                pending.extend(block.parts().filter(|part| part.end() > length));
                continue;
            }
            let (mut entries, mut replaced) = (Vec::new(), Vec::new());
            for part in Block::covering(block.start, length) {
                let stored = self.store.entries(self.id_of(part))?;
                let own = stored.map_or_else(|| self.derive(part), Ok)?;
                entries.extend(own.iter().map(|it| it.moved_by(part.start - block.start)));
                replaced.push(self.id_of(part));
            }
            for (place, message) in (first_new - block.start..).zip(new) {
                entries.extend(Entry::all(place, &message.keywords));
            }
            blocks.push(NewBlock::new(block.seqs(), entries, replaced)?);
        }
        Ok(blocks)
    }

    /// `new` are those of the block's messages that the log does not have yet.
    fn is_too_large(&self, block: Block, new: &[&Prepared]) -> Result<bool> {
        if block.size == 1 {
            return Ok(false);
        }
        let bytes_before = |seq: u32| self.totals(seq.min(self.len())).map(|it| it.bytes);
        let stored = bytes_before(block.end())? - bytes_before(block.start)?;
        let new: usize = new.iter().map(|it| it.source.message.json().len()).sum();
        Ok(stored + new as u64 > BLOCK_BYTES)
    }

    /// Makes a missing block, and keeps it for the next search if the store can be written to.
    fn restore(&self, block: Block) -> Result<NewBlock> {
        let restored = NewBlock::new(block.seqs(), self.derive(block)?, Vec::new())?;
        let id = self.id_of(block);
        match (self.store).write(Durability::Derived, |tx| tx.restore_block(id, &restored)) {
            Ok(()) | Err(StoreError::ReadOnly) => Ok(restored),
            Err(error) => Err(error),
        }
    }

    fn derive(&self, block: Block) -> Result<Vec<Entry>> {
        blocking(|| {
            let mut entries = Vec::new();
            for (place, message) in (0..block.size).rev().zip(self.newest_first(block.seqs())?) {
                entries.extend(Entry::all(place, &Keywords::of(&message?.content())));
            }
            Ok(entries)
        })
    }

    fn id_of(&self, block: Block) -> BlockId {
        BlockId {
            row: self.row_id(block.end() - 1),
            size: block.size,
        }
    }
}
