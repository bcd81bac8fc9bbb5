//! Brings a layout within its budget: clips first, then leaves out the oldest groups.
//!
//! Every cut falls on a whole step, counted from the start of the layout. A layout that only grows
//! at its end therefore keeps its cuts, and its cached prefix, for many requests.

use super::Size;
use super::layout::{Author, Entry, Place, Row, saturate, total};
use super::thinking::is_signed;
use super::wrapper::NOTICE_TOKENS;
use crate::error::{Error, Result};
use crate::message::{Counted, MESSAGE_OVERHEAD, MIN_CLIP, PartKind};

/// What is left of an old result: enough to tell what it was.
const OLD_CLIP: u32 = 150;
/// Room for an engine to say, in a wrapped note, that there was more.
const SMALLEST_NOTE: u64 = 200;
const NOTICE_COST: u64 = (NOTICE_TOKENS + MESSAGE_OVERHEAD) as u64;

/// `unsent` of the rows' tokens are stale thinking.
pub(super) fn size(rows: &[Row], addition: Option<&Counted>, unsent: u64) -> Size {
    let newest = rows[newest_group(rows)..].iter();
    let newest = newest.filter(|row| !is_fixed(row) && !row.is_note());
    let newest: u64 = newest.map(|row| row.tokens_at(MIN_CLIP)).sum();
    Size {
        tokens: saturate(total(rows) + cost(addition) - unsent),
        least: saturate(fixed_tokens(rows) + newest + SMALLEST_NOTE),
    }
}

/// Returns the first message that it changed or left out.
pub(super) fn fit(
    rows: &mut Vec<Row>,
    addition: &mut Option<Counted>,
    budget: u32,
) -> Result<Option<u32>> {
    let sized = |row: &Row| Some((row.header.as_ref()?.seq, row.tokens()));
    let before: Vec<_> = rows.iter().filter_map(sized).collect();

    if fixed_tokens(rows) > budget.into() {
        // An engine must not be able to wedge a session by rewording the request at length.
        let requests = rows.iter_mut().filter(|row| row.place == Place::Request);
        requests.for_each(|row| row.edit(|edit| edit.replace = None));
    }
    let needed = saturate(fixed_tokens(rows));
    let free = budget.checked_sub(needed);
    let too_small = || {
        let request = rows.iter().find(|row| row.place == Place::Request);
        let request = request.and_then(|row| Some(row.header.as_ref()?.seq));
        Error::BudgetTooSmall {
            needed,
            budget,
            request,
        }
    };
    let free = u64::from(free.ok_or_else(too_small)?);
    if cost(addition.as_ref()) > free / 2 {
        *addition = None;
    }
    let room = u64::from(budget) - cost(addition.as_ref());
    if total(&*rows) > room {
        let notes = total(rows.iter().filter(|row| row.is_note()));
        let pinned = total(rows.iter().filter(|row| row.place == Place::Pinned));
        let fitting = Fitting {
            room,
            // A power of two, so that a budget that wobbles does not move the cuts.
            step: 1 << ((room - pinned) / 4).max(1).ilog2(),
            // A summary says more for its size than any group does.
            spare_notes: notes <= (room - u64::from(needed)) / 2,
        };
        fitting.run(rows);
    }

    let mut after = rows.iter().filter_map(sized);
    let changed = before.into_iter().find(|&old| after.next() != Some(old));
    Ok(changed.map(|(seq, _)| seq))
}

struct Fitting {
    room: u64,
    step: u64,
    spare_notes: bool,
}

impl Fitting {
    fn run(&self, rows: &mut Vec<Row>) {
        // The rows after the last whole step are recent, as are the two newest groups.
        let second_newest = newest_group(&rows[..newest_group(rows)]);
        let steps = self.steps(&rows[..second_newest]);
        let recent = steps.last().copied().unwrap_or(0);
        let old_clipped: u64 = rows[..recent].iter().map(tokens_aged).sum();
        self.fit_recent(rows, recent, old_clipped);
        let (old, new) = rows.split_at_mut(recent);

        // Recent rows swell to a step and more, then turn old. Room for that is kept throughout,
        // or the cut would swing back and forth with them.
        let new_tokens = total(&*new);
        let reserved = new_tokens.max(self.step * 3 / 2);
        if old_clipped + reserved <= self.room {
            return self.clip_oldest(rows, &steps);
        }
        old.iter_mut().for_each(age);
        self.leave_out_oldest(rows, recent, reserved - new_tokens);
    }

    /// The newest group comes first: a model that cannot see what it has just done does it again.
    fn fit_recent(&self, rows: &mut Vec<Row>, recent: usize, old_clipped: u64) {
        let start = newest_group(rows);
        let mut group = rows.split_off(start);
        let length = 1 + group
            .iter()
            .skip(1)
            .take_while(|row| row.place == Place::Follows)
            .count();
        let mut last_notes = group.split_off(length.min(group.len()));

        let spared = |rows: &[Row]| total(rows.iter().filter(|row| self.spares(row)));
        let most = (self.room).saturating_sub(spared(rows) + spared(&last_notes) + NOTICE_COST);
        if total(&group) > most {
            // Once it must be cut at all, a quarter of the room is better spent on what led to it.
            let others: u64 = rows[recent..]
                .iter()
                .map(|row| row.tokens_at(OLD_CLIP))
                .sum();
            let spare = (self.room).saturating_sub(old_clipped + others + spared(&last_notes));
            squeeze_group(&mut group, (most * 3 / 4).max(spare.min(most)), most);
        }
        if total(&group) + total(&last_notes) > most + spared(&last_notes) {
            last_notes.retain(|row| self.spares(row));
        }

        let taken = total(&group) + total(&last_notes);
        let unless_old_go = self
            .room
            .saturating_sub(spared(&rows[..recent]) + NOTICE_COST)
            * 3
            / 4;
        let share = unless_old_go.max(self.room.saturating_sub(old_clipped));
        squeeze(&mut rows[recent..], share.saturating_sub(taken));
        rows.extend(group.into_iter().chain(last_notes));
    }

