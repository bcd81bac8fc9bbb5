//! A word as search knows it: by a hash of its stem.

use creel_core::word_cache::WordCache;
use xxhash_rust::xxh3::xxh3_64;

use super::stem::stem;

/// It has 40 bits. The last says whether it is from a withheld message, and the others are the hash:
/// in a log with a million different words, one query word in 500,000 has the keyword of another.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Keyword(pub u64);

impl Keyword {
    /// The keyword of a folded word. None for a word that is too common to index.
    pub fn of(word: &str) -> Option<Self> {
        // Stemming a word takes much longer than looking it up.
        static KEYWORDS: WordCache = WordCache::new();
        const NONE: u64 = u64::MAX;

        let work_out = || stem(word).map_or(NONE, |stem| xxh3_64(stem.as_bytes()) >> 25 << 1);
        let keyword = KEYWORDS.get_or(word, work_out);
        (keyword != NONE).then_some(Self(keyword))
    }

    /// The same word in a withheld message. No query's word can have this keyword, so only a search
    /// that asks for such messages meets them.
    pub fn withheld(self) -> Self {
        Self(self.0 | 1)
    }
}
