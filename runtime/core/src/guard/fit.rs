//! Brings a layout within its budget: clips first, then leaves out the oldest groups.
//!
//! Every cut falls on a whole step, counted from the start of the layout. A layout that only grows
//! at its end therefore keeps its cuts, and its cached prefix, for many requests.

use super::group::{Group, GroupKind, total};
use super::layout::{Author, saturate};
use super::profile::Thinking;
use super::requirements::Requirements;
use super::row::Row;
use super::squeeze::{OLD_CLIP, squeeze};
use super::system;
use super::wrapper::NOTICE;
use crate::message::{Counted, MIN_CLIP};

/// Room for an engine to say, in a wrapped note, that there was more.
const SMALLEST_NOTE: u64 = 200;
const NOTICE_COST: u64 = NOTICE.cost() as u64;

/// What must be sent does not fit the budget.
#[derive(Clone, Copy, Debug)]
pub struct TooSmall {
    /// The tokens of the system messages and the request.
    pub needed: u32,
    /// The budget.
    pub budget: u32,
    /// The request, if one is being answered.
    pub request: Option<u32>,
}

impl TooSmall {
    pub(super) fn new(groups: &[Group], needed: u32, budget: u32) -> Self {
        let request = groups.iter().find(|group| group.kind == GroupKind::Request);
        let request = request.and_then(|group| Some(group.header()?.seq));
        Self {
            needed,
            budget,
            request,
        }
    }
}

/// The least that any plan could come to.
pub(super) fn least(groups: &[Group], thinking: Thinking) -> u32 {
    let newest = groups
        .get(newest(groups))
        .filter(|group| group.kind == GroupKind::History);
    let newest = newest.map_or(0, |group| group.clipped(MIN_CLIP, thinking).tokens());
    let reminders = total(
        groups
            .iter()
            .filter(|group| group.kind == GroupKind::Reminder),
    );
    saturate(fixed_tokens(groups) + reminders + newest + SMALLEST_NOTE)
}

pub(super) fn fixed_tokens(groups: &[Group]) -> u64 {
    total(groups.iter().filter(|group| group.is_fixed()))
}

/// Fits the groups and the addition into `room`. Returns the first message that it changed or left
/// out.
pub(super) fn fit(
    groups: &mut Vec<Group>,
    addition: &mut Option<Counted>,
    room: u32,
    rules: Requirements,
) -> Result<Option<u32>, TooSmall> {
    let sized = |row: &Row| Some((row.header.as_ref()?.seq, row.tokens()));
    let sizes = |groups: &[Group]| {
        Vec::from_iter(
            groups
                .iter()
                .flat_map(|group| &group.rows)
                .filter_map(sized),
        )
    };
    let before = sizes(groups);
    if fixed_tokens(groups) > room.into() {
        shorten_request(groups, room.into(), rules.can_recall);
    }
    let needed = fixed_tokens(groups);
    let too_small = || TooSmall::new(groups, saturate(needed), rules.budget);
    let free = u64::from(room).checked_sub(needed).ok_or_else(too_small)?;
    addition.take_if(|addition| u64::from(addition.tokens) > free / 2);
    let room = u64::from(room - addition.as_ref().map_or(0, |addition| addition.tokens));
    if total(&*groups) > room {
        let of_kind = |kind| total(groups.iter().filter(|group| group.kind == kind));
        let allowance = system::allowance(rules.budget).min((room - needed) / 4);
        let fitting = Fitting {
            room,
            // A power of two, so that a budget that wobbles does not move the cuts.
            step: 1 << ((room - of_kind(GroupKind::System)) / 4).max(1).ilog2(),
            // A summary says more for its size than any group does.
            spare_notes: of_kind(GroupKind::Note(Author::Engine)) <= (room - needed) / 2,
            spare_reminders_from: system::oldest_within(groups, allowance),
            thinking: rules.profile.thinking,
        };
        fitting.run(groups);
    }
    let mut after = sizes(groups).into_iter();
    let changed = before.into_iter().find(|&old| after.next() != Some(old));
    Ok(changed.map(|(seq, _)| seq))
}

/// Does what can be done for a request that does not fit beside the system messages.
fn shorten_request(groups: &mut [Group], room: u64, can_be_recalled: bool) {
    let system = total(
        groups
            .iter()
            .filter(|group| group.kind == GroupKind::System),
    );
    let free = room.saturating_sub(system);
    for request in groups
        .iter_mut()
        .filter(|group| group.kind == GroupKind::Request)
    {
        // An engine must not be able to wedge a session by rewording the request at length.
        request.rows[0].edit(|edit| edit.replace = None);
        if can_be_recalled && request.tokens() > free {
            // The other half is for the model's work on it, which starts with reading the rest.
            request.keep_ends(free / 2);
        }
    }
}

struct Fitting {
    room: u64,
    step: u64,
    spare_notes: bool,
    spare_reminders_from: u32,
    thinking: Thinking,
}

