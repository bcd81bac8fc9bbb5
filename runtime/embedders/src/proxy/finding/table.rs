//! The sessions that are open. Each serves one request at a time.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use creel::Session;
use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::open::Open;
use crate::proxy::savings::Savings;

/// After this long without a request, a session leaves memory. The next one reopens it.
const IDLE: Duration = Duration::from_mins(10);
/// With more open than this, those that have been idle longest leave sooner.
const MOST_OPEN: usize = 512;
const SWEEP: Duration = Duration::from_secs(5);

/// A session that one request has to itself.
pub type Lease = OwnedMutexGuard<Open>;
type Entry = Arc<AsyncMutex<Open>>;

pub struct Table {
    open: Mutex<HashMap<String, Entry>>,
    savings: Arc<Mutex<Savings>>,
}

impl Table {
    pub fn new(savings: Arc<Mutex<Savings>>) -> Self {
        let open = Mutex::default();
        Self { open, savings }
    }

    /// None if another request has the session. It is opened with `open` if need be.
    pub fn lease(
        &self,
        name: &str,
        open: impl FnOnce() -> creel::Result<Session>,
    ) -> creel::Result<Option<Lease>> {
        if let Some(entry) = self.open.lock().get(name) {
            return Ok(take(entry));
        }
        let opened = entry(open()?);
        Ok(take(self.open.lock().entry(name.into()).or_insert(opened)))
    }

    /// Takes in a new session. It replaces the handle of any forgotten one of its name.
    pub fn add(&self, session: Session) -> Lease {
        let (name, entry) = (session.name().into(), entry(session));
        let lease = take(&entry).expect("nobody else has the entry yet");
        self.open.lock().insert(name, entry);
        lease
    }

    pub async fn close_idle_ones(&self) -> Infallible {
        loop {
            tokio::time::sleep(SWEEP).await;
            self.close(MOST_OPEN).await;
        }
    }

    /// Closes the sessions that have long been idle, and more until only `kept` idle ones are left.
    pub async fn close(&self, kept: usize) {
        let idle = |(name, entry): (&String, &Entry)| {
            Some((entry.try_lock().ok()?.last_used.elapsed(), name.clone()))
        };
        let mut idle = Vec::from_iter(self.open.lock().iter().filter_map(idle));
        idle.sort_unstable();
        let young = idle.partition_point(|(age, _)| *age < IDLE);
        for (_, name) in &idle[young.min(kept)..] {
            let Some(mut lease) = self.open.lock().get(name).and_then(take) else {
                continue;
            };
            if let Err(error) = lease.close().await {
                tracing::warn!("could not close {name}: {error}");
            }
            self.savings.lock().summary_tokens += lease.summary_tokens();
            self.open.lock().remove(name);
        }
    }
}

fn entry(session: Session) -> Entry {
    Arc::new(AsyncMutex::new(Open::new(session)))
}

fn take(entry: &Entry) -> Option<Lease> {
    let mut lease = entry.clone().try_lock_owned().ok()?;
    lease.last_used = Instant::now();
    Some(lease)
}
