//! Summaries to write: which ones, and how to ask for them.
//!
//! A job always makes the same request, so one that was prepared is found in the host's cache.

use creel_sdk::{Clip, Form, Header, Passage, Range, Source, SummaryRequest, Voice};
use creel_sdk::{history, summaries};
use serde::{Deserialize, Serialize};

use crate::brief::Brief;
use crate::groups::{self, Group, LONGEST_SOURCE_CLIP};
use crate::sizes::{CLIP, Sizes, WRAPPER};
use crate::text;
use crate::tree::{Node, Tree};

/// Keeps each summary from listing goals and tasks of its own, which would soon be out of date.
const RECORD: &str = "Record only what happened, in the past tense: who asked for what, and what was \
done, found and decided. List no goal, rules or open tasks: those are kept elsewhere.";
/// The source of a leaf, when there is no hurry and when a long history has to be caught up with.
const LEAF: u32 = 16_000;
const LONGEST_LEAF: u32 = 36_000;
/// A longer message is summarised from this many bytes at each of its ends.
const LONGEST_MESSAGE_BYTES: u32 = 4 << 20;
const END_BYTES: usize = 200_000;
/// Anything shorter cannot be summarised in less than a note's wrapper takes.
const SHORTEST_LEAF: u32 = 100;
/// The most that one job makes the host read, before clipping, for each token of source.
const MOST_READ: u32 = 8;
/// The most summaries that are condensed into one, as a rule.
const FAN_IN: usize = 4;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A summary of messages.
    Leaf,
    /// A summary of the roots in the range.
    Condense,
    /// The brief, brought up to the end of the range.
    Brief,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    pub range: Range,
    pub kind: Kind,
    target: u32,
    /// How much of each result a leaf's summariser is shown.
    clip: u32,
    /// Whether the summary leaves goals and tasks to the brief.
    only_records: bool,
}

impl Job {
    /// A job that asks for nothing but a summary.
    pub fn plain(range: Range, kind: Kind, target: u32) -> Self {
        Self {
            range,
            kind,
            target,
            clip: CLIP,
            only_records: false,
        }
    }

    pub fn new(range: Range, kind: Kind, target: u32) -> Self {
        Self {
            only_records: summaries::uses_model(),
            ..Self::plain(range, kind, target)
        }
    }

    /// Jobs for the newest part of a range, newest first: all of it, if `most` jobs can take it.
    pub fn leaves(range: Range, most: u32, sizes: &Sizes) -> Vec<Self> {
        let (groups, total) = affordable(range, most * LONGEST_LEAF, sizes.clip);
        let count = total.div_ceil(LEAF).clamp(1, most);
        let (mut leaves, mut taken) = (Vec::<Group>::new(), 0);
        for group in groups {
            let is_full = taken * count >= total * leaves.len() as u32;
            let may_start = leaves.len() < count as usize && total - taken >= SHORTEST_LEAF;
            match leaves.last_mut() {
                Some(leaf) if !(is_full && may_start) => leaf.prepend(group),
                _ => leaves.push(group),
            }
            taken += weight(group);
        }
        leaves.retain(|leaf| leaf.source >= SHORTEST_LEAF);
        let job = |leaf: Group| Self {
            clip: sizes.clip.min(LONGEST_SOURCE_CLIP),
            ..Self::new(leaf.range, Kind::Leaf, sizes.summary().min(leaf.source / 3))
        };
        leaves.into_iter().map(job).collect()
    }

    /// The job that brings the brief up to date, if it knows nothing of what `jobs` will summarise.
    /// Only a model can tell what is still open.
    pub fn brief(brief: &Brief, jobs: &[Self], sizes: &Sizes) -> Option<Self> {
        let is_newer = |job: &Self| job.kind == Kind::Leaf && job.range.end > brief.end;
        let range = (brief.end..history::length()).into();
        let is_due = jobs.iter().any(is_newer) && summaries::uses_model();
        is_due.then(|| Self::new(range, Kind::Brief, sizes.summary()))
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

    /// The job that makes one summary of all the roots, if they were written for a larger budget
    /// or by another program. A tiny budget may pass, and is not worth their detail.
    pub fn shorten(tree: &Tree, sizes: &Sizes) -> Option<Self> {
        let roots = tree.roots();
        let tokens: u32 = roots.iter().map(|root| root.tokens + WRAPPER).sum();
        let all = span(&roots).filter(|_| tokens > sizes.most_summarised() && !sizes.is_tiny())?;
        Some(Self::of_roots(tree, all, sizes.summary() * 2))
    }

    /// The job that makes one summary of the roots in a range.
    pub fn of_roots(tree: &Tree, range: Range, target: u32) -> Self {
        let tokens: u32 = tree.roots_in(range).iter().map(|root| root.tokens).sum();
        let target = target.min(tokens * 2 / 3).max(SHORTEST_LEAF / 3);
        Self::new(range, Kind::Condense, target)
    }

    /// None if other summaries have since taken its place. `focus` is what a person asked for.
    pub fn request(
        self,
        tree: &Tree,
        brief: &Brief,
        focus: Option<&str>,
    ) -> Option<SummaryRequest> {
        let roots = tree.roots_in(self.range);
        let source = match (self.kind, span(&roots)) {
            (Kind::Brief, _) if brief.end == self.range.start => {
                return brief.update(self.range, tree, self.target);
            }
            (Kind::Condense, Some(range)) if range == self.range => {
                Source::Passages(passages(&roots))
            }
            (Kind::Leaf, None) => self.messages(),
            _ => return None,
        };
        let instructions: Vec<_> = self
            .only_records
            .then_some(RECORD)
            .into_iter()
            .chain(focus)
            .collect();
        Some(SummaryRequest {
            source,
            previous: None,
            instructions: (!instructions.is_empty()).then(|| instructions.join(" ")),
            target_tokens: self.target,
        })
    }

    /// The host reads the messages itself, unless one is too long for any summariser.
    fn messages(self) -> Source {
        let Self { range, clip, .. } = self;
        let is_too_long = |header: &Header| {
            let measure = || history::read_part(header.seq, Form::Text, 0, 0);
            text::is_huge(header, clip)
                && measure().is_some_and(|it| it.total > LONGEST_MESSAGE_BYTES)
        };
        let mut headers = history::headers(range);
        headers.retain(|header| header.tokens > 0);
        if !headers.iter().any(is_too_long) {
            return Source::Messages(Clip {
                range,
                tokens: clip,
            });
        }
        let read = |header| text::passages(header, clip, END_BYTES);
        Source::Passages(headers.iter().flat_map(read).collect())
    }
}

/// What a group counts for among a compaction's work. No one group is too much for it.
fn weight(group: Group) -> u32 {
    (group.source.max(group.whole / MOST_READ)).min(LONGEST_LEAF)
}

/// The newest groups of a range that weigh at most `tokens`, and their weight.
fn affordable(range: Range, tokens: u32, clip: u32) -> (Vec<Group>, u32) {
    let mut total = 0;
    let is_affordable = |group: &Group| {
        let fits = total + weight(*group) <= tokens;
        total += if fits { weight(*group) } else { 0 };
        fits
    };
    let taken = groups::newest_first(range, clip)
        .take_while(is_affordable)
        .collect();
    (taken, total)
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
