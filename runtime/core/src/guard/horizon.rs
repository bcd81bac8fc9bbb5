//! Keeps the guard's work in step with the budget when a plan keeps far more than could ever fit.

use super::draft::{Draft, Piece};
use crate::log::ReadLog;

/// How many budgets of history are looked at, at least. Clipping could not save more than that.
const BUDGETS: u64 = 8;
/// A shorter range costs too little to be worth cutting ahead.
const LONG_RANGE: usize = 4_096;

/// The draft without the far past of its longest kept ranges, and the tokens that went. None if
/// there is nothing to cut. Like fitting, it cuts on big steps that stay put.
pub(super) fn cut<L: ReadLog>(
    log: &L,
    draft: &Draft,
    budget: u32,
) -> Result<Option<(Draft, u64)>, L::Error> {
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
