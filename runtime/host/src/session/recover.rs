//! Learning from what the provider made of a request: its count, or its refusal.

use super::budget::{RETRIES, RequestSize, blames_text};
use super::{Session, with_restarts};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Overflow;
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
    pub async fn recover(&mut self, overflow: Overflow) -> Result<Recovery> {
        let recovery = match self.learn_and_retry(overflow).await {
            Err(error @ Error::BudgetTooSmall { .. }) => Ok(Recovery::Exhausted(error.to_string())),
            recovery => recovery,
        };
        if matches!(recovery, Ok(Recovery::Exhausted(_))) {
            self.budget.give_up();
        }
        self.conclude(recovery).await
    }

    async fn learn_and_retry(&mut self, overflow: Overflow) -> Result<Recovery> {
        self.refresh()?;
        let Some(sent) = (*self.history.last_request).clone() else {
            return Ok(Recovery::Exhausted("no request has been assembled".into()));
        };
        let mut request = sent.request.clone().compacting(Compacting::Never);
        // The embedder may have run on with messages that no request of ours has seen.
        let ran_on = self.log().len() > sent.length;
        request.prompt.take_if(|_| ran_on);
        let known = self.last_request()?.filter(|_| !ran_on);
        let refused = match &known {
            Some(known) => known.clone(),
            None => self.preview(request.clone()).await?,
        };
        let tokens = match ran_on {
            true => refused.planned_tokens,
            false => sent.tokens,
        };
        let size = RequestSize {
            tokens: tokens.saturating_add(request.reserved),
            bytes: refused.layout.bytes,
            images: refused.layout.images.try_into().unwrap_or(u32::MAX),
        };
        if !(self.budget).refused(&sent, size, overflow, self.history.log.len()) {
            let reason = format!("the request was still too long after {RETRIES} smaller ones");
            return Ok(Recovery::Exhausted(reason));
        }
        let compacts = blames_text(overflow, size);
        with_restarts!(self, self.retry(&request, known.as_ref(), compacts).await)
    }

    async fn retry(
        &mut self,
        request: &Request,
        refused: Option<&Context>,
        compacts: bool,
    ) -> Result<Recovery> {
        // Before a summary is paid for, see that any request can fit under the new limits.
        let trial = self.dry_run(request).await?;
        if refused.is_some_and(|refused| refused.layout == trial.layout) {
            let reason = "the request holds nothing of what the provider objects to";
            return Ok(Recovery::Exhausted(reason.into()));
        }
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