impl Fitting {
    fn run(&self, groups: &mut Vec<Group>) {
        // The groups after the last whole step are recent, as are the two newest.
        let second_newest = newest(&groups[..newest(groups)]);
        let steps = self.steps(&groups[..second_newest]);
        let recent = steps.last().copied().unwrap_or(0);
        let aged: Vec<_> = groups[..recent]
            .iter()
            .map(|group| group.aged(self.thinking))
            .collect();
        self.fit_recent(groups, recent, total(&aged));

        // The recent groups grow until they fill a step, and then become old. Room for their
        // largest size is always kept, or the cut would move back and forth as they grow.
        let recent_tokens = total(&groups[recent..]);
        let reserved = recent_tokens.max(self.step * 3 / 2);
        if total(&aged) + reserved <= self.room {
            return self.clip_oldest(groups, aged, &steps);
        }
        groups.splice(..recent, aged);
        self.leave_out_oldest(groups, recent, reserved - recent_tokens);
    }

    /// The newest group comes first: a model that cannot see what it has just done does it again.
    fn fit_recent(&self, groups: &mut Vec<Group>, recent: usize, old_clipped: u64) {
        let mut after = groups.split_off(newest(groups) + 1);
        let Some(mut newest) = groups.pop() else {
            return;
        };
        let spared = |groups: &[Group]| total(groups.iter().filter(|group| self.spares(group)));
        let most = (self.room).saturating_sub(spared(groups) + spared(&after) + NOTICE_COST);
        if newest.tokens() > most {
            // Once it must be cut at all, a quarter of the room is better spent on what led to it.
            let others = groups[recent..].iter();
            let others: u64 = others
                .map(|group| group.clipped(OLD_CLIP, self.thinking).tokens())
                .sum();
            let spare = (self.room).saturating_sub(old_clipped + others + spared(&after));
            newest.squeeze_newest((most * 3 / 4).max(spare.min(most)), most, self.thinking);
        }
        if newest.tokens() + total(&after) > most + spared(&after) {
            after.retain(|group| self.spares(group));
        }
        let taken = newest.tokens() + total(&after);
        let unless_old_go = self
            .room
            .saturating_sub(spared(&groups[..recent]) + NOTICE_COST)
            * 3
            / 4;
        let share = unless_old_go.max(self.room.saturating_sub(old_clipped));
        squeeze(
            &mut groups[recent..],
            share.saturating_sub(taken),
            self.thinking,
        );
        groups.push(newest);
        groups.extend(after);
    }

    /// Puts `aged` groups in the place of the oldest, a step at a time, until all fit.
    fn clip_oldest(&self, groups: &mut [Group], aged: Vec<Group>, steps: &[usize]) {
        let mut tokens = total(&*groups);
        for (at, aged) in aged.into_iter().enumerate() {
            if tokens <= self.room && (at == 0 || steps.contains(&at)) {
                break;
            }
            tokens = tokens - groups[at].tokens() + aged.tokens();
            groups[at] = aged;
        }
    }

    fn leave_out_oldest(&self, groups: &mut Vec<Group>, recent: usize, headroom: u64) {
        let old_cuts = self
            .steps(&groups[..recent])
            .into_iter()
            .map(|at| (at, headroom));
        let recent_cuts = (recent..=groups.len()).map(|at| (at, 0));
        let newest = newest(groups);
        let (mut tokens, mut cut, mut notice) = (total(&*groups), 0, 0);
        for (at, headroom) in old_cuts.chain(recent_cuts) {
            let gone = total(groups[cut..at].iter().filter(|group| !self.spares(group)));
            (tokens, cut) = (tokens - gone, at);
            if gone > 0 {
                notice = NOTICE_COST;
            }
            // The newest group matters more than saying that older ones are gone.
            let wanted = if at < newest { notice + headroom } else { 0 };
            if tokens + wanted <= self.room {
                break;
            }
        }
        let first_gone = groups[..cut].iter().position(|group| !self.spares(group));
        let kept = groups.split_off(cut);
        groups.retain(|group| self.spares(group));
        if let Some(at) = first_gone.filter(|_| tokens + NOTICE_COST <= self.room) {
            groups.insert(at, Group::notice());
        }
        groups.extend(kept);
    }

    /// The places at which the groups so far make another step.
    fn steps(&self, groups: &[Group]) -> Vec<usize> {
        let (mut ends, mut tokens) = (Vec::new(), 0);
        for (at, group) in groups.iter().enumerate() {
            if group.kind != GroupKind::System {
                tokens += group.tokens();
            }
            if tokens >= self.step {
                ends.push(at + 1);
                tokens = 0;
            }
        }
        ends
    }

    fn spares(&self, group: &Group) -> bool {
        match group.kind {
            GroupKind::Note(Author::Engine) => self.spare_notes,
            GroupKind::Reminder => group
                .header()
                .is_some_and(|it| it.seq >= self.spare_reminders_from),
            _ => group.is_fixed(),
        }
    }
}

/// The place of the newest group of the conversation itself.
fn newest(groups: &[Group]) -> usize {
    let is_spoken = |group: &Group| matches!(group.kind, GroupKind::History | GroupKind::Request);
    groups.iter().rposition(is_spoken).unwrap_or(0)
}
