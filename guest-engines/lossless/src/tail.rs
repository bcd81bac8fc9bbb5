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
    /// Whether it is far longer than it should be, for the sake of whole groups.
    pub is_oversized: bool,
}

impl Tail {
    /// The tail that starts at `oldest` at the earliest. It holds the newest group at least.
    pub fn new(oldest: Seq, request: Option<Seq>, sizes: &Sizes) -> Self {
        let end = history::length();
        let mut tail = Self {
            range: (end..end).into(),
            tokens: 0,
            squeezed: None,
            is_oversized: false,
        };
        let mut verbatim = 0_u32;
        let groups = groups::newest_first((oldest..end).into(), CLIP);
        for (count, group) in groups.enumerate() {
            if count >= FRESH_GROUPS && verbatim >= sizes.fresh() {
                return tail;
            }
            let is_request = request.is_some_and(|seq| group.range.contains(seq));
            let tokens = tail
                .tokens
                .saturating_add(if is_request { 0 } else { group.whole });
            let is_huge = group.whole > sizes.settings.step().max(sizes.fresh());
            if count > 0 && tokens > sizes.most_fresh() || count >= FRESH_GROUPS && is_huge {
                return tail.with_part_of(group, sizes).unwrap_or(tail);
            }
            verbatim = verbatim.saturating_add(group.whole);
            (tail.range.start, tail.tokens) = (group.range.start, tokens);
            tail.is_oversized |= is_huge;
        }
        tail.range.start = oldest;
        tail
    }

    /// The newest groups that make up at most half of it, and the very newest in any case.
    pub fn newer_half(self, sizes: &Sizes) -> Self {
        let mut half = Group::empty(self.range.end);
        for group in groups::newest_first(self.range, sizes.clip) {
            if half.whole > 0 && half.whole.saturating_add(group.whole) > self.tokens / 2 {
                break;
            }
            half.prepend(group);
        }
        Self {
            range: half.range,
            tokens: half.whole,
            squeezed: None,
            ..self
        }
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
            ..self
        })
    }
}
