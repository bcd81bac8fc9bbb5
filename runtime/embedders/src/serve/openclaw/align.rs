//! Finds OpenClaw's own copies of the log's messages.
//!
//! OpenClaw hands over only a tail of the history, cleaned for the provider and with new call ids.
//! Roles and timestamps survive, so whole groups are matched by their first message.
//! Results are never matched: their timestamps tie, and their ids differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::history::{HostMessage, Role};
use creel::StoreError;
use creel::message::{Kind, PartKind};
use creel::{Header, Log};

/// How many headers are read at a time, going back.
const HEADERS_AT_ONCE: u32 = 64;
/// How far back to look. It is twice the most entries that OpenClaw loads.
const MOST_HEADERS: u32 = 20_000;

/// Where a group of the log is among OpenClaw's messages.
#[derive(Clone, Default)]
pub struct Location {
    /// The group itself. None if OpenClaw merged it with a neighbour, so that it cannot be cut out.
    pub own: Option<Range<usize>>,
    /// What follows it there and is not in the log.
    pub extra: Range<usize>,
}

pub struct Alignment {
    /// By the group's first message.
    pub locations: BTreeMap<u32, Location>,
    /// The oldest message that was found. A later group without a location is one that OpenClaw left out.
    pub oldest_found: u32,
    /// The groups that it left out between two that it kept, such as heartbeats.
    pub left_out: Vec<u32>,
    /// Its newest messages, which the log cannot see yet: the running turn, on a retry.
    pub unlogged: Range<usize>,
}

/// The first message of a group, and its index in OpenClaw's history.
struct GroupStart {
    header: Arc<Header>,
    role: Role,
    index: Option<usize>,
    merged: bool,
}

/// Whether [`align`] would find anything. It stops at the newest match.
pub fn is_possible(log: &Log, history: &[HostMessage]) -> Result<bool, StoreError> {
    Ok(align(log, history, log.len())?.is_some())
}

/// Finds the messages from `from` on, and may find older ones. None if OpenClaw holds a conversation
/// of which the log has nothing.
pub fn align(
    log: &Log,
    history: &[HostMessage],
    from: u32,
) -> Result<Option<Alignment>, StoreError> {
    let mut starts = match_group_starts(log, history, from)?;
    let matched: Vec<_> = (starts.iter())
        .filter_map(|start| Some((start.header.seq, start.index?)))
        .collect();
    let (Some(&(oldest_found, _)), Some(&(last_seq, last_index))) =
        (matched.first(), matched.last())
    else {
        return align_nothing(log, history);
    };
    let group_end = |index: usize| {
        let is_result = |message: &&HostMessage| message.0 == Role::ToolResult;
        index + 1 + history[index + 1..].iter().take_while(is_result).count()
    };
    let next_indexes = matched.iter().skip(1).map(|&(_, index)| index);
    let locate = |(&(seq, index), next): (&(u32, usize), usize)| {
        let end = group_end(index);
        let (own, extra) = (Some(index..end), end..next.max(end));
        (seq, Location { own, extra })
    };
    let located = matched.iter().zip(next_indexes.chain([0])).map(locate);
    let mut locations = BTreeMap::from_iter(located);

    starts.retain(|start| start.header.leads() || start.index.is_some());
    mark_merges(&mut starts);
    for start in starts.iter().filter(|start| start.merged) {
        locations.entry(start.header.seq).or_default().own = None;
    }
    let unmatched = starts.iter().filter(|it| it.index.is_none() && !it.merged);
    let seqs = unmatched.map(|start| start.header.seq);
    let is_between = |seq: &u32| (oldest_found..last_seq).contains(seq);
    Ok(Some(Alignment {
        left_out: seqs.filter(is_between).collect(),
        locations,
        oldest_found,
        unlogged: group_end(last_index)..history.len(),
    }))
}

/// With an empty tail, everything comes from the log but a request that OpenClaw is about to add.
fn align_nothing(log: &Log, history: &[HostMessage]) -> Result<Option<Alignment>, StoreError> {
    if history
        .iter()
        .any(|message| message.0 != Role::CompactionSummary)
    {
        return Ok(None);
    }
    let request = log.last()?.and_then(|last| last.request);
    let after = log.headers(request.unwrap_or(log.len())..log.len())?;
    let answered = after
        .iter()
        .any(|header| header.shape.kind == Kind::Assistant);
    Ok(Some(Alignment {
        locations: BTreeMap::new(),
        oldest_found: request.filter(|_| !answered).unwrap_or(log.len()),
        left_out: Vec::new(),
        unlogged: 0..0,
    }))
}

/// The first message of each group, each with the index of OpenClaw's copy. They go back to a match
/// before `from`, or else past OpenClaw's oldest message. The indexes rise, so messages with equal
/// timestamps are paired in order.
fn match_group_starts(
    log: &Log,
    history: &[HostMessage],
    from: u32,
) -> Result<Vec<GroupStart>, StoreError> {
    let mut candidates: Vec<_> = (history.iter().enumerate())
        .filter(|(_, message)| !matches!(message.0, Role::ToolResult | Role::CompactionSummary))
        .map(|(index, &HostMessage(role, time))| (time, role, index))
        .collect();
    candidates.sort();
    let Some(&(oldest, ..)) = candidates.first() else {
        return Ok(Vec::new());
    };
    let (mut starts, mut before) = (Vec::new(), history.len());
    for end in (1..=log.len())
        .rev()
        .take(MOST_HEADERS as usize)
        .step_by(HEADERS_AT_ONCE as usize)
    {
        let headers = log.headers(end.saturating_sub(HEADERS_AT_ONCE)..end)?;
        let mut is_past = headers.iter().all(|header| header.shape.time_ms < oldest);
        for header in headers.into_iter().rev() {
            let role = match header.shape.kind {
                Kind::User => Role::User,
                Kind::Assistant | Kind::Failed => Role::Assistant,
                Kind::Context | Kind::Pinned => Role::Other,
                Kind::Results | Kind::Hidden => continue,
            };
            let time = header.shape.time_ms;
            let earlier = candidates.partition_point(|it| *it < (time, role, before));
            let nearest = candidates[..earlier].last();
            let index = nearest.and_then(|it| ((it.0, it.1) == (time, role)).then_some(it.2));
            before = index.unwrap_or(before);
            is_past |= index.is_some() && header.seq < from;
            let merged = false;
            starts.push(GroupStart {
                header,
                role,
                index,
                merged,
            });
        }
        if is_past {
            break;
        }
    }
    starts.reverse();
    Ok(starts)
}

/// OpenClaw folds user messages in a row into the last one, and replies in a row into the first.
fn mark_merges(starts: &mut [GroupStart]) {
    let pairs = 1..starts.len();
    let mut fold = |role: Role, absorbed: usize, survivor: usize| {
        let earlier = &starts[absorbed.min(survivor)].header.shape.parts;
        let are_neighbours = earlier.iter().all(|part| part.kind != PartKind::Call);
        let are_alike = [absorbed, survivor].map(|at| starts[at].role) == [role; 2];
        let survives = starts[survivor].index.is_some() || starts[survivor].merged;
        if are_neighbours && are_alike && survives && starts[absorbed].index.is_none() {
            starts[absorbed].merged = true;
            starts[survivor].merged = true;
        }
    };
    for later in pairs.clone().rev() {
        fold(Role::User, later - 1, later);
    }
    for later in pairs {
        fold(Role::Assistant, later, later - 1);
    }
}
