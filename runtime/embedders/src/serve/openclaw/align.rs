//! Finds OpenClaw's own copies of the log's messages.
//!
//! OpenClaw hands over only a tail of the history, cleaned for the provider and with new call ids.
//! Roles and timestamps survive, so whole groups are matched by the message that leads them.
//! Results are never matched: their timestamps tie, and their ids differ.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use creel::StoreError;
use creel::message::{Kind, PartKind};
use creel::{Header, Log};

/// How many headers are read at a time, going back.
const STRIDE: u32 = 64;
/// Twice the most entries that OpenClaw loads.
const FURTHEST: u32 = 20_000;

/// A message of OpenClaw's: its role and its timestamp.
#[derive(Clone, Copy, Deserialize)]
pub struct Held(pub Role, pub Option<u64>);

#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    User,
    Assistant,
    ToolResult,
    CompactionSummary,
    #[serde(other)]
    Other,
}

/// Where a group of the log is among OpenClaw's messages.
#[derive(Clone, Default)]
pub struct Place {
    /// The group itself. None if OpenClaw merged it with a neighbour, so that it cannot be cut out.
    pub own: Option<Range<usize>>,
    /// What follows it there and is not in the log.
    pub extra: Range<usize>,
}

pub struct Alignment {
    /// By the group's first message.
    pub places: BTreeMap<u32, Place>,
    /// Where OpenClaw's tail begins. A later group without a place is one that it left out.
    pub tail_start: u32,
    /// The groups that it left out between two that it kept, such as heartbeats.
    pub withheld: Vec<u32>,
    /// Its newest messages, which the log cannot see yet: the running turn, on a retry.
    pub unlogged: Range<usize>,
}

/// A message that leads a group, and its index in OpenClaw's history.
struct Leader {
    header: Arc<Header>,
    role: Role,
    index: Option<usize>,
    merged: bool,
}

/// None if OpenClaw holds a conversation of which the log has nothing.
pub fn align(log: &Log, history: &[Held]) -> Result<Option<Alignment>, StoreError> {
    let mut leaders = match_leaders(log, history)?;
    let matched: Vec<_> = (leaders.iter())
        .filter_map(|leader| Some((leader.header.seq, leader.index?)))
        .collect();
    let mut places = BTreeMap::new();
    let (Some(&(tail_start, _)), Some(&(last_seq, last_index))) = (matched.first(), matched.last())
    else {
        return align_nothing(log, history);
    };
    let group_end = |index: usize| {
        let is_result = |held: &&Held| held.0 == Role::ToolResult;
        index + 1 + history[index + 1..].iter().take_while(is_result).count()
    };
    let next_indexes = matched.iter().skip(1).map(|&(_, index)| index);
    for (&(seq, index), next) in matched.iter().zip(next_indexes.chain([0])) {
        let end = group_end(index);
        let (own, extra) = (Some(index..end), end..next.max(end));
        places.insert(seq, Place { own, extra });
    }

    leaders.retain(|leader| leader.header.leads() || leader.index.is_some());
    mark_merges(&mut leaders);
    for leader in leaders.iter().filter(|leader| leader.merged) {
        places.entry(leader.header.seq).or_default().own = None;
    }
    let seqs = leaders.iter().map(|leader| leader.header.seq);
    let is_withheld = |seq: &u32| (tail_start..last_seq).contains(seq) && !places.contains_key(seq);
    Ok(Some(Alignment {
        withheld: seqs.filter(is_withheld).collect(),
        places,
        tail_start,
        unlogged: group_end(last_index)..history.len(),
    }))
}

/// With an empty tail, everything comes from the log but a request that OpenClaw is about to add.
fn align_nothing(log: &Log, history: &[Held]) -> Result<Option<Alignment>, StoreError> {
    if history.iter().any(|held| held.0 != Role::CompactionSummary) {
        return Ok(None);
    }
    let request = log.last()?.and_then(|last| last.request);
    let after = log.headers(request.unwrap_or(log.len())..log.len())?;
    let answered = after
        .iter()
        .any(|header| header.shape.kind == Kind::Assistant);
    Ok(Some(Alignment {
        places: BTreeMap::new(),
        tail_start: request.filter(|_| !answered).unwrap_or(log.len()),
        withheld: Vec::new(),
        unlogged: 0..0,
    }))
}

/// The log's leaders back to before OpenClaw's oldest message, oldest first. Matches never cross.
fn match_leaders(log: &Log, history: &[Held]) -> Result<Vec<Leader>, StoreError> {
    let mut candidates: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, &Held(role, time)) in history.iter().enumerate() {
        if !matches!(role, Role::ToolResult | Role::CompactionSummary) {
            candidates.entry((role, time)).or_default().push(index);
        }
    }
    let Some(oldest) = candidates.keys().map(|&(_, time)| time).min() else {
        return Ok(Vec::new());
    };
    let (mut leaders, mut before) = (Vec::new(), history.len());
    for end in (1..=log.len())
        .rev()
        .take(FURTHEST as usize)
        .step_by(STRIDE as usize)
    {
        let headers = log.headers(end.saturating_sub(STRIDE)..end)?;
        let is_past = headers.iter().all(|header| header.shape.time_ms < oldest);
        for header in headers.into_iter().rev() {
            let role = match header.shape.kind {
                Kind::User => Role::User,
                Kind::Assistant | Kind::Failed => Role::Assistant,
                Kind::Context | Kind::Pinned => Role::Other,
                Kind::Results | Kind::Hidden => continue,
            };
            let alike = candidates.get(&(role, header.shape.time_ms));
            let index = alike.and_then(|all| all.iter().copied().rfind(|&index| index < before));
            before = index.unwrap_or(before);
            let merged = false;
            leaders.push(Leader {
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
    leaders.reverse();
    Ok(leaders)
}

/// OpenClaw folds user messages in a row into the last one, and replies in a row into the first.
fn mark_merges(leaders: &mut [Leader]) {
    let pairs = 1..leaders.len();
    let mut fold = |role: Role, absorbed: usize, survivor: usize| {
        let earlier = &leaders[absorbed.min(survivor)].header.shape.parts;
        let are_neighbours = earlier.iter().all(|part| part.kind != PartKind::Call);
        let are_alike = [absorbed, survivor].map(|at| leaders[at].role) == [role; 2];
        let survives = leaders[survivor].index.is_some() || leaders[survivor].merged;
        if are_neighbours && are_alike && survives && leaders[absorbed].index.is_none() {
            leaders[absorbed].merged = true;
            leaders[survivor].merged = true;
        }
    };
    for later in pairs.clone().rev() {
        fold(Role::User, later - 1, later);
    }
    for later in pairs {
        fold(Role::Assistant, later, later - 1);
    }
}
