//! A compiled and linked component, and the one way to call into it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::SemaphorePermit;
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use super::call_state::CallState;
use super::diagnose::diagnose;
use super::link::{Linked, World};
use super::machine::Machine;
use super::memory_cap::MemoryCap;
use super::output::shortened;
use super::{Call, Cause, Failure, Hook, Limits, Outcome, Policy, Power, Usage};

pub struct Code {
    pub machine: &'static Machine,
    pub memory: Arc<MemoryCap>,
    pub linked: Linked,
    /// The same for the machine's pool, if that has room for it.
    pub pooled: Option<Linked>,
    pub world: World,
    pub wit_version: String,
    pub digest: String,
    /// The powers that it said in `info` that it can use, each with its purpose.
    pub wanted: BTreeMap<Power, String>,
    pub pooled_calls: AtomicU64,
}

impl Code {
    /// Calls a hook that may return an error, and has `accept` check its answer.
    pub async fn call_checked<P, R, T>(
        &self,
        hook: Hook,
        call: Call,
        params: P,
        accept: impl FnOnce(R, &Policy) -> Result<T, Cause>,
    ) -> Outcome<T>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        Result<R, String>: Lift + Send + Sync + 'static,
    {
        let judge = |answer: Result<R, String>, state: &CallState| match answer {
            Ok(answer) => accept(answer, &state.account.policy),
            Err(text) => Err(match &state.model_trouble {
                Some(why) => Cause::Unavailable(shortened(why)),
                None => Cause::Error(shortened(&text)),
            }),
        };
        self.call(hook, call, params, judge).await
    }

    /// Calls a hook in a fresh instance, and has `judge` read its answer.
    pub async fn call<P, R, T>(
        &self,
        hook: Hook,
        call: Call,
        params: P,
        judge: impl FnOnce(R, &CallState) -> Result<T, Cause>,
    ) -> Outcome<T>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let _running = self.machine.run();
        // Declared before the store, so that the slot is free only once the store is gone.
        let (linked, _slot) = self.choose_backend(&call.policy.limits);
        let mut store = CallState::store(linked.ready.engine(), hook, call, self.memory.share());
        let account = store.data().account.clone();
        let run = Box::pin(self.run(linked, &mut store, hook, params));
        let result = match account.deadline.enforce(run).await {
            Ok(Ok(answer)) => judge(answer, store.data()),
            Ok(Err(error)) => Err(diagnose(&error, &account, self.machine.stack_bytes)),
            Err(late) => Err(late),
        };
        account.output.lock().flush();
        let wall_time = account.deadline.wall_time();
        let usage = Usage {
            fuel: account.policy.limits.fuel - store.get_fuel().unwrap_or(0),
            memory_bytes: store.data().memory_bytes,
            wall_time,
            own_time: wall_time.saturating_sub(account.traffic.waited()),
            host_work: account.host_work(),
        };
        let result = result.map_err(|cause| Failure { hook, cause });
        Outcome { result, usage }
    }

    fn choose_backend(&self, limits: &Limits) -> (&Linked, Option<SemaphorePermit<'_>>) {
        if let (Some(pooled), Some(pool)) = (&self.pooled, &self.machine.pool)
            && let Some(slot) = pool.slot(limits)
        {
            self.pooled_calls.fetch_add(1, Ordering::Relaxed);
            return (pooled, Some(slot));
        }
        (&self.linked, None)
    }

    async fn run<P, R>(
        &self,
        linked: &Linked,
        store: &mut Store<CallState>,
        hook: Hook,
        params: P,
    ) -> wasmtime::Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let instance = linked.ready.instantiate_async(&mut *store).await?;
        // `info` is called once, at load: the time to check the types of all the other hooks.
        if hook == Hook::Info {
            self.world.check_hooks(store, &instance)?;
        }
        let component = linked.ready.component();
        let index = component.get_export_index(Some(&linked.hooks), hook.name());
        let index = index.ok_or_else(|| Cause::Refused("it is not exported".into()))?;
        let function = instance.get_typed_func::<P, (R,)>(&mut *store, index)?;
        Ok(function.call_async(store, params).await?.0)
    }
}
