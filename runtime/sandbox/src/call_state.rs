//! One call's store: what the guest may reach, and what it has spent.
//!
//! Invariant: every limit is armed before any guest code runs, start functions included.

use std::collections::BTreeMap;
use std::sync::Arc;

use wasmtime::{Engine, ResourceLimiterAsync, Store, UpdateDeadline};

use super::account::CallAccount;
use super::limits::size;
use super::memory_cap::MemoryShare;
use super::wasi_context::Wasi;
use super::{Call, Cause, Hook, Host, Power};

pub struct CallState {
    pub host: Arc<dyn Host>,
    pub account: Arc<CallAccount>,
    /// Built on first use: most guests never touch it.
    pub wasi: Option<Wasi>,
    pub random: fastrand::Rng,
    /// The number and the size of the summaries that the host was asked to prepare.
    pub prepared: (u64, u64),
    /// Why the model last failed to answer.
    pub model_trouble: Option<String>,
    /// The powers that the guest has said it can use, each with its purpose.
    pub wanted: BTreeMap<Power, String>,
    pub folder_bytes: u64,
    /// Whether it has put its one question to the model.
    pub has_asked: bool,
    pub memory_bytes: u64,
    memory: MemoryShare,
    table_elements: u64,
}

impl CallState {
    pub fn store(engine: &Engine, hook: Hook, call: Call, memory: MemoryShare) -> Store<Self> {
        let Call { policy, host } = call;
        let account = CallAccount::new(hook, policy.clone(), host.time_used());
        let state = Self {
            host,
            account: Arc::new(account),
            wasi: None,
            random: fastrand::Rng::with_seed(0),
            prepared: (0, 0),
            model_trouble: None,
            wanted: BTreeMap::new(),
            folder_bytes: 0,
            has_asked: false,
            memory_bytes: 0,
            memory,
            table_elements: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter_async(|state| state);
        store
            .set_fuel(policy.limits.fuel)
            .expect("every machine counts fuel");
        store.set_hostcall_fuel(size(policy.limits.transfer_bytes));
        store.set_max_component_handles(size(policy.limits.handles));
        // The first tick may come at once, so wait for two: a short call then never yields.
        store.set_epoch_deadline(2);
        // Tokio's own yield lets timers and sockets be served before the guest goes on.
        store.epoch_deadline_callback(|_| {
            let turn = Box::pin(tokio::task::yield_now());
            Ok(UpdateDeadline::YieldCustom(1, turn))
        });
        store
    }
}

/// Sums growth over all memories and all tables, where wasmtime would limit each alone.
#[wasmtime_wasi::async_trait]
impl ResourceLimiterAsync for CallState {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let limit = self.account.policy.limits.memory_bytes;
        grow(
            &mut self.memory_bytes,
            current,
            desired,
            "memoryBytes",
            limit,
        )?;
        self.memory
            .grow_to(self.memory_bytes, &self.account)
            .await?;
        Ok(true)
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let limit = self.account.policy.limits.table_elements;
        grow(
            &mut self.table_elements,
            current,
            desired,
            "tableElements",
            limit,
        )
    }

    fn instances(&self) -> usize {
        size(self.account.policy.limits.instances)
    }
}

/// Past the limit this stops the call with an error that names it. If the growth merely failed,
/// the guest would abort with no explanation.
fn grow(
    total: &mut u64,
    current: usize,
    desired: usize,
    name: &'static str,
    limit: u64,
) -> wasmtime::Result<bool> {
    let grown = total.saturating_add(desired.saturating_sub(current) as u64);
    Cause::within(name, limit, grown)?;
    *total = grown;
    Ok(true)
}
