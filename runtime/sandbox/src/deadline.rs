//! A call's two allowances of time: its own, and what it may spend waiting on models. The hooks of
//! one request share both.

use std::pin::pin;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::timeout;

use super::{Cause, Policy};

/// How much of each allowance the earlier hooks of a request have used.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeUsed {
    /// Of `wallTimeMs`.
    pub wall_time: Duration,
    /// Of [`Policy::model_wait`].
    pub model_wait: Duration,
}

pub struct Deadline {
    start: Instant,
    allowed: Duration,
    wall_time_ms: u64,
    model_wait: Duration,
    waits: Mutex<Waits>,
}

#[derive(Default)]
struct Waits {
    finished: Duration,
    since: Option<Instant>,
}

impl Deadline {
    pub fn start(policy: &Policy, earlier: TimeUsed) -> Self {
        let wall_time_ms = policy.limits.wall_time_ms;
        Self {
            start: Instant::now(),
            allowed: Duration::from_millis(wall_time_ms).saturating_sub(earlier.wall_time),
            wall_time_ms,
            model_wait: policy.model_wait.saturating_sub(earlier.model_wait),
            waits: Mutex::default(),
        }
    }

    /// The time so far that was not spent waiting on a model.
    pub fn wall_time(&self) -> Duration {
        let waits = self.waits.lock();
        let until = waits.since.unwrap_or_else(Instant::now);
        (until - self.start).saturating_sub(waits.finished)
    }

    /// Runs a call, and drops it when its wall time is up.
    pub async fn enforce<T>(&self, call: impl Future<Output = T>) -> Result<T, Cause> {
        let mut call = pin!(call);
        // Each wait on a model moves the deadline, so a timeout is only a time to look again.
        while let Some(left) = self.allowed.checked_sub(self.wall_time()) {
            if let Ok(answer) = timeout(left, &mut call).await {
                return Ok(answer);
            }
        }
        Err(Cause::Limit {
            name: "wallTimeMs",
            value: self.wall_time_ms,
        })
    }

    /// Waits on a model with the wall clock stopped. None once the call has waited too long in all.
    pub async fn wait<T>(&self, answer: impl Future<Output = T>) -> Option<T> {
        let since = Instant::now();
        let left = {
            let mut waits = self.waits.lock();
            let left = self.model_wait.checked_sub(waits.finished)?;
            waits.since = Some(since);
            left
        };
        let answer = timeout(left, answer).await.ok();
        let mut waits = self.waits.lock();
        waits.finished += since.elapsed();
        waits.since = None;
        answer
    }
}
