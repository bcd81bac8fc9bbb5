//! From a message to the terms that search knows it by.
//!
//! Invariant: a message and a query are split, folded and stemmed alike. What comes out is stored,
//! so it is part of the store's format.

pub mod stem;
pub mod text;
pub mod words;

use std::collections::HashMap;

use crate::message::Content;

/// Weights run from 1 to this.
pub const HEAVIEST: u8 = 10;
/// BM25's k1, b and mean length in terms. The mean is fixed, since weights are never revised.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.6;
const TYPICAL_LENGTH: f32 = 60.0;

/// A message's terms as the index takes them, a space after each.
pub fn of(content: &Content) -> String {
    let mut terms = String::new();
    weigh(&text::of(&content.parts), |term, weight| {
        terms.push_str(term);
        terms.extend([digit(weight), ' ']);
    });
    terms
}

/// What follows a term in the index, to say its weight.
pub fn digit(weight: u8) -> char {
    char::from(b'0' + weight - 1)
}

/// Calls `each` once for every term of a text, with its weight there.
pub fn weigh(text: &str, mut each: impl FnMut(&str, u8)) {
    let (mut all, mut ends) = (String::with_capacity(text.len()), Vec::new());
    words::split(text, |word| {
        if stem::push_term(word.text, &mut all) {
            ends.push(all.len());
        }
    });
    let mut counts = HashMap::<&str, f32>::with_capacity(ends.len().min(4096));
    for (start, &end) in std::iter::once(0).chain(ends.iter().copied()).zip(&ends) {
        *counts.entry(&all[start..end]).or_default() += 1.0;
    }
    let length = ends.len() as f32 / TYPICAL_LENGTH;
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
    for (term, count) in counts {
        each(
            term,
            (f32::from(HEAVIEST) * count / (count + damping)).ceil() as u8,
        );
    }
}
