//! Learning from what the provider made of a request: its count, or its refusal.

use super::budget::{RETRIES, RequestSize};
use super::situation::prompt_tokens;
use super::{Session, with_restarts};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Refusal;
use crate::request::{Compacting, Request};
use crate::runtime::Compaction;
use crate::sandbox::wit::Trigger;

/// What to do after a refusal.
pub enum Recovery {
    /// Send this instead. After an overflow it is strictly smaller.
    Retry(Box<Context>),
    /// The engine leaves it to the embedder's compactor.
    Delegated,
    /// Give up, for this reason.
    Exhausted(String),
}

impl Session {
    /// Tells the session how many tokens the provider counted in the last request's prompt, cached
    /// ones included. Later budgets allow for a tokenizer that counts more than o200k does.
    pub fn report_usage(&mut self, prompt_tokens: u32) {
        if let Some(sent) = &*self.history.last_request {
            self.budget.answered(sent, prompt_tokens);
        }
    }

    /// The budget that the last request asked for.
    pub fn last_budget(&self) -> Option<u32> {
        let sent = self.history.last_request.as_ref();
        sent.map(|sent| sent.request.budget)
    }

    /// Assembles the last request again without what the provider refused it for, and compacts if
    /// that was its length. It gives up after three retries with no reply between.
    pub async fn recover(&mut self, refusal: impl Into<Refusal>) -> Result<Recovery> {
        let recovery = match self.learn_and_retry(refusal.into()).await {
            Err(error @ Error::BudgetTooSmall { .. }) => Ok(Recovery::Exhausted(error.to_string())),
            recovery => recovery,
        };
        if matches!(recovery, Ok(Recovery::Exhausted(_))) {
            self.budget.give_up();
        }
        self.conclude(recovery).await
    }

    async fn learn_and_retry(&mut self, refusal: Refusal) -> Result<Recovery> {
        self.refresh()?;
        self.runner.timing = Default::default();
        let Some(mut sent) = (*self.history.last_request).clone() else {
            return Ok(Recovery::Exhausted("no request has been assembled".into()));
        };
        let mut request = sent.request.clone().compacting(Compacting::Never);
        // The embedder may have run on with messages that no request of ours has seen.
        let ran_on = self.log().len() > sent.length;
        // A prompt is not stored, so another handle knows only that one was pending.
        let prompt = request.prompt.take().unwrap_or_default();
        request.prompt = (!ran_on && !sent.answering).then_some(prompt);
        // Replies since then may have named the model, and the retry will go by that name.
        sent.model = self.situation(&request).await?.model;
        let known = self.last_request()?.filter(|_| !ran_on);
        let refused = match &known {
            Some(known) => known.clone(),
            None => with_restarts!(continuing self, self.try_out(&request).await)?,
        };
        let tokens = match ran_on {
            true => refused.planned_tokens,
            false => {
                (sent.tokens).saturating_add(request.prompt.as_deref().map_or(0, prompt_tokens))
            }
        };
        let size = RequestSize {
            tokens: tokens.saturating_add(request.reserved),
            bytes: refused.layout.bytes,
            images: refused.layout.images.try_into().unwrap_or(u32::MAX),
        };
        let mut reason = format!("the request was still refused after {RETRIES} retries");
        while (self.budget).refused(&sent, size, refusal, self.history.log.len()) {
            // Before a summary is paid for, see that the new limits can be met and change anything.
            let trial = with_restarts!(continuing self, self.try_out(&request).await)?;
            if known.as_ref().is_none_or(|it| it.layout != trial.layout) {
                let compacts = size.needs_less_text(refusal);
                return with_restarts!(continuing self, self.retry(&request, compacts).await);
            }
            reason = "the request holds nothing of what the provider objects to".into();
        }
        Ok(Recovery::Exhausted(reason))
    }

    /// Assembles on a copy that stores nothing. The time that it takes still counts.
    async fn try_out(&mut self, request: &Request) -> Result<Context> {
        let mut copy = self.detached()?;
        let context = copy.assemble_once(request).await;
        self.runner.timing = copy.runner.timing;
        context
    }

    async fn retry(&mut self, request: &Request, compacts: bool) -> Result<Recovery> {
        let mut compacted = false;
        if compacts {
            match self.compact_once(request, Trigger::Overflow, None).await? {
                Compaction::Delegated => return Ok(Recovery::Delegated),
                outcome => compacted = matches!(outcome, Compaction::Done { .. }),
            }
        }
        let context = self.assemble_once(request).await?;
        Ok(Recovery::Retry(Box::new(Context {
            compacted,
            ..context
        })))
    }
}
