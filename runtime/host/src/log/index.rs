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
use crate::store::{BlockId, NewBlock, Posting};

/// Messages that come to more than this stay in smaller blocks, so that making one is always quick.
const BLOCK_BYTES: u64 = 16 << 20;

/// The messages that hold one keyword.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    /// Messages with the keyword's weight in each, newest first.
    pub found: Vec<(u32, u8)>,
    /// Messages before this one may be missing from `found`.
    pub complete_from: u32,
    count_by_weight: [usize; MAX_WEIGHT as usize + 1],
}

impl Uses {
    /// How many messages there are, with those that `found` leaves out.
    pub fn count(&self) -> usize {
        self.count_by_weight.iter().sum()
    }

    /// Takes in a message that is older than those so far.
    fn add(&mut self, seq: u32, weight: u8, most: usize) {
        let alike = &mut self.count_by_weight[usize::from(weight.min(MAX_WEIGHT))];
        *alike += 1;
        match *alike <= most {
            true => self.found.push((seq, weight)),
            false => self.complete_from = self.complete_from.max(seq + 1),
        }
    }
}

impl Log {
    /// Looks keywords up in a range. Of the messages in which a keyword has any one weight, only the
    /// newest `most` are listed.
    pub(crate) fn uses(
        &self,
        seqs: Range<u32>,
        keywords: &[Keyword],
        most: usize,
    ) -> Result<Vec<Uses>> {
        let mut uses = vec![Uses::default(); keywords.len()];
        let mut pending = Block::covering(seqs.start, self.len());
        while let Some(block) = pending.pop() {
            if block.start >= seqs.end || block.end() <= seqs.start {
                continue;
            }
            let lists = match self.store.look_up(self.id_of(block), keywords)? {
                Some(lists) => lists,
                None if self.stays_in_parts(block, &[])? => {
                    pending.extend(block.parts());
                    continue;
                }
                None => self.make_again(block)?.look_up(keywords),
            };
            for (uses, postings) in uses.iter_mut().zip(lists) {
                for posting in postings.iter().rev() {
                    let seq = block.start + posting.place();
                    if seqs.contains(&seq) {
                        uses.add(seq, posting.weight(), most);
                    }
                }
            }
        }
        Ok(uses)
    }

    /// The blocks that the log would gain with these messages.
    pub(super) fn blocks_completed_by(&self, new: &[&Prepared]) -> Result<Vec<NewBlock>> {
        let (length, mut blocks) = (self.len(), Vec::new());
        let mut pending = Block::covering(length, length + new.len() as u32);
        while let Some(block) = pending.pop() {
            let first_new = block.start.max(length);
            let new = &new[(first_new - length) as usize..(block.end() - length) as usize];
            if self.stays_in_parts(block, new)? {
                pending.extend(block.parts().filter(|part| part.end() > length));
                continue;
            }
            let (mut postings, mut replaced) = (Vec::new(), Vec::new());
            for part in Block::covering(block.start, length) {
                let stored = self.store.postings(self.id_of(part))?;
                let own = stored.map_or_else(|| self.derive(part), Ok)?;
                postings.extend(own.iter().map(|it| it.moved_by(part.start - block.start)));
                replaced.push(self.id_of(part));
            }
            for (place, message) in (first_new - block.start..).zip(new) {
                postings.extend(Posting::all(place, &message.keywords));
            }
            blocks.push(NewBlock::new(block.seqs(), postings, replaced)?);
        }
        Ok(blocks)
    }

    /// Whether a block is never made: it is too large, or a fork would copy into it what it shares
    /// with its parent. `new` are those of its messages that the log does not have yet.
    fn stays_in_parts(&self, block: Block, new: &[&Prepared]) -> Result<bool> {
        if block.size == 1 {
            return Ok(false);
        }
        let conversation = |seq| self.segment_of(seq).conversation;
        let bytes_before = |seq| self.totals(seq).map(|it| it.bytes);
        let stored = bytes_before(block.end())?.saturating_sub(bytes_before(block.start)?);
        let new: usize = new.iter().map(|it| it.source.message.json().len()).sum();
        Ok(stored + new as u64 > BLOCK_BYTES
            || conversation(block.start) != conversation(block.end() - 1))
    }

    /// Makes a missing block, and keeps it for the next search if it can.
    fn make_again(&self, block: Block) -> Result<NewBlock> {
        let id = self.id_of(block);
        let made = NewBlock::new(block.seqs(), self.derive(block)?, vec![id])?;
        self.store.write_if_idle(|tx| tx.add_old_block(id, &made));
        Ok(made)
    }

    fn derive(&self, block: Block) -> Result<Vec<Posting>> {
        blocking(|| {
            let mut postings = Vec::new();
            for (place, message) in (0..block.size).rev().zip(self.newest_first(block.seqs())?) {
                postings.extend(Posting::all(place, &Keywords::of(&message?.content())));
            }
            Ok(postings)
        })
    }

    fn id_of(&self, block: Block) -> BlockId {
        BlockId {
            row: self.row_id(block.end() - 1),
            size: block.size,
        }
    }
}
