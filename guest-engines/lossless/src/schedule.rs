//! When the engine asks to compact, though the limit is not near.
//!
//! A compaction makes the provider cache the context anew, and waiting for one makes every request
//! longer. So it comes after a step of growth, or sooner if the cache has lapsed anyway.

use creel_sdk::{Result, Seq, Turn, history, host, situation, state};

use crate::groups::log_tokens;
use crate::sizes::{Settings, UNTOUCHED};
use crate::tools;
use crate::tree::checkpoint;
use crate::view::{Schedule, View};

/// Less growth than this is not worth a compaction, even a free one.
const LEAST_GROWTH: u64 = 8_000;
/// No provider's cache is shorter, so the setting need not be read before then.
const SHORTEST_CACHE_MS: u64 = 60_000;
/// Holds the end of the runtime's summary, once a turn has ended with that in the context.
const SEEN_KEY: &str = "checkpoint/seen";

pub fn is_due(view: &View, turn: &Turn) -> Result<bool> {
    let now = grown(view);
    // An agent that cannot get anything back keeps all that fits.
    if now <= UNTOUCHED.into() || !tools::are_visible() || unseen(view, turn)?.is_some() {
        return Ok(false);
    }
    let Schedule { log, due, .. } = current(view, turn)?;
    let is_reviewed = view
        .retained
        .review_at
        .is_some_and(|at| history::length() >= at);
    let has_grown = view.schedule.is_some() && now > log + LEAST_GROWTH;
    Ok(now > due || is_reviewed || has_grown && has_cache_lapsed()?)
}

/// The end of a summary of the runtime's that has come since the last turn ended, as an imported
/// one does. Nothing is prepared yet, so a compaction that can wait would only hold the request up.
fn unseen(view: &View, turn: &Turn) -> Result<Option<Seq>> {
    match checkpoint(turn) {
        Some((end, _)) if end > view.clipped && state::get(SEEN_KEY)? != Some(end) => Ok(Some(end)),
        _ => Ok(None),
    }
}

pub fn note_turn_end(view: &View, turn: &Turn) -> Result<()> {
    unseen(view, turn)?.map_or(Ok(()), |end| state::set(SEEN_KEY, &end))
}

/// Whether the log is halfway to a compaction, be it the scheduled one or one at the host's limit.
pub fn is_half_due(view: &View, turn: &Turn) -> Result<bool> {
    let Schedule { context, log, due } = current(view, turn)?;
    let free = situation::threshold(turn.budget)
        .saturating_sub(context)
        .into();
    let is_scheduled = tools::are_visible();
    let step = if is_scheduled {
        (due - log).min(free)
    } else {
        free
    };
    // Before the first compaction, wait longer: many conversations never get that far.
    let lead = step
        / if is_scheduled && view.schedule.is_some() {
            2
        } else {
            4
        };
    Ok(grown(view) + lead >= log + step)
}

/// The tokens of the log, with the reminders that have lengthened the context as well.
fn grown(view: &View) -> u64 {
    let reminders = view.retained.reminders.iter();
    log_tokens() + reminders.map(|it| u64::from(it.tokens)).sum::<u64>()
}

pub fn has_cache_lapsed() -> Result<bool> {
    Ok(match situation::cache_age_ms() {
        Some(age) if age > SHORTEST_CACHE_MS => age > host::config::<Settings>()?.cache_ms(),
        _ => false,
    })
}

/// The schedule for a view of `context` tokens, with the next compaction `step` tokens from now.
pub fn after(view: &View, step: u32, context: u32) -> Schedule {
    let log = grown(view);
    let due = log + u64::from(step);
    Schedule { context, log, due }
}

pub fn current(view: &View, turn: &Turn) -> Result<Schedule> {
    if let Some(schedule) = view.schedule {
        return Ok(schedule);
    }
    let summarised = checkpoint(turn).and_then(|(end, _)| history::header(end - 1));
    let log = summarised.map_or(0, |last| last.tokens_through());
    Ok(Schedule {
        context: 0,
        log,
        due: log + u64::from(host::config::<Settings>()?.untouched()),
    })
}
