//! What the hooks of one request have used of its time, and whether that makes the engine slow.

use std::time::Duration;

use crate::sandbox::{Cause, Limits, TimeUsed, Usage};

/// It starts afresh with each call on the session.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// What counts against the deadlines.
    pub used: TimeUsed,
    /// The part of it that is held against the engine.
    own: Duration,
    /// The part that went on getting through a long history.
    backlog: Duration,
}

impl Timing {
    /// Adds a call that took `elapsed` in all.
    pub fn add(&mut self, usage: Usage, elapsed: Duration, was_for_backlog: bool) {
        self.used.wall_time += usage.wall_time;
        self.used.model_wait += elapsed.saturating_sub(usage.wall_time);
        match was_for_backlog {
            true => self.backlog += usage.wall_time,
            false => self.own += usage.own_time,
        }
    }

    pub fn is_slow(&self, limits: &Limits) -> bool {
        self.own > long(limits)
    }

    /// Whether the next call ran out of time because a backlog had taken much of it.
    pub fn excuses(&self, cause: &Cause, limits: &Limits) -> bool {
        let is_late = matches!(cause, Cause::Limit { name, .. } if *name == "wallTimeMs");
        is_late && self.backlog > long(limits)
    }
}

fn long(limits: &Limits) -> Duration {
    Duration::from_millis(limits.wall_time_ms) / 4
}
