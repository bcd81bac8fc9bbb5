//! The fresh tail: the end of the log, which a compaction leaves as it is.

use creel_sdk::{Clip, Range, Seq, history};

use crate::groups::{self, Group};
use crate::sizes::{CLIP, FRESH_GROUPS, Sizes};

#[derive(Clone, Copy)]
pub struct Tail {
    pub range: Range,
    /// Without the request, which is in [`Sizes::fixed`].
    pub tokens: u32,
    /// Its oldest group, if there is room for only part of it.
    pub squeezed: Option<Clip>,
}

impl Tail {
    /// The tail that starts at `oldest` at the earliest. It holds the newest group at least.
    pub fn new(oldest: Seq, request: Option<Seq>, sizes: &Sizes) -> Self {
        let end = history::length();
        let mut tail = Self {
            range: (end..end).into(),
            tokens: 0,
            squeezed: None,
        };
        let mut verbatim = 0_u32;
        for (count, group) in groups::newest_first((oldest..end).into()).enumerate() {
            if count >= FRESH_GROUPS && verbatim >= sizes.fresh() {
                return tail;
            }
            let is_request = request.is_some_and(|seq| group.range.contains(seq));
            let tokens = tail
                .tokens
                .saturating_add(if is_request { 0 } else { group.whole });
            if count > 0 && tokens > sizes.most_fresh() {
                return tail.with_part_of(group, sizes).unwrap_or(tail);
            }
            verbatim = verbatim.saturating_add(group.whole);
            (tail.range.start, tail.tokens) = (group.range.start, tokens);
        }
        tail.range.start = oldest;
        tail
    }

    /// Fills the tail up from a group that is too long for it. Otherwise a long file that the agent
    /// read a step ago would be all but gone, though there is room for much of it.
    fn with_part_of(self, group: Group, sizes: &Sizes) -> Option<Self> {
        let spare = sizes
            .fresh()
            .checked_sub(self.tokens.saturating_add(group.clipped))?;
        Some(Self {
            range: (group.range.start..self.range.end).into(),
            tokens: sizes.fresh(),
            squeezed: Some(Clip {
                range: group.range,
                tokens: CLIP + spare.checked_div(group.long_parts)?,
            }),
        })
    }
}
