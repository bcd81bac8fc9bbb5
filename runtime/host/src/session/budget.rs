//! From the budget that was asked for to the one that the provider will really take.

use serde::{Deserialize, Serialize};

use super::{Request, Session};
use crate::model::Overflow;

/// Below this, a provider's fixed overhead swamps the difference between tokenizers.
const SMALLEST_SAMPLE: u32 = 1_000;
/// No tokenizer runs further above o200k; more means that something else was counted.
const MOST_PERCENT_ABOVE: u64 = 150;

/// How much of a window OpenClaw keeps free for the reply.
pub fn default_reserve(window: u32) -> u32 {
    (window / 4).min(20_000)
}

/// What the provider's answers have taught about its window.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Lessons {
    /// How far the provider's count runs above ours.
    pub percent_above: u32,
    pub ceiling: Option<Ceiling>,
    /// The ceiling under which a model last answered. Overflows that end in no answer had some
    /// other cause, and teach nothing.
    pub proven: Option<Ceiling>,
}

/// A size that an overflow showed the prompt must stay under, in our count.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Ceiling {
    pub tokens: u32,
    /// The budget that was being asked for. A much larger one means another model.
    asked: u32,
}

impl Lessons {
    /// The tokens that a layout may take.
    pub fn budget(&self, request: &Request) -> u32 {
        let calibrated = u64::from(request.budget) * 100 / u64::from(100 + self.percent_above);
        let ceiling = self.ceiling.filter(|c| request.budget / 3 <= c.asked / 2);
        let whole = (calibrated as u32).min(ceiling.map_or(u32::MAX, |ceiling| ceiling.tokens));
        whole.saturating_sub(request.reserved)
    }

    /// Learns that a layout of `tokens` was too long. The next budget is below it.
    pub fn overflowed(&mut self, request: &Request, tokens: u32, overflow: &Overflow) {
        let percent = match (overflow.tokens, overflow.limit) {
            (Some(counted), Some(limit)) => u64::from(limit) * 90 / u64::from(counted.max(1)),
            _ => 75,
        };
        let whole = u64::from(tokens) + u64::from(request.reserved);
        self.ceiling = Some(Ceiling {
            tokens: (whole * percent.min(90) / 100) as u32,
            asked: request.budget,
        });
    }
}

impl Session {
    /// Tells the session how many tokens the provider counted in the last request's prompt, cached
    /// ones included. Later budgets allow for a tokenizer that counts more than o200k does.
    pub fn report_usage(&mut self, prompt_tokens: u32) {
        self.answered();
        let Some(sent) = self.memo.log.last.as_ref().filter(|sent| sent.answering) else {
            return;
        };
        let ours = sent.tokens.saturating_add(sent.request.reserved);
        if ours >= SMALLEST_SAMPLE && prompt_tokens > 0 {
            let above = (u64::from(prompt_tokens) * 100).div_ceil(ours.into());
            let above = above.saturating_sub(100);
            // In steps, so that the budget does not change with every reply.
            self.memo.lessons.percent_above =
                above.next_multiple_of(5).min(MOST_PERCENT_ABOVE) as u32;
        }
    }

    /// A model has taken a request.
    pub(super) fn answered(&mut self) {
        self.memo.log.overflows = 0;
        self.memo.lessons.proven = self.memo.lessons.ceiling;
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
