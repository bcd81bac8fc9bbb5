//! Tells the passing notes with which some clients end every request, and drop from the next.
//!
//! A stored note would have to be rewound, and with it any compaction that the request brought. So
//! a note is sent on and not stored. If it does come back, it is stored then.

use creel_support::recent::Recent;

use super::body::Piece;
use super::finding::Chain;
use super::memo::Role;

const MOST_NOTES: usize = 4;
const KEPT_HISTORIES: usize = 10_000;

/// For each recent history, how many messages that might be notes were sent after it.
pub struct Notes(Recent<Chain, usize>);

impl Notes {
    pub fn new() -> Self {
        Self(Recent::new(KEPT_HISTORIES))
    }

    /// How many of the last messages are passing notes.
    pub fn count(&self, history: &[Piece]) -> usize {
        // What comes straight after a reply is the user's own message.
        let may_be_note = |pair: &&[Piece]| {
            !pair[0].is_reply() && matches!(pair[1].facts.role, Role::System | Role::Other)
        };
        let most = history.windows(2).rev().take_while(may_be_note);
        let most = most.take(MOST_NOTES).count();
        if most == 0 {
            return 0;
        }
        let chains = Chain::of_each_start(history.iter().map(|it| it.facts.digest));
        for count in 1..=most {
            self.0.set(chains[history.len() - count], count);
        }

        // The last request had such an end, and its reply now stands where that was.
        let begins_reply = |pair: &[Piece]| !pair[0].is_reply() && pair[1].is_reply();
        let answered = history.windows(2).rposition(begins_reply);
        if let Some(dropped) = answered.and_then(|last| self.0.get(&chains[last + 1])) {
            return dropped.min(most);
        }
        // A client that caches up to its results, and no further, does not mean to keep the rest.
        let (kept, rest) = history.split_at(history.len() - most);
        let last = kept[kept.len() - 1].facts;
        let is_uncached = last.has_cache_mark && !rest.iter().any(|it| it.facts.has_cache_mark);
        if last.role == Role::Results && is_uncached {
            most
        } else {
            0
        }
    }
}
