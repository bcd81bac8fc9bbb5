//! The core's guard on a stored log, with its rare long runs kept off the async workers.

pub use creel_core::guard::*;
use creel_core::plan::{Plan, Step};
use creel_support::blocking::blocking_if;

use crate::log::Log;
use crate::store::Result;

/// Up to these, the work takes about a millisecond.
const QUICK_BYTES: usize = 128 << 10;
const QUICK_MESSAGES: usize = 20_000;

pub fn draft(plan: &Plan, length: u32, earlier: Option<&Draft>) -> Result<Draft, BadReference> {
    let bytes = plan.steps.iter().map(|step| match step {
        Step::Note(note) => note.text.len() + 100,
        Step::Replace(replacement) => replacement.text.len() + 100,
        Step::Keep(_) | Step::Clip(_) => 0,
    });
    blocking_if(bytes.sum::<usize>() > QUICK_BYTES, || {
        Draft::new(plan, length, earlier)
    })
}

pub fn measure(log: &Log, draft: &Draft, rules: Requirements) -> Result<Size> {
    blocking_if(is_long(draft), || {
        creel_core::guard::measure(log, draft, rules)
    })
}

pub fn check(log: &Log, draft: &Draft, rules: Requirements) -> Result<Result<Checked, TooSmall>> {
    blocking_if(is_long(draft), || {
        creel_core::guard::check(log, draft, rules)
    })
}

fn is_long(draft: &Draft) -> bool {
    draft.sent().map(|range| range.len()).sum::<usize>() > QUICK_MESSAGES
}
