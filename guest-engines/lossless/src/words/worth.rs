//! Guesses how likely the user's words are to be a standing rule or fact.
//!
//! Cue words help in the languages that they are listed for. The other signs hold in any language:
//! the words came early, were short, were no question, and set off no work.

use std::cmp::Reverse;

use creel_prose::{cues, is_chore, sentences, sets_rule};
use creel_sdk::Seq;

use crate::text::flatten;

/// The worth from which words count as a rule or a fact.
pub const STANDING: i32 = 30;
/// The worth of a request for work that has since been done, which is quoted only if it amends a rule.
pub const FINISHED: i32 = -100;
/// What it adds that the words are put as a rule, which makes up for the work that followed them.
const RULE: i32 = 35;

/// A message of up to this many characters is quoted whole, and a longer one by sentences cut to it.
const LONGEST: usize = 320;
/// Fewer bytes, such as `go on`, say nothing out of their place, unless they are put as a rule.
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
    match message.chars().count() <= LONGEST {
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
        let cued = cues(&words) + if sets_rule(&words) { RULE } else { 0 };
        let length = words.chars().count();
        let is_bulk = length > LONGEST && cued < STANDING && !circumstances.was_acknowledged;
        if is_bulk || words.len() < SHORTEST && cued < RULE {
            continue;
        }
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
            let worth = match !circumstances.was_acknowledged && is_chore(&words) {
                true => FINISHED,
                false => cued + signs - length.min(LONGEST) as i32 / 16,
            };
            statements.push((place, shortened(words), worth));
        }
    }
    statements.sort_by_key(|&(_, _, worth)| Reverse(worth));
    statements.truncate(MOST_SENTENCES);
    statements
}

/// Keeps the end of a long sentence too, as an exception to a rule tends to stand there.
fn shortened(words: String) -> String {
    let letters: Vec<_> = words.chars().collect();
    if letters.len() <= LONGEST {
        return words;
    }
    let (head, tail) = (
        &letters[..LONGEST * 3 / 4],
        &letters[letters.len() - LONGEST / 4..],
    );
    head.iter().chain(&['…']).chain(tail).collect()
}
