//! The log as groups, the units between which it may be cut.
//!
//! Groups are read newest first and on demand, so the work follows how far back a caller looks,
//! never the length of the log.

use creel_sdk::{Header, PartKind, Range, Seq, history};

use crate::sizes::CLIP;

const PAGE: u32 = 64;

/// A message with its results, and with any neighbours that are never sent.
#[derive(Clone, Copy)]
pub struct Group {
    pub range: Range,
    /// Its tokens when it is kept.
    pub whole: u32,
    /// Its tokens when it is clipped.
    pub clipped: u32,
    /// The tokens of the text that a summariser is shown.
    pub source: u32,
    /// How many of its parts a clip cuts.
    pub long_parts: u32,
}

impl Group {
    /// No messages, at this place.
    pub fn empty(at: Seq) -> Self {
        Self {
            range: (at..at).into(),
            whole: 0,
            clipped: 0,
            source: 0,
            long_parts: 0,
        }
    }

    /// Takes in what comes just before it.
    pub fn prepend(&mut self, earlier: Self) {
        self.range.start = earlier.range.start;
        self.whole = self.whole.saturating_add(earlier.whole);
        self.clipped = self.clipped.saturating_add(earlier.clipped);
        self.source = self.source.saturating_add(earlier.source);
        self.long_parts = self.long_parts.saturating_add(earlier.long_parts);
    }

    fn of(header: &Header) -> Self {
        let (mut cut, mut source, mut long_parts) = (0, 0, 0);
        for part in &header.parts {
            let (shown, summarised) = match part.kind {
                PartKind::Call | PartKind::Output | PartKind::Image => {
                    (part.tokens.min(CLIP), true)
                }
                PartKind::Text | PartKind::Other => (part.tokens, true),
                PartKind::Thinking => (part.tokens, false),
            };
            cut += part.tokens - shown;
            long_parts += u32::from(shown < part.tokens);
            source += if summarised { shown } else { 0 };
        }
        Self {
            range: Range::single(header.seq),
            whole: header.tokens,
            clipped: header.tokens.saturating_sub(cut),
            source,
            long_parts,
        }
    }
}

/// The groups of a range, newest first. They tile it, unless nothing in it is ever sent.
pub fn newest_first(range: Range) -> impl Iterator<Item = Group> {
    let before = history::header(range.start).map_or(0, |first| first.tokens_before);
    let (mut page, mut next) = (Vec::new(), range.end);
    std::iter::from_fn(move || {
        let mut group = Group::empty(next);
        while next > range.start {
            if page.is_empty() {
                let start = next.saturating_sub(PAGE).max(range.start);
                page = history::headers((start..next).into());
            }
            let header = page.pop()?;
            group.prepend(Group::of(&header));
            if header.tokens_before == before {
                group.range.start = range.start;
            }
            next = group.range.start;
            if header.starts_group && group.whole > 0 {
                break;
            }
        }
        (group.whole > 0).then_some(group)
    })
}

/// The newest groups of a range that, clipped, come to no more than `tokens`.
pub fn newest_within(range: Range, tokens: u32) -> Group {
    let mut taken = Group::empty(range.end);
    for group in newest_first(range) {
        if taken.clipped.saturating_add(group.clipped) > tokens {
            return taken;
        }
        taken.prepend(group);
    }
    taken.range.start = range.start;
    taken
}

/// Whether a range, clipped, comes to no more than `tokens`.
pub fn fits(range: Range, tokens: u32) -> bool {
    newest_within(range, tokens).range.start == range.start
}
