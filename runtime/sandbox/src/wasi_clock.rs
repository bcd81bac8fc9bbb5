//! WASI's clocks, which stand at zero unless the guest has the `clock` power.

use std::time::{Duration, Instant};

use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

/// A running clock moves in steps of this, which is too coarse to time the processor's caches.
const TICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Clock {
    Stopped,
    /// It showed `time_ms`, in milliseconds since 1970, at `start`.
    Running {
        time_ms: u64,
        start: Instant,
    },
}

impl Clock {
    fn elapsed(self) -> Duration {
        match self {
            Self::Stopped => Duration::ZERO,
            Self::Running { start, .. } => {
                Duration::from_millis(start.elapsed().as_millis() as u64)
            }
        }
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        match self {
            Self::Stopped => Duration::from_nanos(1),
            Self::Running { .. } => TICK,
        }
    }

    fn now(&self) -> Duration {
        match *self {
            Self::Stopped => Duration::ZERO,
            Self::Running { time_ms, .. } => Duration::from_millis(time_ms) + self.elapsed(),
        }
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        HostWallClock::resolution(self).as_nanos() as u64
    }

    fn now(&self) -> u64 {
        self.elapsed().as_nanos() as u64
    }
}
