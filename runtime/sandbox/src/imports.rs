//! The imports of `creel:engine`: the checks between a guest and its [`Host`](super::Host).
//!
//! Invariant: each import is charged by the work that it causes, builds no answer that the guest
//! could not hold, and does not keep an async worker for long.

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;
use wasmtime::Result;

use super::bindings::creel::engine::{history, host, model, state, summaries, types};
use super::call_state::{CallState, SLICE};
use super::convert::Convert;
use super::guest::check_plan;
use super::wit::{
    CompletionRequest, Grant, Header, Level, Matches, ModelError, Passage, Plan, Query, Range,
    Source, Step, SummaryRequest,
};
use super::{Cause, Policy};
use creel_core::tokens;

/// The cost of one header, passage or measured message, besides its text.
const ITEM_COST: u64 = 64;
/// The cost of fetching one message from the store, besides its size.
const FETCH_COST: u64 = 1024;
/// The least that a search costs.
const SEARCH_COST: u64 = 100_000;
/// Counting a byte's tokens costs about as much as reading this many.
const COUNT_COST: u64 = 8;
const BYTES_PER_TOKEN: u64 = 4;

type ModelAnswer = Result<String, ModelError>;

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

    /// Charges for a job that cannot be split, and runs it.
    async fn work<T: Send + 'static>(
        &mut self,
        cost: u64,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Cause> {
        self.account.charge(cost)?;
        if cost <= SLICE {
            return Ok(job());
        }
        spawn_blocking(job).await.map_err(Cause::host)
    }

    fn cost_of_measuring(&self, plan: &Plan) -> u64 {
        let span = |range| {
            let Range { start, end } = self.clamp(range);
            u64::from(end - start) * ITEM_COST
        };
        let counted = |text: &String| text.len() as u64 * COUNT_COST;
        let step = |step: &Step| match step {
            Step::Keep(range) => span(*range),
            Step::Clip(clip) => span(clip.range),
            Step::Replace(replacement) => counted(&replacement.text),
            Step::Note(note) => counted(&note.text),
        };
        let steps: u64 = plan.steps.iter().map(|it| ITEM_COST + step(it)).sum();
        FETCH_COST + steps + plan.system_prompt_addition.as_ref().map_or(0, counted)
    }

    fn write(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        if self.account.hook.only_reads() {
            return Err(Cause::Refused("it wrote state in a hook that only reads".into()).into());
        }
        let bytes = key.len() + value.as_ref().map_or(0, Vec::len);
        self.account.charge_call(bytes)?;
        Ok(self.host.state_set(key, value)?)
    }

    fn deny_reader(&self) -> Option<ModelError> {
        let hook = self.account.hook;
        let denial = || ModelError::Denied(format!("`{hook}` only reads, and cannot ask a model"));
        hook.only_reads().then(denial)
    }

    /// Clamps a request's range, charges for it, and gives the bytes that the request itself holds.
    fn admit(&self, request: &mut SummaryRequest) -> Result<u64, Cause> {
        let texts = [&request.previous, &request.instructions];
        let mut bytes = texts.into_iter().flatten().map(String::len).sum::<usize>() as u64;
        match &mut request.source {
            Source::Passages(passages) => bytes += weight(passages),
            Source::Messages(clip) => {
                clip.range = self.clamp(clip.range);
                let tokens = self.tokens_in(clip.range)?;
                self.account.charge(tokens * BYTES_PER_TOKEN)?;
            }
        }
        self.account.charge_call(bytes as usize)?;
        Ok(bytes)
    }

    fn tokens_in(&self, Range { start, end }: Range) -> Result<u64, Cause> {
        if start == end {
            return Ok(0);
        }
        let header = |start: u32| {
            let end = start + 1;
            Ok::<_, Cause>(self.host.headers(Range { start, end })?.pop())
        };
        Ok(match (header(start)?, header(end - 1)?) {
            (Some(first), Some(last)) => {
                last.tokens_before + u64::from(last.tokens) - first.tokens_before
            }
            _ => 0,
        })
    }

    async fn wait(
        &mut self,
        answer: BoxFuture<'_, Result<ModelAnswer, Cause>>,
    ) -> Result<ModelAnswer> {
        let answer = self
            .account
            .deadline
            .wait(answer)
            .await
            .unwrap_or_else(|| {
                let allowed = self.policy().model_wait;
                let why = format!("the compaction's deadline of {allowed:?} has passed");
                Ok(Err(ModelError::Unavailable(why)))
            })?;
        match &answer {
            Ok(text) => self.account.charge(text.len() as u64)?,
            Err(ModelError::Unavailable(why)) => self.model_trouble = Some(why.clone()),
            Err(ModelError::Denied(_)) => {}
        }
        Ok(answer)
    }
}

