//! The log as groups, the units between which it may be cut.
//!
//! Groups are read newest first and on demand, so the work follows how far back a caller looks,
//! never the length of the log.

use creel_sdk::{Header, PartKind, Range, Seq, history};

const PAGE: u32 = 64;
/// The most of one result, or of one call's arguments, that a summariser is shown.
pub const LONGEST_SOURCE_CLIP: u32 = 500;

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

    /// One message, with its results and arguments cut to `clip` tokens.
    pub fn of(header: &Header, clip: u32) -> Self {
        let (mut cut, mut source, mut long_parts) = (0, 0, 0);
        for part in &header.parts {
            let (shown, summarised) = match part.kind {
                PartKind::Call | PartKind::Output | PartKind::Image => {
                    let shown = part.tokens.min(clip);
                    (shown, shown.min(LONGEST_SOURCE_CLIP))
                }
                PartKind::Text | PartKind::Other => (part.tokens, part.tokens),
                PartKind::Thinking => (part.tokens, 0),
            };
            cut += part.tokens - shown;
            long_parts += u32::from(shown < part.tokens);
            source += summarised;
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
pub fn newest_first(range: Range, clip: u32) -> impl Iterator<Item = Group> {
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
            group.prepend(Group::of(&header, clip));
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
pub fn newest_within(range: Range, tokens: u32, clip: u32) -> Group {
    let mut taken = Group::empty(range.end);
    for group in newest_first(range, clip) {
        if taken.clipped.saturating_add(group.clipped) > tokens {
            return taken;
        }
        taken.prepend(group);
    }
    taken.range.start = range.start;
    taken
}

/// Whether a range, clipped, comes to no more than `tokens`.
pub fn fits(range: Range, tokens: u32, clip: u32) -> bool {
    newest_within(range, tokens, clip).range.start == range.start
}

/// The tokens of the whole log.
pub fn log_tokens() -> u64 {
    history::last().map_or(0, |last| last.tokens_through())
}
