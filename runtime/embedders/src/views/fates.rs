//! What a layout does with each message of the history. Every message has exactly one fate.

use std::ops::Range;

use serde::Serialize;

use super::tile::is_clipped;
use creel::{Author, Entry, Layout};

/// How much of a history meets each fate.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fates<T = u64> {
    /// Sent whole.
    pub kept: T,
    /// Sent cut short, or in other words.
    pub clipped: T,
    /// Not sent, and covered by an engine's note.
    pub summarised: T,
    /// Neither sent nor covered.
    pub left_out: T,
}

impl Fates {
    /// Weighs a log of `length` messages. The work follows the layout, not the log.
    pub fn of(layout: &Layout, length: u32, weigh: impl Fn(Range<u32>) -> u64) -> Self {
        let (mut sent, mut covered) = (Vec::with_capacity(layout.entries.len()), Vec::new());
        for entry in &layout.entries {
            match entry {
                Entry::Message { seq, edit, .. } => sent.push((*seq, is_clipped(edit))),
                Entry::Note {
                    covers: Some(range),
                    author: Author::Engine,
                    ..
                } => covered.push(range.clone()),
                _ => {}
            }
        }
        // A message of results may be sent in several pieces.
        sent.sort_unstable_by_key(|&(seq, clipped)| (seq, !clipped));
        sent.dedup_by_key(|&mut (seq, _)| seq);
        let covered = union(covered);

        let mut fates = Self {
            summarised: covered.iter().cloned().map(&weigh).sum(),
            ..Self::default()
        };
        let mut covered = covered.iter().peekable();
        for (seq, clipped) in sent {
            let weight = weigh(seq..seq + 1);
            match clipped {
                true => fates.clipped += weight,
                false => fates.kept += weight,
            }
            while covered.next_if(|range| range.end <= seq).is_some() {}
            if covered.peek().is_some_and(|range| range.contains(&seq)) {
                fates.summarised -= weight;
            }
        }
        fates.left_out = weigh(0..length) - fates.kept - fates.clipped - fates.summarised;
        fates
    }
}

/// The same messages, as ranges that ascend without overlap.
fn union(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start <= last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}
