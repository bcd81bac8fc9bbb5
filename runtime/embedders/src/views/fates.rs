//! What a layout does with each message of the history. Every message has exactly one fate.

use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;

use creel::{Author, Context, Entry, Error, FoldedCall, Link, Log};

/// How much of a history meets each fate.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fates<T = u64> {
    /// Sent uncut.
    pub kept: T,
    /// Sent cut short, in other words, or as one line about a call.
    pub clipped: T,
    /// Not sent, and covered by an engine's note.
    pub summarised: T,
    /// Neither sent nor covered. By tokens, this includes thinking taken out of a kept message.
    pub left_out: T,
}

impl Fates {
    /// Adds up the weights of a context's messages. The time that it takes depends on the size of
    /// the context, and not on that of the log.
    pub fn of(context: &Context, weigh: impl Fn(Range<u32>) -> u64) -> Result<Self, Error> {
        let (layout, log) = (&context.layout, context.log());
        let (mut sent, mut covered) = (Vec::with_capacity(layout.entries.len()), Vec::new());
        for entry in &layout.entries {
            match entry {
                Entry::Message { seq, edit, .. } => {
                    sent.push((*seq, edit.changes_text(), entry.tokens()))
                }
                Entry::Instruction { seq, .. } => sent.push((*seq, false, entry.tokens())),
                Entry::Folded { calls, .. } => {
                    sent.extend(folded(log, calls)?.into_iter().map(|seq| (seq, true, 0)));
                }
                Entry::Note {
                    covers: Some(range),
                    author: Author::Engine,
                    ..
                } => covered.push(range.clone()),
                _ => {}
            }
        }
        sent.sort_unstable();
        let covered = union(covered);

        let mut fates = Self {
            summarised: covered.iter().cloned().map(&weigh).sum(),
            ..Self::default()
        };
        let mut covered = covered.iter().peekable();
        for pieces in sent.chunk_by(|a, b| a.0 == b.0) {
            let seq = pieces[0].0;
            let weight = weigh(seq..seq + 1);
            let tokens = pieces.iter().map(|&(.., tokens)| u64::from(tokens)).sum();
            // A message may be sent in several pieces, and it is clipped if any of them is.
            match pieces.iter().any(|&(_, clipped, _)| clipped) {
                true => fates.clipped += weight,
                false => fates.kept += weight.min(tokens),
            }
            while covered.next_if(|range| range.end <= seq).is_some() {}
            if covered.peek().is_some_and(|range| range.contains(&seq)) {
                fates.summarised -= weight;
            }
        }
        fates.left_out = weigh(0..log.len()) - fates.kept - fates.clipped - fates.summarised;
        Ok(fates)
    }
}

/// The messages that a notice of folded calls stands for: those with the calls, and their results.
fn folded(log: &Log, calls: &[FoldedCall]) -> Result<Vec<u32>, Error> {
    let mut messages = Vec::from_iter(calls.iter().map(|call| call.seq));
    let mut open: HashSet<_> = calls.iter().map(|call| (call.seq, call.part)).collect();
    let (Some(&first), Some(&last)) = (messages.first(), messages.last()) else {
        return Ok(messages);
    };
    for at in first..log.len() {
        let header = log.header(at)?;
        if open.is_empty() || header.group > last {
            break;
        }
        for link in &header.links {
            if matches!(*link, Link::Answers { seq, part } if open.remove(&(seq, part))) {
                messages.push(at);
            }
        }
    }
    Ok(messages)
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
