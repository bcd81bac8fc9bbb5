//! The text of a conversation so far, which can be asked whether it holds a line.

use std::collections::HashSet;

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64;

/// Any line of at least twice this length holds a whole block of the text that it occurs in.
const BLOCK: usize = 10;

/// Proving that a line is new would mean reading everything, each time. So it keeps a hash of every
/// block of the text, and reads the text only for a line whose blocks are all known.
#[derive(Default)]
pub struct Earlier {
    texts: Vec<String>,
    blocks: HashSet<u64>,
}

impl Earlier {
    pub fn push(&mut self, text: String) {
        self.blocks.extend(blocks(text.as_bytes()));
        self.texts.push(text);
    }

    pub fn contains(&self, line: &str) -> bool {
        let is_known_from = |start: usize| {
            blocks(&line.as_bytes()[start.min(line.len())..]).all(|it| self.blocks.contains(&it))
        };
        (0..BLOCK).any(is_known_from) && any_holds(self.texts.iter().rev(), line)
    }
}

/// Whether one of the texts holds the line.
pub fn any_holds<'a>(mut texts: impl Iterator<Item = &'a String>, line: &str) -> bool {
    let finder = memmem::Finder::new(line);
    texts.any(|text| finder.find(text.as_bytes()).is_some())
}

fn blocks(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(BLOCK).map(xxh3_64)
}
