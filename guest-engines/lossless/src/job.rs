//! Summaries to write: which ones, and how to ask for them.
//!
//! A job always makes the same request, so one that was prepared is found in the host's cache.

use creel_sdk::{Clip, Passage, Range, Source, SummaryRequest, Voice};
use serde::{Deserialize, Serialize};

use crate::groups::{self, Group};
use crate::sizes::{CLIP, Sizes};
use crate::tree::{Node, Tree};

/// The source of a leaf, when there is no hurry and when a long history has to be caught up with.
const LEAF: u32 = 16_000;
const LONGEST_LEAF: u32 = 36_000;
/// A longer group is never summarised, and keeps its pointer.
const LONGEST_GROUP: u32 = 1_000_000;
/// Anything shorter cannot be summarised in less than a note's wrapper takes.
const SHORTEST_LEAF: u32 = 100;
/// The most that one job makes the host read, before clipping, for each token of source.
const MOST_READ: u32 = 8;
/// The most summaries that are condensed into one, as a rule.
const FAN_IN: usize = 4;

/// A summary of the roots in a range, or of its messages if there are none.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    pub range: Range,
    pub condenses: bool,
    target: u32,
}

impl Job {
    /// Jobs for the newest part of a range, newest first: all of it, if `most` jobs can take it.
    pub fn leaves(range: Range, most: u32, sizes: &Sizes) -> Vec<Self> {
        let (groups, total) = affordable(range, most * LONGEST_LEAF);
        let count = total.div_ceil(LEAF).clamp(1, most);
        let (mut leaves, mut taken) = (Vec::<Group>::new(), 0);
        for group in groups {
            let is_full = taken * count >= total * leaves.len() as u32;
            let may_start = leaves.len() < count as usize && total - taken >= SHORTEST_LEAF;
            match leaves.last_mut() {
                Some(leaf) if !(is_full && may_start) => leaf.prepend(group),
                _ => leaves.push(group),
            }
            taken += group.source;
        }
        leaves.retain(|leaf| leaf.source >= SHORTEST_LEAF);
        let job = |leaf: Group| Self {
            range: leaf.range,
            condenses: false,
            target: sizes.summary().min(leaf.source / 3),
        };
        leaves.into_iter().map(job).collect()
    }

    /// The job that leaves at least `surplus` fewer roots, or as near as it can.
    ///
    /// It takes the neighbours that have been condensed least often, so the tree stays shallow. It
    /// spans a gap only when it must, as that gap is then never filled.
    pub fn condense(tree: &Tree, surplus: usize, sizes: &Sizes) -> Option<Self> {
        let roots = tree.roots();
        let unbroken = roots.chunk_by(|left, right| left.range.end == right.range.start);
        let mut runs: Vec<_> = unbroken.filter(|run| run.len() > 1).collect();
        if runs.is_empty() && roots.len() > 1 {
            runs.push(&roots);
        }
        let candidates = runs.into_iter().flat_map(|run| {
            let least = run.len().min(surplus + 1);
            (0..=run.len() - least).filter_map(move |first| {
                let rest = &run[first..];
                let depth = rest[..least].iter().map(|root| root.depth).max()?;
                let alike = rest.iter().take_while(|root| root.depth <= depth).count();
                Some((depth, span(&rest[..alike.min(FAN_IN).max(least)])?))
            })
        });
        let (_, range) = candidates.min_by_key(|&(depth, _)| depth)?;
        Some(Self::of_roots(tree, range, sizes.summary()))
    }

    /// The job that makes one summary of the roots in a range.
    pub fn of_roots(tree: &Tree, range: Range, target: u32) -> Self {
        let tokens: u32 = tree.roots_in(range).iter().map(|root| root.tokens).sum();
        Self {
            range,
            condenses: true,
            target: target.min(tokens * 2 / 3).max(SHORTEST_LEAF / 3),
        }
    }

    /// None if other summaries have since taken its place.
    pub fn request(self, tree: &Tree, instructions: Option<&str>) -> Option<SummaryRequest> {
        let roots = tree.roots_in(self.range);
        let source = match (self.condenses, span(&roots)) {
            (true, Some(range)) if range == self.range => Source::Passages(passages(&roots)),
            (false, None) => Source::Messages(Clip {
                range: self.range,
                tokens: CLIP,
            }),
            _ => return None,
        };
        Some(SummaryRequest {
            source,
            previous: None,
            instructions: instructions.map(String::from),
            target_tokens: self.target,
        })
    }
}

/// The newest groups of a range that come to at most `tokens` of source, or else one long group,
/// and their sum.
fn affordable(range: Range, tokens: u32) -> (Vec<Group>, u32) {
    let is_within = |run: Group, tokens| run.source <= tokens && run.whole / MOST_READ <= tokens;
    let (mut taken, mut sum) = (Vec::new(), Group::empty(range.end));
    for group in groups::newest_first(range) {
        let before = sum.source;
        sum.prepend(group);
        if !is_within(sum, tokens) && before >= SHORTEST_LEAF {
            return (taken, before);
        }
        if is_within(group, LONGEST_GROUP) {
            taken.push(group);
        } else {
            (taken, sum) = (Vec::new(), Group::empty(group.range.start));
        }
    }
    (taken, sum.source)
}

fn span(roots: &[Node]) -> Option<Range> {
    Some((roots.first()?.range.start..roots.last()?.range.end).into())
}

fn passages(roots: &[Node]) -> Vec<Passage> {
    let passage = |text| Passage {
        seq: None,
        voice: Voice::Summary,
        text,
    };
    let (mut passages, mut next) = (Vec::new(), None);
    for root in roots {
        if let Some(start) = next.filter(|&start| start < root.range.start) {
            let last = root.range.start - 1;
            passages.push(passage(format!(
                "Messages {start}-{last} were not summarised."
            )));
        }
        passages.push(passage(root.text()));
        next = Some(root.range.end);
    }
    passages
}
