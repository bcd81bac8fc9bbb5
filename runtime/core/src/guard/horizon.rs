//! Keeps the guard's work in step with the budget when a plan keeps far more than could ever fit.

use super::draft::{Draft, Piece};
use crate::log::ReadLog;
use crate::message::MESSAGE_OVERHEAD;

/// How many budgets of history are looked at, at least. Clipping could not save more than that.
const BUDGETS: u64 = 8;
/// A shorter range costs too little to be worth cutting ahead.
const LONG_RANGE: usize = 4_096;

/// A draft without its far past, and about how many tokens went. None if there is nothing to cut.
type Cut = Option<(Draft, u64)>;

/// Like fitting, this cuts on big steps that stay put.
pub(super) fn cut<L: ReadLog>(log: &L, draft: &Draft, budget: u32) -> Result<Cut, L::Error> {
    let by_size = cut_long_ranges(log, draft, budget)?;
    let (near, gone) = by_size
        .as_ref()
        .map_or((draft, 0), |(near, gone)| (near, *gone));
    let by_number = cut_oldest_groups(log, near, budget)?;
    Ok(by_number
        .map(|(near, more)| (near, gone + more))
        .or(by_size))
}

/// Cuts where there are too many groups to fit, however they are clipped and scattered.
fn cut_oldest_groups<L: ReadLog>(log: &L, draft: &Draft, budget: u32) -> Result<Cut, L::Error> {
    let most = (budget / MESSAGE_OVERHEAD)
        .max(LONG_RANGE as u32)
        .next_power_of_two();
    if draft.sent().map(|range| range.len()).sum::<usize>() <= 2 * most as usize {
        return Ok(None);
    }
    let (mut wanted, mut oldest) = (most, 0);
    for range in Vec::from_iter(draft.sent()).into_iter().rev() {
        let (first, last) = (
            log.totals(range.start)?.groups,
            log.totals(range.end)?.groups,
        );
        if last - first >= wanted {
            oldest = (last - wanted) / most * most;
            break;
        }
        wanted -= last - first;
    }
    let start = log.first_group(0..log.length(), |totals| totals.groups >= oldest)?;
    let request = log.last()?.and_then(|last| last.request);
    let (mut near, mut gone) = (draft.clone(), 0);
    for piece in std::mem::take(&mut near.pieces) {
        let (range, clip) = match piece {
            Piece::Messages { range, clip } if range.start < start => (range, clip),
            Piece::Replaced { seq, .. } | Piece::Results { seq, .. }
                if seq < start && Some(seq) != request =>
            {
                (seq..seq + 1, None)
            }
            other => {
                near.pieces.push(other);
                continue;
            }
        };
        let far = range.start..range.end.min(start);
        if gone == 0 && !near.pieces.contains(&Piece::Notice) {
            near.pieces.push(Piece::Notice);
        }
        gone += far.len() as u64 * u64::from(MESSAGE_OVERHEAD);
        if let Some(seq) = request.filter(|seq| far.contains(seq)) {
            near.push(seq..seq + 1, clip);
        }
        near.push(far.end..range.end, clip);
    }
    Ok((gone > 0).then_some((near, gone)))
}

/// Cuts the longest kept ranges, whose size is known from their ends.
fn cut_long_ranges<L: ReadLog>(log: &L, draft: &Draft, budget: u32) -> Result<Cut, L::Error> {
    if draft.sent().all(|range| range.len() < LONG_RANGE) {
        return Ok(None);
    }
    let step = (u64::from(budget) * BUDGETS).next_power_of_two();
    let request = log.last()?.and_then(|last| last.request);
    let (mut near, mut gone) = (draft.clone(), 0);
    for piece in std::mem::take(&mut near.pieces) {
        let range = match piece {
            Piece::Messages { range, clip: None } if range.len() >= LONG_RANGE => range,
            other => {
                near.pieces.push(other);
                continue;
            }
        };
        let before = log.totals(range.start)?.tokens;
        let far = (log.totals(range.end)?.tokens - before).saturating_sub(step) / step * step;
        let latest = log
            .header(range.end - LONG_RANGE as u32)?
            .group
            .max(range.start);
        let start = log.first_group(range.start..latest, |totals| totals.tokens >= before + far)?;
        if far == 0 || start == range.start {
            near.push(range, None);
            continue;
        }
        gone += log.totals(start)?.tokens - before;
        near.pieces.push(Piece::Notice);
        if let Some(seq) = request.filter(|seq| (range.start..start).contains(seq)) {
            gone -= u64::from(log.header(seq)?.tokens);
            near.push(seq..seq + 1, None);
        }
        near.push(start..range.end, None);
    }
    Ok(Some((near, gone)))
}
