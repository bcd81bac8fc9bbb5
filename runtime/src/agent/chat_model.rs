//! One model of the session's chain, and what its window turns out to be.

use super::record;
use crate::config::ModelSpec;
use crate::model::{Chat, HttpModel, Overflow};
use crate::window::Window;
use crate::{Compacting, Context, Request, Session};

const USUAL_REPLY_TOKENS: u32 = 8_192;

/// What gets a request past an overflow.
pub(super) enum Remedy {
    /// The same context, with a lower cap on the reply.
    LowerCap,
    /// A context for the model's new request.
    LowerBudget,
    Compaction,
}

pub(super) struct ChatModel {
    pub model: HttpModel,
    window: u32,
    most_prompt_tokens: u32,
    /// A fallback answers only now and then, so its smaller window is no reason to compact.
    is_fallback: bool,
}

impl ChatModel {
    pub fn new(spec: &ModelSpec, budget: Option<u32>, is_fallback: bool) -> Self {
        Self {
            model: HttpModel::new(spec.clone()),
            window: spec.window.unwrap_or(ModelSpec::USUAL_WINDOW),
            most_prompt_tokens: budget.unwrap_or(u32::MAX),
            is_fallback,
        }
    }

    pub fn request(&self, window: &Window) -> Request {
        let window = window.within(self.budget());
        let request = window.request(self.budget()).model(&self.model.spec().name);
        request.compacting(match self.is_fallback {
            true => Compacting::Never,
            false => Compacting::Ahead,
        })
    }

    fn budget(&self) -> u32 {
        (self.window - self.reply_tokens()).min(self.most_prompt_tokens)
    }

    /// What it is sent for a context.
    pub fn chat(
        &self,
        session: &Session,
        window: &Window,
        context: &Context,
    ) -> crate::Result<Chat> {
        let window = window.within(self.budget());
        if window.tools().len() < session.engine().tools().len() {
            tracing::warn!(
                "the engine's tools would take over half of the window, and are not offered"
            );
        }
        Ok(Chat {
            system: Some(window.system_prompt(context.addition())),
            tools: window.tools().to_vec(),
            max_tokens: self.reply_tokens(),
            ..record::chat(context)?
        })
    }

    /// Learns from its refusal of a context.
    pub fn learn(&mut self, refused: &Context, overflow: Overflow) -> Remedy {
        let sent = refused.tokens() + refused.request.reserved;
        let cap = self.reply_tokens();
        self.window = self.window.min(overflow.limit.unwrap_or(u32::MAX));
        // Some servers count the reply's cap as part of the request. A lower cap may be enough.
        let cap_counted = overflow.tokens.is_none_or(|tokens| tokens > cap);
        if cap_counted && self.reply_tokens() < cap && sent <= self.budget() {
            return Remedy::LowerCap;
        }
        if !self.is_fallback {
            return Remedy::Compaction;
        }
        self.most_prompt_tokens = sent / 4 * 3;
        Remedy::LowerBudget
    }

    fn reply_tokens(&self) -> u32 {
        let longest = self.model.spec().max_tokens.unwrap_or(USUAL_REPLY_TOKENS);
        longest.min(self.window.div_ceil(4))
    }
}
