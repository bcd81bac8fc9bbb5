//! The facts of one call on a session, worked out once and handed to every part that it needs.

use super::budget::Budget;
use super::history::History;
use crate::config::Config;
use crate::error::Result;
use crate::guard::Requirements;
use crate::message::MESSAGE_OVERHEAD;
use crate::request::Request;
use crate::runtime::{Engine, Runtime};
use crate::sandbox::wit::{Tool, Turn};
use crate::sandbox::{self, Situation as _};
use crate::tokens;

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
    /// How long ago the model last read this log, if it has.
    pub cache_age_ms: Option<u64>,
    pub manual: Manual,
}

/// What an engine may use beyond its limits, because a person has asked for a compaction.
#[derive(Clone, Copy, Default)]
pub struct Manual {
    pub instruction_bytes: u64,
    pub spare_tokens: u64,
}

impl Manual {
    /// Room for the person's own instructions, and to summarise all of the conversation and then
    /// those summaries.
    pub fn new(history: &History, instructions: Option<&str>) -> Result<Self> {
        Ok(Self {
            instruction_bytes: instructions.map_or(0, str::len) as u64,
            spare_tokens: 2 * history.log.totals(history.log.len())?.tokens,
        })
    }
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
        let configured = || Some(runtime.config().models.session.first()?.name.clone());
        let model = match &request.model {
            Some(model) => Some(model.clone()),
            None => budget.replying_model(history)?.or_else(configured),
        };
        // Only the embedder's own names are compared, as others may spell one model differently.
        let before = (history.last_request.as_ref()).and_then(|sent| sent.request.model.as_ref());
        let cache_age_ms = match before.zip(request.model.as_ref()) {
            Some((before, now)) if before != now => Some(u64::MAX),
            _ => (history.last_call_ms()?).map(|then| time_ms.saturating_sub(then)),
        };
        let mut situation = Self {
            runtime: runtime.clone(),
            engine,
            request: request.clone(),
            rules: budget.rules(request, history.log.format()?, model.as_deref(), time_ms),
            model,
            time_ms,
            cache_age_ms,
            manual: Manual::default(),
        };
        let is_visible = |tool: &Tool| situation.tool_name(&tool.name).is_some();
        situation.rules.can_recall =
            situation.engine.info().lossless && situation.engine.tools().iter().any(is_visible);
        Ok(situation)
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

    /// The tokens of the pending prompt, if they take a context of `tokens` past its budget.
    pub fn crowding_prompt(&self, tokens: u32) -> Option<u32> {
        let room = self.rules.budget.saturating_sub(tokens);
        // No token is shorter than a byte, so most prompts need no counting.
        let may_crowd = |text: &&String| text.len() + MESSAGE_OVERHEAD as usize > room as usize;
        let prompt = self.request.prompt.as_ref().filter(may_crowd)?;
        Some(prompt_tokens(prompt)).filter(|&needed| needed > room)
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

impl sandbox::Situation for Situation {
    fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    fn tools(&self) -> Option<&[String]> {
        self.request.tools.as_deref()
    }

    fn tool_name(&self, tool: &str) -> Option<String> {
        self.engine.tools().iter().find(|own| own.name == tool)?;
        let dispatcher = self.request.recall_tool.as_deref();
        let Some(visible) = self.tools() else {
            return Some(dispatcher.unwrap_or(tool).into());
        };
        let mut names = [tool].into_iter().chain(dispatcher);
        names
            .find(|name| visible.iter().any(|it| it == name))
            .map(Into::into)
    }

    fn time_ms(&self) -> u64 {
        self.time_ms
    }

    fn now_ms(&self) -> u64 {
        (self.request.time_ms).unwrap_or_else(|| self.runtime.now_ms())
    }

    fn cache_age_ms(&self) -> Option<u64> {
        self.cache_age_ms
    }

    fn threshold(&self, budget: u32) -> u32 {
        Self::threshold(self, budget)
    }
}

/// What a pending prompt will cost once it is a message. An empty one stands for none.
pub fn prompt_tokens(prompt: &str) -> u32 {
    match prompt {
        "" => 0,
        text => tokens::count(text).saturating_add(MESSAGE_OVERHEAD),
    }
}
