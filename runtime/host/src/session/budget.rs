//! From the budget that was asked for to the one that the provider will really take.

use super::limits::{RequestSize, Restrictions, Target};
use super::{Request, Session};
use creel_support::clock::now_ms;

/// How much of a window OpenClaw keeps free for the reply.
pub fn default_reserve(window: u32) -> u32 {
    (window / 4).min(20_000)
}

pub(super) fn target(request: &Request) -> Target<'_> {
    Target {
        model: request.model.as_deref().unwrap_or_default(),
        budget: request.budget,
        now_ms: request.time_ms.unwrap_or_else(now_ms),
    }
}

impl Session {
    /// Tells the session how many tokens the provider counted in the last request's prompt, cached
    /// ones included. Later budgets allow for a tokenizer that counts more than o200k does.
    pub fn report_usage(&mut self, prompt_tokens: u32) {
        self.memo.limits.answered();
        let Some(sent) = self.memo.log.last.as_ref().filter(|sent| sent.answering) else {
            return;
        };
        let size = RequestSize {
            tokens: sent.tokens.saturating_add(sent.request.reserved),
            bytes: 0,
            images: sent.images,
        };
        (self.memo.limits).counted(target(&sent.request), size, prompt_tokens);
    }

    pub(super) fn restrictions(&self, request: &Request) -> Restrictions {
        (self.memo.limits).restrictions(target(request), request.prompt.is_some())
    }

    /// The tokens that a layout may take.
    pub(super) fn budget(&self, request: &Request) -> u32 {
        let whole = (self.memo.limits).budget(target(request), self.restrictions(request));
        whole.saturating_sub(request.reserved)
    }

    /// The size at which a plan is near the limit.
    pub(super) fn threshold(&self, budget: u32) -> u32 {
        let reserve = match self.runtime.config().compaction.reserve_tokens {
            // A reserve meant for a larger window must not leave every request near the limit.
            Some(reserve) => reserve.min(budget - budget / 8),
            None => default_reserve(budget),
        };
        budget - reserve
    }
}
