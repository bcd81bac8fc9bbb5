//! A word as search knows it: by a hash of its stem.

use creel_core::word_cache::WordCache;
use xxhash_rust::xxh3::xxh3_64;

use super::stem::stem;

/// In a log with a million different words, one query word in 500,000 has the hash of another.
const HASH_BITS: u32 = 39;

/// It takes five bytes: the hash, and below that a bit which is set in a withheld message.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Keyword(pub u64);

impl Keyword {
    /// The keyword of a folded word. None for a word that is too common to index.
    pub fn of(word: &str) -> Option<Self> {
        // Stemming a word takes much longer than looking it up.
        static KEYWORDS: WordCache = WordCache::new();
        const NONE: u64 = u64::MAX;

        let hash = |stem: &str| xxh3_64(stem.as_bytes()) >> (u64::BITS - HASH_BITS);
        let keyword = KEYWORDS.get_or(word, || stem(word).map_or(NONE, |stem| hash(&stem) << 1));
        (keyword != NONE).then_some(Self(keyword))
    }

    /// The same word in a withheld message. No query's word can have this keyword, so only a search
    /// that asks for such messages meets them.
    pub fn withheld(self) -> Self {
        Self(self.0 | 1)
    }
}
