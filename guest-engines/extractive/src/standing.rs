//! Finds the user's standing rules and facts, which have first call on a summary's room.
//!
//! The score needs only what a summary's line shows, so it is the same after every folding. Cue
//! words help in the languages that they are listed for. The other signs hold in any language.

use std::cmp::Reverse;

use creel_sdk::Seq;

use crate::line::{Outcome, Role};
use crate::quotes::Quotes;

const LEAST_SCORE: i32 = 25;
const EARLY_MESSAGES: Seq = 40;
/// Anything shorter, such as `go on`, says nothing out of its place.
const SHORTEST: usize = 10;
/// A message of more sentences is a task's details, or something pasted, so only cues count in it.
const MOST_SENTENCES: usize = 12;

/// The positions of the quotes that are likely to be rules or facts, the likeliest first.
pub fn rank(found: &Quotes) -> Vec<usize> {
    let (mut scores, mut place) = (Vec::new(), 0);
    for message in found.quotes.chunk_by(|left, right| left.line == right.line) {
        let line = &found.lines[message[0].line];
        let signs = match line.outcome {
            Outcome::Noted => 25,
            Outcome::Nothing | Outcome::Answered => 10,
            Outcome::ActedOn => 0,
        } + 20 * i32::from(line.seq.is_some_and(|seq| seq < EARLY_MESSAGES));
        let signs = if message.len() <= MOST_SENTENCES {
            signs
        } else {
            -15
        };
        for (place, quote) in (place..).zip(message).filter(|_| line.role == Role::User) {
            if quote.text.len() >= SHORTEST && !quote.text.ends_with(['?', '？', '؟']) {
                let score = creel_prose::cues(&quote.text) + signs;
                let brevity = -(quote.text.chars().count() as i32) / 16;
                scores.extend((score >= LEAST_SCORE).then_some((Reverse(score + brevity), place)));
            }
        }
        place += message.len();
    }
    scores.sort_unstable();
    scores.into_iter().map(|(_, place)| place).collect()
}
