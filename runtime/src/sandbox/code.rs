//! A compiled and linked component, and the one way to call into it.

use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};

use super::cell::Cell;
use super::diagnose::diagnose;
use super::link::World;
use super::machine::Machine;
use super::output::shortened;
use super::{Call, Cause, Failure, Hook, Outcome, Terms, Usage};

pub struct Code {
    pub machine: &'static Machine,
    pub linked: InstancePre<Cell>,
    pub world: World,
    /// The exported interface that holds the hooks.
    pub hooks: ComponentExportIndex,
    pub wit_version: String,
    pub digest: String,
}

impl Code {
    /// Calls a hook that may return an error, and has `accept` check its answer.
    pub async fn call_checked<P, R>(
        &self,
        hook: Hook,
        call: Call,
        params: P,
        accept: impl FnOnce(&R, &Terms) -> Result<(), Cause>,
    ) -> Outcome<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        Result<R, String>: Lift + Send + Sync + 'static,
    {
        let judge = |answer: Result<R, String>, cell: &Cell| match answer {
            Ok(answer) => accept(&answer, &cell.account.terms).map(|()| answer),
            Err(text) => Err(match &cell.model_trouble {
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
        judge: impl FnOnce(R, &Cell) -> Result<T, Cause>,
    ) -> Outcome<T>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let _running = self.machine.run();
        let mut store = Cell::store(self.machine, hook, call);
        let account = store.data().account.clone();
        let run = Box::pin(self.run(&mut store, hook, params));
        let result = match account.deadline.enforce(run).await {
            Ok(Ok(answer)) => judge(answer, store.data()),
            Ok(Err(error)) => Err(diagnose(&error, &account, self.machine.stack_bytes)),
            Err(late) => Err(late),
        };
        account.output.lock().flush();
        let usage = Usage {
            fuel: account.terms.limits.fuel - store.get_fuel().unwrap_or(0),
            memory_bytes: store.data().memory_bytes,
            wall_time: account.deadline.wall_time(),
            host_work: account.host_work(),
        };
        let result = result.map_err(|cause| Failure { hook, cause });
        Outcome { result, usage }
    }

    async fn run<P, R>(&self, store: &mut Store<Cell>, hook: Hook, params: P) -> wasmtime::Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let instance = self.linked.instantiate_async(&mut *store).await?;
        // `info` is called once, at load: the time to check the types of all the other hooks.
        if hook == Hook::Info {
            self.world.check_hooks(store, &instance)?;
        }
        let component = self.linked.component();
        let index = component.get_export_index(Some(&self.hooks), hook.name());
        let index = index.ok_or_else(|| Cause::Refused("it is not exported".into()))?;
        let function = instance.get_typed_func::<P, (R,)>(&mut *store, index)?;
        Ok(function.call_async(store, params).await?.0)
    }
}
