//! The core's guard on a stored log, with its rare long runs kept off the async workers.

use std::ops::Range;

pub use creel_core::guard::*;
use creel_core::plan::{Plan, Step};
use creel_support::blocking::blocking_if;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil::Date};

use crate::config::Config;
use crate::log::Log;
use crate::store::Result;

/// Up to these, the work takes about a millisecond.
const QUICK_BYTES: usize = 128 << 10;
const QUICK_MESSAGES: usize = 20_000;
/// How far in from each end of a range a message with a time is looked for.
const DATED_WITHIN: usize = 16;

pub fn draft(
    plan: &Plan,
    log: &Log,
    earlier: Option<&Draft>,
    config: &Config,
) -> Result<Draft, BadReference> {
    let bytes = plan.steps.iter().map(|step| match step {
        Step::Note(note) => note.text.len() + 100,
        Step::Replace(replacement) => replacement.text.len() + 100,
        Step::Keep(_) | Step::Clip(_) => 0,
    });
    blocking_if(bytes.sum::<usize>() > QUICK_BYTES, || {
        Draft::new(plan, log.len(), earlier, |covered| {
            days(log, covered, config)
        })
    })
}

pub fn measure(log: &Log, draft: &Draft, rules: Requirements) -> Result<Size> {
    blocking_if(is_long(draft), || {
        creel_core::guard::measure(log, draft, rules)
    })
}

pub fn estimate(log: &Log, draft: &Draft, rules: Requirements) -> Result<Size> {
    blocking_if(is_long(draft), || {
        creel_core::guard::estimate(log, draft, rules)
    })
}

pub fn check(log: &Log, draft: &Draft, rules: Requirements) -> Result<Result<Checked, TooSmall>> {
    blocking_if(is_long(draft), || {
        creel_core::guard::check(log, draft, rules)
    })
}

/// The first and the last day of some messages, in the user's time zone, if they have times.
fn days(log: &Log, range: Range<u32>, config: &Config) -> Option<[Date; 2]> {
    let zone = config.time_zone.clone().unwrap_or_else(TimeZone::system);
    let day = |seq| {
        let header = log.header(seq).ok().filter(|it| !it.shape.withheld)?;
        let time = Timestamp::from_millisecond(header.shape.time_ms?.try_into().ok()?).ok()?;
        Some(zone.to_datetime(time).date())
    };
    let first = range.clone().take(DATED_WITHIN).find_map(day)?;
    let last = range.rev().take(DATED_WITHIN).find_map(day)?;
    Some([first.min(last), first.max(last)])
}

fn is_long(draft: &Draft) -> bool {
    draft.sent().map(|range| range.len()).sum::<usize>() > QUICK_MESSAGES
}
