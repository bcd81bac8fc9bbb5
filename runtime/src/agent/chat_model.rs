//! One model of the session's chain: gets a reply from it, whatever its window turns out to be.

use super::{AgentError, OnUpdate, Update, record};
use crate::Compacting;
use crate::config::ModelSpec;
use crate::model::{Chat, HttpModel, ModelError, Overflow, Refusal, Reply, refusal};
use crate::window::Window;
use crate::{Compaction, Context, Recovery, Request, Session};

const USUAL_REPLY_TOKENS: u32 = 8_192;
const RETRIES: u32 = 3;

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
        window
            .within(self.budget())
            .request(self.budget())
            .model(&self.model.spec().name)
    }

    fn budget(&self) -> u32 {
        (self.window - self.reply_tokens()).min(self.most_prompt_tokens)
    }

    /// The next reply, and the context that it answers.
    pub async fn ask(
        &mut self,
        session: &mut Session,
        window: &Window,
        on: OnUpdate<'_>,
    ) -> Result<(Context, Reply), AgentError> {
        let window = &*window.within(self.budget());
        if window.tools().len() < session.engine().tools().len() {
            tracing::warn!(
                "the engine's tools would take over half of the window, and are not offered"
            );
        }
        let mut context = self.assemble(session, window).await?;
        let mut retries = 0;
        loop {
            let chat = Chat {
                system: Some(window.system_prompt(context.addition())),
                tools: window.tools().to_vec(),
                max_tokens: self.reply_tokens(),
                ..record::chat(&context)?
            };
            let mut show = |text: &str| on(Update::Text(text));
            let (overflow, refusal) = match self.model.stream(&chat, &mut show).await {
                Ok(reply) => {
                    if let (false, Some(tokens)) = (self.is_fallback, reply.input_tokens) {
                        session.report_usage(tokens);
                    }
                    return Ok((context, reply));
                }
                Err(ModelError::Overflow(overflow, refusal)) => (overflow, refusal),
                Err(error) => {
                    // The session may find another layout for thinking or roles that were refused.
                    let may_retry = !self.is_fallback && retries < RETRIES;
                    if let Some(why) = refusal(None, &error.to_string())
                        .filter(|why| may_retry && !matches!(why, Refusal::Overflow(_)))
                        && let Recovery::Retry(changed) = session.recover(why).await?
                    {
                        (context, retries) = (*changed, retries + 1);
                        continue;
                    }
                    return Err(error.into());
                }
            };
            on(Update::Overflow);
            retries += 1;
            let recovery = match retries {
                ..=RETRIES => self.recover(session, window, context, overflow).await?,
                _ => Recovery::Exhausted(format!("{RETRIES} smaller requests were refused too")),
            };
            let reason = match recovery {
                Recovery::Retry(smaller) => {
                    context = *smaller;
                    continue;
                }
                Recovery::Exhausted(reason) => reason,
                Recovery::Delegated => Compaction::Delegated.to_string(),
            };
            return Err(AgentError::TooLong { refusal, reason });
        }
    }

    async fn recover(
        &mut self,
        session: &mut Session,
        window: &Window,
        refused: Context,
        overflow: Overflow,
    ) -> crate::Result<Recovery> {
        let (sent, cap) = (
            refused.tokens() + refused.request.reserved,
            self.reply_tokens(),
        );
        self.window = self.window.min(overflow.limit.unwrap_or(u32::MAX));
        // Some servers count the reply's cap as part of the request. A lower cap may be enough.
        let cap_counted = overflow.tokens.is_none_or(|tokens| tokens > cap);
        if cap_counted && self.reply_tokens() < cap && sent <= self.budget() {
            return Ok(Recovery::Retry(refused.into()));
        }
        if !self.is_fallback {
            return session.recover(overflow).await;
        }
        self.most_prompt_tokens = sent / 4 * 3;
        Ok(Recovery::Retry(
            self.assemble(session, window).await?.into(),
        ))
    }

    async fn assemble(&self, session: &mut Session, window: &Window) -> crate::Result<Context> {
        let compacting = match self.is_fallback {
            true => Compacting::Never,
            false => Compacting::Ahead,
        };
        (session.assemble(self.request(window).compacting(compacting))).await
    }

    fn reply_tokens(&self) -> u32 {
        let longest = self.model.spec().max_tokens.unwrap_or(USUAL_REPLY_TOKENS);
        longest.min(self.window.div_ceil(4))
    }
}
