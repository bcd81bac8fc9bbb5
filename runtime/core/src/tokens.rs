//! Token counts, by OpenAI's o200k encoding.
//!
//! Ordinary text counts exactly as tiktoken counts it, with special tokens as plain text. No text
//! panics or stalls: an unbroken run of over 8 KiB is counted in pieces, which keeps time linear.

use tiktoken_rs::{Rank, o200k_base_singleton};

use crate::word_cache::WordCache;

/// The longest run that is encoded whole.
const LONGEST_RUN: usize = 8192;
/// More than the number of tokens that cutting a text can add at the cut.
const SEAM: usize = 8;

/// Starts loading the tokenizer on another thread, since that takes longer than most commands do.
pub fn preload() {
    // It must not count anything: the first thread to do so gets the tokenizer's fast path.
    std::thread::spawn(o200k_base_singleton);
}

/// The number of tokens in a text.
pub fn count(text: &str) -> u32 {
    count_within(text, u32::MAX).unwrap_or(u32::MAX)
}

/// The number of tokens in a text, or None as soon as it passes `limit`.
pub fn count_within(text: &str, limit: u32) -> Option<u32> {
    words(text).try_fold(0u32, |sum, word| {
        sum.checked_add(count_word(word))
            .filter(|&sum| sum <= limit)
    })
}

/// Most words recur, and looking one up is several times faster than encoding it.
fn count_word(word: &str) -> u32 {
    static COUNTS: WordCache = WordCache::new();
    COUNTS.get_or(word, || o200k_base_singleton().count_ordinary(word) as u64) as u32
}

/// As much of the text's start as fits in `tokens`. The work follows `tokens`, not the text.
pub fn head(text: &str, tokens: u32) -> &str {
    End::Head.fit(text, tokens as usize)
}

/// As much of the text's end as fits in `tokens`. The work follows `tokens`, not the text.
pub fn tail(text: &str, tokens: u32) -> &str {
    End::Tail.fit(text, tokens as usize)
}

#[derive(Clone, Copy)]
enum End {
    Head,
    Tail,
}

impl End {
    fn fit(self, text: &str, mut tokens: usize) -> &str {
        let mut rest = text;
        while let Some((word, beyond)) = self.split_word(rest)
            && let Some(left) = tokens.checked_sub(count_word(word) as usize)
        {
            (rest, tokens) = (beyond, left);
        }
        let whole_words = text.len() - rest.len();
        self.bytes(text, whole_words + self.fit_encoded(rest, tokens).len())
    }

    /// The word at this end, and the rest. None if there is only one, or a run that is too long.
    fn split_word(self, text: &str) -> Option<(&str, &str)> {
        let near = self.bytes(text, LONGEST_RUN);
        match self {
            End::Head => {
                let mut pairs = near.chars().zip(near.char_indices().skip(1));
                let (_, (at, _)) = pairs.find(|&(a, (_, b))| always_splits(a, b))?;
                Some(text.split_at(at))
            }
            End::Tail => {
                let mut pairs = near.chars().rev().skip(1).zip(near.char_indices().rev());
                let (_, (at, _)) = pairs.find(|&(a, (_, b))| always_splits(a, b))?;
                let (rest, word) = text.split_at(text.len() - near.len() + at);
                Some((word, rest))
            }
        }
    }

    fn fit_encoded(self, text: &str, tokens: usize) -> &str {
        if text.len() <= tokens || tokens == 0 {
            return self.bytes(text, tokens);
        }
        let mut window = (tokens + SEAM).saturating_mul(5);
        let (mut piece, mut ranks) = loop {
            let piece = self.bytes(text, window);
            let ranks = encode(piece);
            if piece.len() == text.len() || ranks.len() > tokens + SEAM {
                break (piece, ranks);
            }
            window = window.saturating_mul(2);
        };
        // A cut text can encode differently from the whole, so each cut is counted again.
        while ranks.len() > tokens {
            let kept = match self {
                End::Head => &ranks[..tokens],
                End::Tail => &ranks[ranks.len() - tokens..],
            };
            let bytes = o200k_base_singleton().decode_bytes(kept);
            piece = self.bytes(piece, bytes.map_or(0, |bytes| bytes.len()));
            ranks = encode(piece);
        }
        piece
    }

    /// At most `bytes` from this end, in whole characters.
    fn bytes(self, text: &str, bytes: usize) -> &str {
        match self {
            End::Head => &text[..text.floor_char_boundary(bytes)],
            End::Tail => &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..],
        }
    }
}

fn encode(text: &str) -> Vec<Rank> {
    words(text)
        .flat_map(|word| o200k_base_singleton().encode_ordinary(word))
        .collect()
}

/// The text in pieces that are each encoded alone.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let run = || text.split_at(text.floor_char_boundary(LONGEST_RUN));
        let word;
        (word, text) = End::Head.split_word(text).unwrap_or_else(run);
        (!word.is_empty()).then_some(word)
    })
}

/// Whether o200k's own pattern ends a word between these two, so that a cut there changes nothing.
fn always_splits(before: char, after: char) -> bool {
    match after {
        ' ' => !before.is_whitespace(),
        '\'' => false,
        '，' | '。' | '、' => before.is_alphanumeric(),
        '0'..='9' => before.is_ascii_graphic() && !before.is_ascii_digit() || before == '\n',
        _ if before == '\n' => after != '/' && !after.is_whitespace(),
        _ => before.is_ascii_alphanumeric() && after.is_ascii_punctuation(),
    }
}
