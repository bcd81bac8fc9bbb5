//! The facts of one call on a session, worked out once and handed to every part that it needs.

use super::budget::Budget;
use super::history::History;
use crate::config::Config;
use crate::error::Result;
use crate::guard::Requirements;
use crate::request::Request;
use crate::runtime::{Engine, Runtime};
use crate::sandbox::wit::Turn;

/// How much of a window OpenClaw keeps free for the reply.
pub fn default_reserve(window: u32) -> u32 {
    (window / 4).min(20_000)
}

/// It lasts for one call, and is the same in each of the hooks that the call runs.
#[derive(Clone)]
pub struct Situation {
    pub runtime: Runtime,
    /// The engine at work, which is `legacy` while the session's own is quarantined.
    pub engine: Engine,
    pub request: Request,
    /// What any plan is held to, whoever made it.
    pub rules: Requirements,
    pub model: Option<String>,
    /// The time of the call, in milliseconds since 1970.
    pub time_ms: u64,
}

impl Situation {
    pub fn new(
        runtime: &Runtime,
        history: &History,
        budget: &Budget,
        engine: Engine,
        request: &Request,
    ) -> Result<Self> {
        let time_ms = request.time_ms.unwrap_or_else(|| runtime.now_ms());
        let model = request.model.clone();
        Ok(Self {
            runtime: runtime.clone(),
            engine,
            request: request.clone(),
            rules: budget.rules(request, history.log.format()?, model.as_deref(), time_ms),
            model,
            time_ms,
        })
    }

    pub fn config(&self) -> &Config {
        self.runtime.config()
    }

    /// The size at which a plan is near this budget.
    pub fn threshold(&self, budget: u32) -> u32 {
        let reserve = match self.config().compaction.reserve_tokens {
            // A reserve meant for a larger window must not leave every request near the limit.
            Some(reserve) => reserve.min(budget - budget / 8),
            None => default_reserve(budget),
        };
        budget - reserve
    }

    /// What the engine is asked to plan for.
    pub fn turn(&self, history: &History) -> Result<Turn> {
        Ok(Turn {
            budget: self.rules.budget,
            view: history.view(history.checkpoint.as_ref(), self.rules.answering)?,
            prompt: self.request.prompt.clone(),
        })
    }
}
