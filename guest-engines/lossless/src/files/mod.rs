//! The working set: the reads and edits that stay whole, however old, as their files are in use.
//!
//! An agent edits a file by quoting it, so it needs the file's present text in view. Keeping text
//! costs something in every request, so a file stays while it is used enough for its size.

mod access;
mod shell;
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use creel_sdk::{Range, Seq, Step, history};

use crate::groups::{self, Group};
use crate::sizes::{CLIP, Sizes};
use access::Action;
use survey::{Piece, Survey};

/// Heat keeps no text that lies more tokens than this before the fresh tail. The survey goes twice as
/// far, for what stays regardless of heat.
const REACH: u64 = 70_000;
/// The survey also ends after this many groups, or files.
const MOST_GROUPS_READ: usize = 600;
const MOST_FILES: usize = 1_000;
/// A larger group, in messages or in tokens, could not be kept anyway.
const LONGEST_GROUP: u32 = 200;
const LARGEST_GROUP: u32 = 200_000;
/// The start of a turn, where instructions are read, is surveyed however far back it lies.
const OPENING_MESSAGES: u32 = 24;

/// The most that the working set takes, unless its essential part is larger.
const MOST_TOKENS: u32 = 32_000;
/// The newest file text always stays, until it comes to this much with that in the fresh tail.
const NEWEST_TOKENS: u32 = 8_000;
const MOST_INSTRUCTION_TOKENS: u32 = 16_000;
/// A piece stays if its file's heat, over its thousands of tokens to this power, reaches `WORTH`.
const SIZE_PENALTY: f32 = 0.7;
const WORTH: f32 = 0.3;
const MOST_HEAT: f32 = 4.0;
/// What it adds to a file's heat that the user has just named it.
const NAMED_HEAT: f32 = 2.0;

/// Words in the path of a document that tells the agent how to work.
const INSTRUCTION_NAMES: [&str; 14] = [
    "skill",
    "agents.",
    "claude.",
    "gemini.",
    "instruction",
    "guide",
    "rules",
    "contributing",
    "policy",
    "procedure",
    "playbook",
    "runbook",
    "convention",
    "checklist",
];
const DOCUMENT_ENDINGS: [&str; 6] = [".md", ".mdx", ".mdc", ".txt", ".rst", ".adoc"];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Need {
    Likely(f32),
    /// The file that the agent is at work on.
    Current,
    Instructions,
}

/// The pieces that are worth keeping, the most needed first.
pub struct WorkingSet(Vec<(Need, Piece)>);

/// What fits of a working set.
#[derive(Default)]
pub struct Kept {
    /// The groups that have a message to keep whole, by where they start.
    groups: BTreeMap<Seq, Range>,
    whole: BTreeSet<Seq>,
    /// Whether instructions, or the file that the agent is at work on, did not fit.
    pub lacks_essentials: bool,
}

/// The user's side of the work in hand.
pub struct Task {
    /// Where the running turn starts, and where the one before it did.
    pub start: Seq,
    pub previous_start: Seq,
    pub request: String,
}

impl WorkingSet {
    /// `kept` are the groups that the last compaction kept, which may lie any way back.
    pub fn find(task: &Task, kept: &[Range], sizes: &Sizes) -> Self {
        let survey = survey(task, kept, sizes);
        let instructions = instructions(&survey, task);
        let newest = survey.pieces.iter().find(|it| it.action != Action::Search);
        let current = newest.map(|piece| piece.file);
        let last_change = survey.last_change();
        let (mut ranked, mut newer) = (Vec::new(), 0);
        for piece in survey.pieces {
            let file = &survey.files[piece.file];
            let name = file.path.rsplit('/').next().unwrap_or_default();
            let is_named = name.contains('.') && task.request.contains(name);
            let heat = file.heat + if is_named { NAMED_HEAT } else { 0.0 };
            let size = 1.0 + piece.tokens_with_newer as f32 / 1_000.0;
            let worth = heat.min(MOST_HEAT) / size.powf(SIZE_PENALTY);
            // What was read for this task may be about to be changed.
            let awaits_change = last_change.max(file.last_change) < Some(piece.call);
            let is_unused = awaits_change && piece.call >= task.previous_start;
            let is_recent = piece.action != Action::Search && (newer < NEWEST_TOKENS || is_unused);
            newer += if is_recent { piece.tokens } else { 0 };
            let need = match piece.file {
                file if instructions.contains(&file) => Need::Instructions,
                file if Some(file) == current => Need::Current,
                _ if is_recent || worth >= WORTH && piece.age < reach(sizes) => Need::Likely(worth),
                _ => continue,
            };
            ranked.push((need, piece));
        }
        ranked.sort_by(|(one, _), (other, _)| {
            other.partial_cmp(one).unwrap_or(std::cmp::Ordering::Equal)
        });
        Self(ranked)
    }

