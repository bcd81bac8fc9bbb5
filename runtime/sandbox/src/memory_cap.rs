//! One cap on the memory of all the calls that are under way.
//!
//! Invariant: a quarter of it is kept for the first megabytes of each call, so large guests cannot
//! crowd out small ones.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Cause;
use super::account::CallAccount;

/// Memory is counted in WebAssembly's pages.
const PAGE_BYTES: u64 = 64 << 10;
/// How many of a call's pages may come from the quarter that is kept: 8 MiB.
const SMALL_PAGES: u64 = 128;
/// Calls that each wait for the others' memory would wait for ever, so one has to give up.
const PATIENCE_MS: u64 = 5_000;

pub struct MemoryCap {
    bytes: u64,
    all: Arc<Semaphore>,
    /// Pages past a call's first ones are taken from both.
    large: Arc<Semaphore>,
}

/// The pages that one call holds. They are free again once it is dropped.
pub struct MemoryShare {
    cap: Arc<MemoryCap>,
    pages: u64,
    all: Option<OwnedSemaphorePermit>,
    large: Option<OwnedSemaphorePermit>,
}

impl MemoryCap {
    pub fn new(bytes: u64) -> Arc<Self> {
        let pages = (bytes / PAGE_BYTES).min(Semaphore::MAX_PERMITS as u64) as usize;
        Arc::new(Self {
            bytes,
            all: Arc::new(Semaphore::new(pages)),
            large: Arc::new(Semaphore::new(pages - pages / 4)),
        })
    }

    pub fn share(self: &Arc<Self>) -> MemoryShare {
        MemoryShare {
            cap: self.clone(),
            pages: 0,
            all: None,
            large: None,
        }
    }
}

impl MemoryShare {
    /// Makes the share this large. If it has to wait for other calls, its wall clock is stopped.
    pub async fn grow_to(&mut self, bytes: u64, account: &CallAccount) -> Result<(), Cause> {
        let (held, pages, cap) = (self.pages, bytes.div_ceil(PAGE_BYTES), self.cap.bytes);
        let mut take = std::pin::pin!(async {
            let large = pages.max(SMALL_PAGES) - held.max(SMALL_PAGES);
            take(&self.cap.large, large, &mut self.large).await?;
            take(&self.cap.all, pages - held, &mut self.all).await?;
            self.pages = pages;
            Some(())
        });
        let patience = Duration::from_millis(PATIENCE_MS.min(account.policy.limits.wall_time_ms));
        let taken = match take.as_mut().now_or_never() {
            Some(taken) => taken,
            None => {
                (account.deadline.wait(timeout(patience, take)).await).and_then(|it| it.ok()?)
            }
        };
        taken.ok_or(Cause::NoMemory { cap })
    }
}

async fn take(
    from: &Arc<Semaphore>,
    pages: u64,
    held: &mut Option<OwnedSemaphorePermit>,
) -> Option<()> {
    let more = from
        .clone()
        .acquire_many_owned(pages.try_into().ok()?)
        .await
        .ok()?;
    match held {
        Some(held) => held.merge(more),
        None => *held = Some(more),
    }
    Some(())
}