    fn clip_oldest(&self, rows: &mut [Row], steps: &[usize]) {
        let (mut tokens, mut start) = (total(&*rows), 0);
        for &end in steps {
            if tokens <= self.room {
                break;
            }
            for row in &mut rows[start..end] {
                tokens -= row.tokens();
                age(row);
                tokens += row.tokens();
            }
            start = end;
        }
    }

    fn leave_out_oldest(&self, rows: &mut Vec<Row>, recent: usize, headroom: u64) {
        let old_cuts = self.steps(&rows[..recent]).into_iter();
        let recent_cuts = (recent..rows.len()).filter(|&at| rows[at].place != Place::Follows);
        let cuts = (old_cuts.map(|at| (at, headroom))).chain(recent_cuts.map(|at| (at, 0)));

        let newest = newest_group(rows);
        let (mut tokens, mut cut, mut notice) = (total(&*rows), 0, 0);
        for (at, headroom) in cuts.chain([(rows.len(), 0)]) {
            let gone = total(rows[cut..at].iter().filter(|row| !self.spares(row)));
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

        let first_gone = rows[..cut].iter().position(|row| !self.spares(row));
        let kept = rows.split_off(cut);
        rows.retain(|row| self.spares(row));
        if let Some(at) = first_gone.filter(|_| tokens + NOTICE_COST <= self.room) {
            rows.insert(at, Row::notice());
        }
        rows.extend(kept);
    }

    /// The places between groups at which the rows so far make another step.
    fn steps(&self, rows: &[Row]) -> Vec<usize> {
        let (mut ends, mut tokens) = (Vec::new(), 0);
        for (at, row) in rows.iter().enumerate() {
            if row.place != Place::Pinned {
                tokens += row.tokens();
            }
            let next = rows.get(at + 1);
            if tokens >= self.step && next.is_none_or(|next| next.place != Place::Follows) {
                ends.push(at + 1);
                tokens = 0;
            }
        }
        ends
    }

    fn spares(&self, row: &Row) -> bool {
        let by_engine = matches!(
            row.entry,
            Entry::Note {
                author: Author::Engine,
                ..
            }
        );
        is_fixed(row) || (self.spare_notes && by_engine)
    }
}

/// Clips an old row. Its signed thinking goes too, as any cut before it would void that anyway.
fn age(row: &mut Row) {
    row.clip(OLD_CLIP);
    if row.has(is_signed)
        && let Some(rest) = row.without(is_signed)
    {
        *row = rest;
    }
}

fn tokens_aged(row: &Row) -> u64 {
    let mut aged = row.clone();
    age(&mut aged);
    aged.tokens()
}

/// Cuts a group to `share`. If clipping cannot even bring it within `most`, its thinking goes and
/// its text is cut too.
fn squeeze_group(group: &mut Vec<Row>, share: u64, most: u64) {
    let least: u64 = group.iter().map(|row| row.tokens_at(MIN_CLIP)).sum();
    if least <= most {
        return squeeze(group, if least <= share { share } else { most });
    }
    let is_thinking = |kind| matches!(kind, PartKind::Thinking | PartKind::SignedThinking);
    group.retain_mut(|row| is_fixed(row) || row.remove(is_thinking));
    if total(&*group) > share {
        let cuttable = group.iter_mut().filter(|row| !is_fixed(row));
        cuttable.for_each(|row| row.edit(|edit| edit.clips_text = true));
        squeeze(group, share);
    }
}

/// Clips rows as lightly as will bring them within `room`, or as hard as it can.
fn squeeze(rows: &mut [Row], room: u64) {
    if total(&*rows) <= room {
        return;
    }
    let (mut fits, mut too_long) = (MIN_CLIP, saturate(room));
    while fits + 1 < too_long {
        let clip = fits.midpoint(too_long);
        match rows.iter().map(|row| row.tokens_at(clip)).sum::<u64>() <= room {
            true => fits = clip,
            false => too_long = clip,
        }
    }
    rows.iter_mut().for_each(|row| row.clip(fits));
}

fn newest_group(rows: &[Row]) -> usize {
    let leads = |row: &Row| matches!(row.place, Place::Leads | Place::Request) && !row.is_note();
    rows.iter().rposition(leads).unwrap_or(0)
}

fn is_fixed(row: &Row) -> bool {
    matches!(row.place, Place::Pinned | Place::Request)
}

fn fixed_tokens(rows: &[Row]) -> u64 {
    total(rows.iter().filter(|row| is_fixed(row)))
}

fn cost(addition: Option<&Counted>) -> u64 {
    addition.map_or(0, |addition| addition.tokens.into())
}