fn weight(passages: &[Passage]) -> u64 {
    let weight = |passage: &Passage| ITEM_COST + passage.text.len() as u64;
    passages.iter().map(weight).sum()
}

impl types::Host for CallState {}

impl history::Host for CallState {
    fn length(&mut self) -> Result<u32> {
        self.account.charge_call(0)?;
        Ok(self.host.length())
    }

    async fn headers(&mut self, range: types::Range) -> Result<Vec<Header>> {
        const BATCH: u32 = (SLICE / ITEM_COST) as u32;
        self.account.charge_call(0)?;
        let range = self.clamp(range.convert());
        let (mut headers, mut bytes) = (Vec::new(), 0);
        for start in (range.start..range.end).step_by(BATCH as usize) {
            let end = range.end.min(start.saturating_add(BATCH));
            let batch = self.host.headers(Range { start, end })?;
            let parts: usize = batch.iter().map(|header| size_of_val(&*header.parts)).sum();
            let cost = ITEM_COST * batch.len() as u64 + parts as u64;
            bytes += cost;
            self.can_hold(bytes)?;
            self.account.step(cost).await?;
            headers.extend(batch);
        }
        Ok(headers)
    }

    fn read(&mut self, seq: u32) -> Result<Option<String>> {
        self.account.charge(FETCH_COST)?;
        let json = self.host.read(seq)?;
        self.account
            .charge_call(json.as_ref().map_or(0, String::len))?;
        Ok(json)
    }

    async fn passages(
        &mut self,
        range: types::Range,
        clip: Option<u32>,
    ) -> Result<Vec<types::Passage>> {
        self.account.charge_call(0)?;
        let range = self.clamp(range.convert());
        let (mut passages, mut bytes) = (Vec::new(), 0);
        for seq in range.start..range.end {
            let (found, read) = self.host.passages(seq, clip)?;
            bytes += weight(&found);
            self.can_hold(bytes)?;
            self.account.step(FETCH_COST + read).await?;
            passages.extend(found);
        }
        Ok(passages.convert())
    }

    async fn search(&mut self, query: Query) -> Result<Result<Matches, String>> {
        self.account.charge(SEARCH_COST + query.text.len() as u64)?;
        let host = self.host.clone();
        let search = spawn_blocking(move || host.search(&query));
        let (matches, read) = search.await.map_err(Cause::host)??;
        self.account.charge(read)?;
        Ok(matches)
    }

    async fn measure(&mut self, plan: types::Plan) -> Result<Result<u32, String>> {
        let plan = plan.convert();
        let cost = self.cost_of_measuring(&plan);
        if let Err(cause) = check_plan(&plan, self.policy()) {
            self.account.charge(cost)?;
            return Ok(Err(format!("the plan {cause}")));
        }
        let host = self.host.clone();
        Ok(self.work(cost, move || host.measure(plan)).await??)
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

impl summaries::Host for CallState {
    async fn summarize(&mut self, request: summaries::SummaryRequest) -> Result<ModelAnswer> {
        let mut request = request.convert();
        self.admit(&mut request)?;
        if let Some(denial) = self.deny_reader() {
            return Ok(Err(denial));
        }
        let host = self.host.clone();
        self.wait(host.summarize(request)).await
    }

    fn prepare(&mut self, request: summaries::SummaryRequest) -> Result<()> {
        let mut request = request.convert();
        let bytes = self.admit(&mut request)?;
        let (count, held) = (self.prepared.0 + 1, self.prepared.1 + bytes);
        self.prepared = (count, held);
        // The host keeps these until the call ends. They are only hints, so the excess is ignored.
        let limits = &self.policy().limits;
        let fits = count <= limits.model_calls && held <= limits.transfer_bytes;
        if fits && !self.account.hook.only_reads() {
            self.host.prepare(request)?;
        }
        Ok(())
    }
}

impl model::Host for CallState {
    async fn complete(&mut self, request: CompletionRequest) -> Result<ModelAnswer> {
        let system = request.system.as_ref().map_or(0, String::len);
        self.account.charge_call(system + request.prompt.len())?;
        if !self.policy().grants.contains(&Grant::Complete) {
            let why = "a free model call needs the `complete` grant";
            return Ok(Err(ModelError::Denied(why.into())));
        }
        if let Some(denial) = self.deny_reader() {
            return Ok(Err(denial));
        }
        let host = self.host.clone();
        self.wait(host.complete(request)).await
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
