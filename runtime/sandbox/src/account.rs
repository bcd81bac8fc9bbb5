//! What one call has spent of its time, its output and its host work.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::deadline::{Deadline, TimeUsed};
use super::network::Traffic;
use super::output::Output;
use super::{Cause, Hook, Policy};

/// The host work that any import costs, whatever it does.
const CALL_COST: u64 = 256;

/// About a millisecond of host work. An import yields after so much, or goes to another thread.
pub const SLICE: u64 = 256 << 10;

/// The part of a state that its timer and its output streams share.
pub struct CallAccount {
    pub hook: Hook,
    pub policy: Arc<Policy>,
    pub deadline: Deadline,
    pub output: Mutex<Output>,
    pub traffic: Traffic,
    host_work: AtomicU64,
}

impl CallAccount {
    pub fn new(hook: Hook, policy: Arc<Policy>, earlier: TimeUsed) -> Self {
        Self {
            hook,
            policy: policy.clone(),
            deadline: Deadline::start(&policy, earlier),
            output: Mutex::new(Output::new(hook, policy.clone())),
            traffic: Traffic::default(),
            host_work: AtomicU64::new(0),
        }
    }

    /// Charges work that the host does for the guest.
    pub fn charge(&self, work: u64) -> Result<(), Cause> {
        let total = self.host_work().saturating_add(work);
        self.host_work.store(total, Ordering::Relaxed);
        Cause::within("hostWork", self.policy.limits.host_work, total)
    }

    /// Charges one call to an import that moves this many bytes.
    pub fn charge_call(&self, bytes: usize) -> Result<(), Cause> {
        self.charge(CALL_COST.saturating_add(bytes as u64))
    }

    /// Charges one step of a long job, and lets other tasks run after each slice.
    pub async fn step(&self, work: u64) -> Result<(), Cause> {
        let slices = self.host_work() / SLICE;
        self.charge(work)?;
        if self.host_work() / SLICE > slices {
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Tells the operator of trouble that does not stop the call.
    pub fn warn(&self, text: &str) {
        self.output.lock().warn(text);
    }

    pub fn host_work(&self) -> u64 {
        self.host_work.load(Ordering::Relaxed)
    }
}
