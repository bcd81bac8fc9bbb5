//! Recovering when the provider refuses a request as too long.

use super::budget::target;
use super::limits::{RETRIES, RequestSize, blames_text};
use super::{Compacting, Compaction, Request, Session, afresh};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Overflow;
use crate::sandbox::wit::Trigger;

/// What to do after an overflow.
pub enum Recovery {
    /// Send this instead. It is strictly smaller.
    Retry(Box<Context>),
    /// The engine leaves it to the embedder's compactor.
    Delegated,
    /// Give up, for this reason.
    Exhausted(String),
}

impl Session {
    /// Lowers the session's budget, compacts, and assembles the last request again. It gives up
    /// after three overflows with no reply between.
    pub async fn recover(&mut self, overflow: Overflow) -> Result<Recovery> {
        self.refresh()?;
        let Some(sent) = self.memo.log.last.clone() else {
            return Ok(Recovery::Exhausted("no request has been assembled".into()));
        };
        let mut request = sent.request.compacting(Compacting::Never);
        // The embedder may have run on with messages that no request of ours has seen.
        let ran_on = self.log.len() > sent.length;
        request.prompt.take_if(|_| ran_on);
        let known = self.last_request()?.filter(|_| !ran_on);
        let refused = match &known {
            Some(known) => known.clone(),
            None => self.preview(request.clone()).await?,
        };
        let tokens = if ran_on {
            refused.planned_tokens
        } else {
            sent.tokens
        };
        let size = RequestSize {
            tokens: tokens.saturating_add(request.reserved),
            bytes: refused.layout.bytes,
            images: refused.layout.images.try_into().unwrap_or(u32::MAX),
        };
        if !(self.memo.limits).refused(target(&request), size, overflow, self.log.len()) {
            let reason = format!("the request was still too long after {RETRIES} smaller ones");
            return self.give_up(reason);
        }
        let compacts = blames_text(overflow, size);
        match afresh!(self, self.shrink(&request, known.as_ref(), compacts).await) {
            Err(too_small @ Error::BudgetTooSmall { .. }) => self.give_up(too_small.to_string()),
            Ok(Recovery::Exhausted(reason)) => self.give_up(reason),
            recovery => self.save().and(recovery),
        }
    }

    fn give_up(&mut self, reason: String) -> Result<Recovery> {
        self.memo.limits.give_up();
        self.save().map(|()| Recovery::Exhausted(reason))
    }

    /// The budget that the last request asked for.
    pub fn last_budget(&self) -> Option<u32> {
        self.memo.log.last.as_ref().map(|sent| sent.request.budget)
    }

    async fn shrink(
        &mut self,
        request: &Request,
        refused: Option<&Context>,
        compacts: bool,
    ) -> Result<Recovery> {
        // Before a summary is paid for, see that any request can fit under the new limits.
        let trial = self.scratch_copy().assemble_once(request).await?;
        if refused.is_some_and(|refused| refused.layout == trial.layout) {
            let reason = "the request holds nothing of what the provider objects to";
            return Ok(Recovery::Exhausted(reason.into()));
        }
        let compaction = match compacts {
            true => Some(self.compact_once(request, Trigger::Overflow, None).await?),
            false => None,
        };
        if compaction == Some(Compaction::Delegated) {
            return Ok(Recovery::Delegated);
        }
        Ok(Recovery::Retry(Box::new(Context {
            compacted: matches!(compaction, Some(Compaction::Done { .. })),
            ..self.assemble_once(request).await?
        })))
    }
}
