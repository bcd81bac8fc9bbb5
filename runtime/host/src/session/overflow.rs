//! Recovering when the provider refuses a request as too long.

use super::{Compacting, Compaction, Request, Session, afresh};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Overflow;
use crate::sandbox::wit::Trigger;

const ATTEMPTS: u8 = 3;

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
        if self.memo.log.overflows >= ATTEMPTS {
            let reason = format!("the request was still too long after {ATTEMPTS} smaller ones");
            return self.give_up(reason);
        }
        self.memo.log.overflows += 1;

        let (mut request, mut refused) = (sent.request.compacting(Compacting::Never), sent.tokens);
        if self.log.len() > sent.length {
            // The embedder ran on with messages that no request of ours has seen.
            request.prompt = None;
            refused = self.preview(request.clone()).await?.planned_tokens;
        }
        if refused <= self.memo.lessons.budget(&request) {
            self.memo.lessons.overflowed(&request, refused, &overflow);
        }
        match afresh!(self, self.shrink(&request).await) {
            Err(too_small @ Error::BudgetTooSmall { .. }) => self.give_up(too_small.to_string()),
            recovery => self.save().and(recovery),
        }
    }

    fn give_up(&mut self, reason: String) -> Result<Recovery> {
        self.memo.lessons.ceiling = self.memo.lessons.proven;
        self.save().map(|()| Recovery::Exhausted(reason))
    }

    /// The budget that the last request asked for.
    pub fn last_budget(&self) -> Option<u32> {
        self.memo.log.last.as_ref().map(|sent| sent.request.budget)
    }

    async fn shrink(&mut self, request: &Request) -> Result<Recovery> {
        // Before a summary is paid for, see that any request can fit under the new ceiling.
        self.scratch_copy().assemble_once(request).await?;
        let compaction = self.compact_once(request, Trigger::Overflow, None).await?;
        if compaction == Compaction::Delegated {
            return Ok(Recovery::Delegated);
        }
        Ok(Recovery::Retry(Box::new(Context {
            compacted: matches!(compaction, Compaction::Done { .. }),
            ..self.assemble_once(request).await?
        })))
    }
}
