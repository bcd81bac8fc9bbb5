//! The keywords by which search finds a message.
//!
//! Messages and queries are split, folded and stemmed alike. Keywords are stored, so any change in
//! them needs a new [`creel_core::header::VERSION`].

pub mod stem;
pub mod text;
pub mod words;

use std::collections::HashMap;

use crate::message::Content;

/// Weights run from 1 to this.
pub const MAX_WEIGHT: u8 = 10;
/// Goes before each keyword of a withheld message, so that only a search which asks for such
/// messages meets them. No word can begin with it.
pub const WITHHELD_MARK: &str = "!";
/// BM25's k1, b and mean length in keywords. The mean is fixed, since weights are never revised.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.6;
const TYPICAL_LENGTH: f32 = 60.0;

/// The distinct keywords of one message, each with its weight there.
#[derive(Default)]
pub struct Keywords {
    joined: String,
    /// The length and the weight of each keyword in `joined`.
    entries: Vec<(usize, u8)>,
}

impl Keywords {
    pub fn of(content: &Content) -> Self {
        let mark = if content.withheld { WITHHELD_MARK } else { "" };
        let mut keywords = Self::default();
        weigh(&text::of(&content.parts), |keyword, weight| {
            keywords.joined.extend([mark, keyword]);
            keywords.entries.push((mark.len() + keyword.len(), weight));
        });
        keywords
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u8)> {
        self.entries.iter().scan(0, |end, &(length, weight)| {
            *end += length;
            Some((&self.joined[*end - length..*end], weight))
        })
    }
}

/// Calls `each` once for every keyword of a text, with its BM25 weight there.
pub fn weigh(text: &str, mut each: impl FnMut(&str, u8)) {
    let (mut all, mut ends) = (String::with_capacity(text.len()), Vec::new());
    words::split(text, |word| {
        if stem::push_keyword(word.text, &mut all) {
            ends.push(all.len());
        }
    });
    let mut counts = HashMap::<&str, f32>::with_capacity(ends.len().min(4096));
    for (start, &end) in std::iter::once(0).chain(ends.iter().copied()).zip(&ends) {
        *counts.entry(&all[start..end]).or_default() += 1.0;
    }
    let length = ends.len() as f32 / TYPICAL_LENGTH;
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
    for (keyword, count) in counts {
        let weight = f32::from(MAX_WEIGHT) * count / (count + damping);
        each(keyword, weight.ceil() as u8);
    }
}