    /// The pieces before `fresh` that add at most `tokens` to a view that shows all from `clipped`.
    /// The essential ones may take a little more, at the cost of an earlier compaction.
    pub fn fit(&self, clipped: Seq, fresh: Seq, tokens: u32, sizes: &Sizes) -> Kept {
        let (mut kept, mut taken, mut cut_short) = (Kept::default(), 0, BTreeSet::new());
        for (need, piece) in &self.0 {
            if piece.group.end > fresh || cut_short.contains(&piece.file) {
                continue;
            }
            let is_shown = piece.call >= clipped || kept.groups.contains_key(&piece.group.start);
            let mut cost = 0;
            for header in history::headers(piece.group) {
                let message = Group::of(&header, sizes.clip);
                let is_wanted = header.seq == piece.call || header.seq == piece.result;
                cost += if is_shown { 0 } else { message.clipped };
                if is_wanted && !kept.whole.contains(&header.seq) {
                    cost += message.whole - message.clipped;
                }
            }
            let is_essential = *need >= Need::Current;
            let most = if is_essential {
                tokens + sizes.least_step() / 2
            } else {
                tokens.min(MOST_TOKENS)
            };
            if taken + cost > most {
                // Its file's older pieces would show text that this one changed.
                cut_short.insert(piece.file);
                kept.lacks_essentials |= is_essential;
                continue;
            }
            taken += cost;
            kept.groups.insert(piece.group.start, piece.group);
            kept.whole.extend([piece.call, piece.result]);
        }
        kept
    }
}

impl Kept {
    pub fn groups(&self) -> Vec<Range> {
        self.groups.values().copied().collect()
    }

    /// A step for each message of its groups, by where it starts.
    pub fn steps(&self) -> impl Iterator<Item = (Seq, Step)> {
        let messages = self.groups.values().flat_map(|it| it.start..it.end);
        messages.map(|seq| match self.whole.contains(&seq) {
            true => (seq, Step::keep(Range::single(seq))),
            false => (seq, Step::clip(Range::single(seq), CLIP)),
        })
    }
}

fn reach(sizes: &Sizes) -> u64 {
    REACH + u64::from(sizes.fresh())
}

fn survey(task: &Task, kept: &[Range], sizes: &Sizes) -> Survey {
    let (end, log) = (history::length(), groups::log_tokens());
    let age = |at| history::header(at).map_or(0, |it| log - it.tokens_before);
    let recent = groups::newest_first((0..end).into(), CLIP).take(MOST_GROUPS_READ);
    let recent = recent.take_while(|group| age(group.range.end) < reach(sizes) * 2);
    let opening = (task.start..end.min(task.start + OPENING_MESSAGES)).into();
    // The opening may end in the middle of a group.
    let opening = groups::newest_first(opening, CLIP).skip(1);
    let small = recent
        .chain(opening)
        .filter(|group| group.whole <= LARGEST_GROUP && group.range.len() <= LONGEST_GROUP);
    let ranges = small.map(|group| group.range).chain(kept.iter().copied());
    let by_end: BTreeMap<_, _> = ranges.map(|range| (range.end, range)).collect();

    let (mut survey, mut next) = (Survey::default(), end);
    for range in by_end.into_values().rev() {
        let is_wanted = survey.files.len() < MOST_FILES || kept.contains(&range);
        if is_wanted && range.end <= next {
            survey.add(range, age(range.end));
            next = range.start;
        }
    }
    survey
}

/// The files that the agent read to learn how to do its task, as far as they fit their share.
fn instructions(survey: &Survey, task: &Task) -> BTreeSet<usize> {
    let oldest_first = survey.pieces.iter().rev();
    let reads =
        oldest_first.filter(|it| it.action == Action::Read && it.call >= task.previous_start);
    let (mut files, mut tokens, mut read_in_turn) = (BTreeSet::new(), 0, 0);
    for piece in reads {
        let path = survey.files[piece.file].path.to_lowercase();
        let is_document = DOCUMENT_ENDINGS.iter().any(|ending| path.ends_with(ending));
        let is_named_so = INSTRUCTION_NAMES.iter().any(|name| path.contains(name));
        read_in_turn += u32::from(piece.call >= task.start);
        let opens_turn = (1..=2).contains(&read_in_turn);
        let is_skill = path.starts_with("skill ");
        if (is_skill || is_document && (is_named_so || opens_turn))
            && tokens + piece.tokens <= MOST_INSTRUCTION_TOKENS
        {
            tokens += piece.tokens;
            files.insert(piece.file);
        }
    }
    files
}
