//! The imports of `creel:engine`: the checks between a guest and its [`Host`](crate::Host).
//!
//! Invariant: each import is charged by the work that it causes, builds no answer that the guest
//! could not hold, and does not keep an async worker for long.

mod history;
mod memory;
mod models;
mod scope;

use creel_core::tokens;
use tokio::task::spawn_blocking;
use wasmtime::Result;

use crate::account::SLICE;
use crate::bindings::creel::engine::{host, http, situation, state, types};
use crate::call_state::CallState;
use crate::wit::{HttpRequest, HttpResponse, Level, Passage, Range};
use crate::{Cause, Policy, Power};

/// The cost of one header, passage or measured message, besides its text.
const ITEM_COST: u64 = 64;
/// Counting a byte's tokens costs about as much as reading this many.
const COUNT_COST: u64 = 8;
/// How much an operator is shown of why a guest wants a power.
const PURPOSE_BYTES: usize = 200;

impl CallState {
    fn policy(&self) -> &Policy {
        &self.account.policy
    }

    fn clamp(&self, range: Range) -> Range {
        let end = range.end.min(self.host.length());
        Range {
            start: range.start.min(end),
            end,
        }
    }

    fn can_hold(&self, bytes: u64) -> Result<(), Cause> {
        Cause::within("memoryBytes", self.policy().limits.memory_bytes, bytes)
    }

    /// Charges for a job that cannot be split, and then runs it, on another thread if it is long.
    async fn work<T: Send + 'static>(
        &mut self,
        cost: u64,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Cause> {
        if cost <= SLICE {
            self.account.step(cost).await?;
            return Ok(job());
        }
        self.account.charge(cost)?;
        spawn_blocking(job).await.map_err(Cause::host)
    }

    fn write(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        let bytes = key.len() + value.as_ref().map_or(0, Vec::len);
        self.account.charge_call(bytes)?;
        Ok(self.host.state_set(key, value)?)
    }
}

fn weight(passages: &[Passage]) -> u64 {
    let weight = |passage: &Passage| ITEM_COST + passage.text.len() as u64;
    passages.iter().map(weight).sum()
}

impl types::Host for CallState {}

impl situation::Host for CallState {
    fn model(&mut self) -> Result<Option<String>> {
        let model = self.host.situation().model();
        self.account.charge_call(model.map_or(0, str::len))?;
        Ok(model.map(String::from))
    }

    fn tools(&mut self) -> Result<Option<Vec<String>>> {
        let tools = self.host.situation().tools();
        let names = tools.into_iter().flatten();
        let bytes = names.map(|name| ITEM_COST as usize + name.len()).sum();
        self.account.charge_call(bytes)?;
        Ok(tools.map(Vec::from))
    }

    fn tool_name(&mut self, tool: String) -> Result<Option<String>> {
        self.account.charge_call(tool.len())?;
        Ok(self.host.situation().tool_name(&tool))
    }

    fn time_ms(&mut self) -> Result<u64> {
        self.account.charge_call(0)?;
        Ok(self.host.situation().time_ms())
    }

    fn cache_age_ms(&mut self) -> Result<Option<u64>> {
        self.account.charge_call(0)?;
        Ok(self.host.situation().cache_age_ms())
    }

    fn threshold(&mut self, budget: u32) -> Result<u32> {
        self.account.charge_call(0)?;
        Ok(self.host.situation().threshold(budget))
    }

    fn session_id(&mut self) -> Result<String> {
        self.account.charge_call(0)?;
        Ok(self.host.session_id()?)
    }

    fn agent_id(&mut self) -> Result<String> {
        self.account.charge_call(0)?;
        Ok(self.host.agent_id()?)
    }
}

impl state::Host for CallState {
    fn get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        let value = self.host.state_get(&key)?;
        self.account
            .charge_call(key.len() + value.as_ref().map_or(0, Vec::len))?;
        Ok(value)
    }

    fn set(&mut self, key: String, value: Vec<u8>) -> Result<()> {
        self.write(key, Some(value))
    }

    fn remove(&mut self, key: String) -> Result<()> {
        self.write(key, None)
    }
}

impl http::Host for CallState {
    async fn send(&mut self, request: HttpRequest) -> Result<Result<HttpResponse, String>> {
        let account = &self.account;
        account.step(ITEM_COST + request.url.len() as u64).await?;
        let written = async { account.charge_traffic(request.body.len()).map(|()| request) };
        Ok(account.exchange(written).await)
    }
}

impl host::Host for CallState {
    fn config(&mut self) -> Result<String> {
        self.account.charge_call(self.policy().config.len())?;
        Ok(self.policy().config.to_string())
    }

    fn granted(&mut self) -> Result<Vec<types::Grant>> {
        self.account.charge_call(0)?;
        Ok(self.policy().grants.iter().map(|it| it.raw()).collect())
    }

    fn want(&mut self, power: String, purpose: String) -> Result<()> {
        self.account.charge_call(power.len() + purpose.len())?;
        if let Some(&power) = Power::ALL.iter().find(|known| known.name() == power) {
            let purpose = &purpose[..purpose.floor_char_boundary(PURPOSE_BYTES)];
            self.wanted.insert(power, purpose.into());
        }
        Ok(())
    }

    fn powers(&mut self) -> Result<Vec<String>> {
        self.account.charge_call(0)?;
        let kinds = self.policy().powers.kinds();
        Ok(kinds.iter().map(ToString::to_string).collect())
    }

    fn origins(&mut self) -> Result<Vec<String>> {
        let origins = &self.policy().powers.http;
        (self.account).charge_call(origins.len() * ITEM_COST as usize)?;
        Ok(origins.iter().map(ToString::to_string).collect())
    }

    async fn count_tokens(&mut self, text: String) -> Result<u32> {
        self.account.charge_call(0)?;
        let cost = text.len() as u64 * COUNT_COST;
        Ok(self.work(cost, move || tokens::count(&text)).await?)
    }

    fn log(&mut self, level: Level, message: String) -> Result<()> {
        self.account.charge_call(message.len())?;
        self.account.output.lock().log(level, &message);
        Ok(())
    }
}
