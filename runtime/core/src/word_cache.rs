//! Remembers a number for each recent word, since most words recur.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 16;

/// All threads share it without a lock, and its size is fixed.
///
/// A slot holds a number, and that number mixed with the hash of its word. So a slot that two threads
/// wrote at once matches no word. The hash has a secret key, so no text can pass for another.
pub struct WordCache([[AtomicU64; 2]; SLOTS]);

impl WordCache {
    /// An empty one, for a `static`.
    #[expect(clippy::new_without_default, reason = "it is too large for a stack")]
    pub const fn new() -> Self {
        Self([const { [const { AtomicU64::new(0) }; 2] }; SLOTS])
    }

    /// The word's number, which `work_out` gives if it is not remembered.
    pub fn get_or(&self, word: &str, work_out: impl FnOnce() -> u64) -> u64 {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

        let hash = KEY.hash_one(word);
        let [number, mixed] = &self.0[hash as usize % SLOTS];
        let known = number.load(Relaxed);
        if mixed.load(Relaxed) == known ^ hash {
            return known;
        }
        let new = work_out();
        number.store(new, Relaxed);
        mixed.store(new ^ hash, Relaxed);
        new
    }
}
