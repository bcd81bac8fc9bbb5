//! How the search index divides a log into blocks of messages.
//!
//! A log is covered by the largest blocks that fit, as a number is written with its digits: 83
//! messages are a block of 64, two of 8 and three of 1. So a log has few blocks that are not of the
//! largest size, and a message moves into a larger block only four times.

use std::ops::Range;

/// How many blocks make up one of the next size.
const PARTS: u32 = 8;
/// A posting has 12 bits for a message's place in its block.
const LARGEST: u32 = PARTS.pow(4);

/// Consecutive messages. It starts at a multiple of its size.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: u32,
    pub size: u32,
}

impl Block {
    /// Those of the blocks of a log with `length` messages that end after message `from`, in order.
    pub fn covering(from: u32, length: u32) -> Vec<Self> {
        let (mut blocks, mut start, mut size) = (Vec::new(), from - from % LARGEST, LARGEST);
        while start < length {
            while size > length - start {
                size /= PARTS;
            }
            blocks.extend((start + size > from).then_some(Self { start, size }));
            start += size;
        }
        blocks
    }

    pub fn end(self) -> u32 {
        self.start + self.size
    }

    pub fn seqs(self) -> Range<u32> {
        self.start..self.end()
    }

    /// The blocks of the next smaller size in it, in order. One message has none.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let (start, size) = (self.start, self.size / PARTS);
        let part = move |nth| Self {
            start: start + nth * size,
            size,
        };
        (0..PARTS).map(part).filter(|part| part.size > 0)
    }
}
