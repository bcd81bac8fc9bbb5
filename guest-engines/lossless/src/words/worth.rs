//! Guesses how likely the user's words are to be a standing rule or fact.
//!
//! Cue words help in the languages that they are listed for. The other signs hold in any language:
//! the words came early, were short, were no question, and set off no work.

use std::cmp::Reverse;

use creel_prose::{cues, sentences};
use creel_sdk::Seq;

use crate::text::flatten;

/// The worth from which words count as a rule or a fact.
pub const STANDING: i32 = 30;

/// A message up to this long is quoted whole, and a longer one by sentences of at most this length.
const LONGEST: usize = 320;
/// Anything shorter, such as `go on`, says nothing out of its place.
const SHORTEST: usize = 9;
const MOST_SENTENCES: usize = 20;
const EARLY_MESSAGES: Seq = 40;

#[derive(Clone, Copy)]
pub struct Circumstances {
    pub seq: Seq,
    pub was_acknowledged: bool,
}

/// A short message whole, or the sentences of a long one.
pub fn parts(message: &str) -> Vec<&str> {
    match message.len() <= LONGEST {
        true => vec![message],
        false => sentences(message).collect(),
    }
}

/// The parts of one message that are worth quoting, each with its place and its worth.
pub fn statements(parts: &[&str], circumstances: Circumstances) -> Vec<(usize, String, i32)> {
    let is_whole = parts.len() == 1;
    let mut statements = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        let words = flatten(part);
        if !(SHORTEST..=LONGEST).contains(&words.len()) {
            continue;
        }
        let cued = cues(&words);
        // Most of a long message is a task's details, or something pasted.
        if cued > 0 || place == 0 || circumstances.was_acknowledged && parts.len() <= MOST_SENTENCES
        {
            let signs = [
                (circumstances.was_acknowledged, 40),
                (circumstances.seq < EARLY_MESSAGES, 20),
                (words.ends_with(['?', '？', '؟']), -50),
                (!is_whole, -5),
            ];
            let signs: i32 = signs.iter().filter(|sign| sign.0).map(|sign| sign.1).sum();
            let worth = cued + signs - words.len() as i32 / 16;
            statements.push((place, words, worth));
        }
    }
    statements.sort_by_key(|&(_, _, worth)| Reverse(worth));
    statements.truncate(MOST_SENTENCES);
    statements
}
