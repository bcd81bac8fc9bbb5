//! The text of a conversation so far, which can be asked whether it holds a line.

use std::collections::HashMap;

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64;

/// Any line of at least twice this length holds a whole block of the text that it occurs in.
const BLOCK: usize = 10;

/// Proving that a line is new would mean reading everything, each time. So each text is cut into
/// blocks, and only the texts that hold the line's rarest block are read.
#[derive(Default)]
pub struct Earlier {
    texts: Vec<String>,
    /// By the hash of a block.
    blocks: HashMap<u64, Uses>,
    /// The uses of all blocks. Each is linked to the use of the same block before it.
    uses: Vec<Use>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    last: u32,
}

struct Use {
    text: u32,
    before: u32,
}

impl Earlier {
    pub fn push(&mut self, text: String) {
        for block in blocks(text.as_bytes()) {
            let uses = self.blocks.entry(block).or_default();
            self.uses.push(Use {
                text: self.texts.len() as u32,
                before: uses.last,
            });
            (uses.count, uses.last) = (uses.count + 1, self.uses.len() as u32 - 1);
        }
        self.texts.push(text);
    }

    /// The line must be at least two blocks long.
    pub fn contains(&self, line: &str) -> bool {
        // The line may begin anywhere in a block.
        let rarest_from = |start: usize| {
            let uses = blocks(&line.as_bytes()[start..]).map(|block| self.blocks.get(&block));
            uses.map(|it| it.copied().unwrap_or_default())
                .min_by_key(|it| it.count)
        };
        let candidates = (0..BLOCK).filter_map(rarest_from);
        any_holds(candidates.flat_map(|uses| self.texts_of(uses)), line)
    }

    fn texts_of(&self, Uses { count, mut last }: Uses) -> impl Iterator<Item = &String> {
        (0..count).map(move |_| {
            let found = &self.uses[last as usize];
            last = found.before;
            &self.texts[found.text as usize]
        })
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
