//! The `history` import. A read is charged from the headers, before any message is unpacked.

use wasmtime::Result;

use super::{COUNT_COST, ITEM_COST, weight};
use crate::account::SLICE;
use crate::bindings::creel::engine::{history, types};
use crate::call_state::CallState;
use crate::convert::Convert;
use crate::guest::check_plan;
use crate::wit::{
    Call, Excerpt, Form, Header, Matches, Plan, Query, Range, Replacement, Scope, Step,
};
use crate::{Cause, Host};

/// The cost of fetching one message from the store, besides its size.
pub(super) const FETCH_COST: u64 = 1024;
/// The least that a search costs.
pub(super) const SEARCH_COST: u64 = 100_000;

impl CallState {
    fn cost_of_reading(&self, range: Range) -> Result<u64, Cause> {
        let fetches = u64::from(range.end - range.start).max(1);
        Ok(fetches * FETCH_COST + self.host.size(range)?)
    }

    /// Charges for one message and reads it. Past the log's end the answer is the type's default.
    async fn read_one<T: Default + Send + 'static>(
        &mut self,
        seq: u32,
        read: impl FnOnce(&dyn Host) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, Cause> {
        let (start, end) = (seq, seq.saturating_add(1));
        let range = self.clamp(Range { start, end });
        let (cost, host) = (self.cost_of_reading(range)?, self.host.clone());
        let job = move || match range.start < range.end {
            true => read(&*host),
            false => Ok(T::default()),
        };
        self.work(cost, job).await?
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
}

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

    async fn read(&mut self, seq: u32) -> Result<Option<String>> {
        let read = self.read_one(seq, move |host| host.read(seq));
        Ok(read.await?)
    }

    async fn read_part(
        &mut self,
        seq: u32,
        form: Form,
        offset: u32,
        bytes: u32,
    ) -> Result<Option<Excerpt>> {
        let read = self.read_one(seq, move |host| host.read_part(seq, form, offset, bytes));
        Ok(read.await?)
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
            let read = self.read_one(seq, move |host| host.passages(seq, clip));
            let found = read.await?;
            bytes += weight(&found);
            self.can_hold(bytes)?;
            passages.extend(found);
        }
        Ok(passages.convert())
    }

    async fn calls(&mut self, range: types::Range, bytes: u32) -> Result<Vec<Call>> {
        let range = self.clamp(range.convert());
        // The answer is built in one piece, and may be as large as the messages.
        let cost = self.cost_of_reading(range)?;
        self.can_hold(cost)?;
        let host = self.host.clone();
        Ok(self.work(cost, move || host.calls(range, bytes)).await??)
    }

    async fn speaker(&mut self, seq: u32) -> Result<Option<String>> {
        let read = self.read_one(seq, move |host| host.speaker(seq));
        Ok(read.await?)
    }

    async fn search(&mut self, query: Query) -> Result<Result<Matches, String>> {
        let (start, end) = (0, u32::MAX);
        let everything = history::Scope {
            messages: types::Range { start, end },
            from_ms: None,
            until_ms: None,
        };
        self.search_within(query, everything).await
    }

    async fn search_within(
        &mut self,
        query: Query,
        scope: history::Scope,
    ) -> Result<Result<Matches, String>> {
        self.account.charge(SEARCH_COST + query.text.len() as u64)?;
        let mut scope: Scope = scope.convert();
        scope.messages = self.clamp(scope.messages);
        let (matches, read) = self.host.search(query, scope).await?;
        self.account.charge(read)?;
        Ok(matches)
    }

    fn replace_result(&mut self, seq: u32, nth: u16, text: String) -> Result<types::Step> {
        self.account.charge_call(text.len())?;
        Ok(Step::Replace(Replacement::of_result(seq, nth, &text)).convert())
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
