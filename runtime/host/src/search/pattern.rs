//! Regular expressions that can be stopped in the middle of a message.
//!
//! The `regex` crate cannot be interrupted, and at worst it visits every state of a pattern for
//! every byte of a text. Where that could take long, this module steps the same automaton itself.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::syntax;

const MAX_COMPILED_BYTES: usize = 4 << 20;
/// The most visits to states between two chances to stop, which is a few tenths of a second.
const UNINTERRUPTED_VISITS: usize = 1 << 24;

pub struct Pattern {
    regex: Regex,
    automaton: NFA,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let regex = RegexBuilder::new(pattern)
            .multi_line(true)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map_err(|error| error.to_string())?;
        let automaton = NFA::compiler()
            .syntax(syntax::Config::new().multi_line(true))
            .build(pattern)
            .map_err(|error| error.to_string())?;
        Ok(Self { regex, automaton })
    }

    /// Where the text matches. None if it does not, or if `should_stop` said so first.
    pub fn find(&self, text: &str, should_stop: impl Fn() -> bool) -> Option<Range<usize>> {
        match text.len().saturating_mul(self.automaton.states().len()) {
            ..=UNINTERRUPTED_VISITS => Some(self.regex.find(text)?.range()),
            _ => self.step_through(text, should_stop),
        }
    }

    /// Follows every possible match at once, a byte at a time, and returns the first to end.
    fn step_through(&self, text: &str, should_stop: impl Fn() -> bool) -> Option<Range<usize>> {
        let (automaton, bytes) = (&self.automaton, text.as_bytes());
        let mut visited_at = vec![usize::MAX; automaton.states().len()];
        // Each is a state, with the start of the match that reached it.
        let (mut now, mut next) = (Vec::new(), Vec::new());
        let mut visits = 0_usize;
        for at in 0..=bytes.len() {
            if text.is_char_boundary(at) {
                next.push((automaton.start_anchored(), at));
            }
            now.extend(next.drain(..).rev());
            while let Some((state, start)) = now.pop() {
                if std::mem::replace(&mut visited_at[state.as_usize()], at) == at {
                    continue;
                }
                visits += 1;
                if visits.is_multiple_of(1 << 16) && should_stop() {
                    return None;
                }
                let with_start = |state| (state, start);
                match automaton.state(state) {
                    State::Match { .. } => return Some(start..at),
                    State::ByteRange { trans } if trans.matches(bytes, at) => {
                        next.push((trans.next, start));
                    }
                    State::Sparse(ranges) => next.extend(ranges.matches(bytes, at).map(with_start)),
                    State::Dense(table) => next.extend(table.matches(bytes, at).map(with_start)),
                    State::Look { look, next } => {
                        let holds = automaton.look_matcher().matches(*look, bytes, at);
                        now.extend(holds.then_some((*next, start)));
                    }
                    State::Union { alternates } => {
                        now.extend(alternates.iter().copied().map(with_start));
                    }
                    State::BinaryUnion { alt1, alt2 } => now.extend([*alt1, *alt2].map(with_start)),
                    State::Capture { next, .. } => now.push((*next, start)),
                    State::ByteRange { .. } | State::Fail => {}
                }
            }
        }
        None
    }
}
