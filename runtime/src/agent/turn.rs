//! One turn's way to the model, and to its fallbacks.

use super::chat_model::{ChatModel, Remedy};
use super::{AgentError, OnUpdate, Outcome, Update, record};
use crate::model::{ModelError, Refusal, Reply, ToolCall, refusal};
use crate::tool_loop::{Answer, Driver};
use crate::window::Window;
use crate::{Context, Request, Session};

const RETRIES: u32 = 3;

pub(super) struct Turn<'a> {
    /// The model, then its fallbacks.
    models: &'a mut [ChatModel],
    window: &'a Window,
    on: OnUpdate<'a>,
    /// Which model is being asked for the next reply, and how often it has refused.
    asked: usize,
    refusals: u32,
    /// The refusal that the session is trying to get past.
    refused: Option<ModelError>,
    pub outcome: Outcome,
}

impl<'a> Turn<'a> {
    pub fn new(models: &'a mut [ChatModel], window: &'a Window, on: OnUpdate<'a>) -> Self {
        Self {
            models,
            window,
            on,
            asked: 0,
            refusals: 0,
            refused: None,
            outcome: Outcome::default(),
        }
    }

    fn accept(&mut self, context: &Context, mut reply: Reply) -> Result<Answer, AgentError> {
        let asked = std::mem::take(&mut self.asked);
        self.refusals = 0;
        self.outcome.add(context, &reply);
        if reply.cut_off {
            // The arguments of its calls may be half written.
            (reply.calls, reply.original) = (Vec::new(), None);
        }
        let format = context.log().format().map_err(crate::Error::from)?;
        Ok(Answer::Reply {
            messages: record::reply(format, self.models[asked].model.spec(), &reply)?,
            calls: reply.calls,
            waits: false,
            prompt_tokens: reply.input_tokens.filter(|_| asked == 0),
        })
    }

    /// Turns to the next model, if there is one.
    fn fall_back(&mut self, error: ModelError) -> Result<(), AgentError> {
        if self.asked + 1 == self.models.len() {
            return Err(error.into());
        }
        (self.on)(Update::Fallback(&error));
        (self.asked, self.refusals) = (self.asked + 1, 0);
        Ok(())
    }
}

impl Driver for Turn<'_> {
    type Error = AgentError;

    fn request(&self) -> Request {
        self.models[self.asked].request(self.window)
    }

    async fn ask(
        &mut self,
        session: &mut Session,
        context: &Context,
    ) -> Result<Answer, AgentError> {
        let model = &mut self.models[self.asked];
        let (error, why) = loop {
            let mut show = |text: &str| (self.on)(Update::Text(text));
            let chat = model.chat(session, self.window, context)?;
            let error = match model.model.stream(&chat, &mut show).await {
                Ok(reply) => return self.accept(context, reply),
                Err(error) => error,
            };
            self.refusals += 1;
            let may_retry = self.refusals <= RETRIES;
            let ModelError::Overflow(overflow, text) = &error else {
                // The session may find another layout for thinking or roles that were refused.
                let is_of_shape = |why: &Refusal| !matches!(why, Refusal::Overflow(_));
                let why = refusal(None, &error.to_string()).filter(is_of_shape);
                break (error, why.filter(|_| may_retry && self.asked == 0));
            };
            (self.on)(Update::Overflow);
            if !may_retry {
                let reason = format!("{RETRIES} smaller requests were refused too");
                let refusal = text.clone();
                return Err(AgentError::TooLong { refusal, reason });
            }
            let overflow = *overflow;
            match model.learn(context, overflow) {
                Remedy::LowerCap => {}
                Remedy::LowerBudget => return Ok(Answer::Again),
                Remedy::Compaction => break (error, Some(overflow.into())),
            }
        };
        let Some(why) = why else {
            return self.fall_back(error).map(|()| Answer::Again);
        };
        self.refused = Some(error);
        Ok(Answer::Refused(why))
    }

    fn give_up(&mut self, reason: String) -> Result<(), AgentError> {
        match self.refused.take() {
            Some(ModelError::Overflow(_, refusal)) => Err(AgentError::TooLong { refusal, reason }),
            other => self.fall_back(other.unwrap_or(ModelError::Unavailable(reason))),
        }
    }

    fn on_call(&mut self, call: &ToolCall) {
        (self.on)(Update::Tool(call));
    }
}
