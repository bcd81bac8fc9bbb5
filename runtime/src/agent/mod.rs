//! A conversation with the configured model, on the [tool loop](crate::tool_loop).
//!
//! It uses only the public API, so it shows all that an agent has to do. A turn may be dropped at
//! any await.

mod chat_model;
mod record;
mod turn;

use crate::config::ConfigError;
use crate::message::{Message, MessageError};
use crate::model::{ModelError, Reply, ToolCall};
use crate::sandbox::wit::Trigger;
use crate::tool_loop::{self, Ending, MAX_REPLIES};
use crate::window::{Window, Workspace, WorkspaceError};
use crate::{Compaction, Context, Finding, Request, Session};
use chat_model::ChatModel;
use creel_support::clock::now_ms;
use turn::Turn;

/// Why a turn could not be finished. The log keeps all that happened until then.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// The settings name no model to talk to.
    #[error("no model is configured: set agents.defaults.model, and give the file with --config")]
    NoModel,
    /// The last model in the chain failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// No request was small enough for the model.
    #[error("{refusal}; {reason}")]
    TooLong {
        /// What the model said.
        refusal: String,
        /// Why the session could not go lower.
        reason: String,
    },
    /// The model would not stop calling tools.
    #[error("the model called tools {MAX_REPLIES} times without answering")]
    Circling,
    /// A reply or a result is past the limits on a message.
    #[error(transparent)]
    Message(#[from] MessageError),
    /// The settings name a workspace that cannot be used.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The workspace could not be read.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The runtime failed.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

/// What a turn is doing, as it happens.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// More of the reply.
    Text(&'a str),
    /// One of the engine's tools is about to run.
    Tool(&'a ToolCall),
    /// The request was too long, and a smaller one follows.
    Overflow,
    /// A model failed, and the next in the chain is asked.
    Fallback(&'a ModelError),
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The prompt tokens of all its requests: the provider's count, or else ours.
    pub input_tokens: u64,
    /// The tokens of all its replies, counted likewise.
    pub output_tokens: u64,
    /// Whether the last reply was stopped before it had finished.
    pub cut_off: bool,
    /// Whether the host had to repair the engine's work.
    pub engine_at_fault: bool,
}

type OnUpdate<'a> = &'a mut (dyn FnMut(Update) + Send);

/// A conversation with the session's model.
pub struct Agent {
    session: Session,
    /// The model, then its fallbacks.
    models: Vec<ChatModel>,
}

impl Agent {
    /// Talks to `agents.defaults.model`. A `budget` caps every prompt, whatever the model's window.
    pub fn new(session: Session, budget: Option<u32>) -> Result<Self, AgentError> {
        let specs = session.runtime().config().models.session.iter();
        let model = |(index, spec)| ChatModel::new(spec, budget, index > 0);
        let models: Vec<_> = specs.enumerate().map(model).collect();
        match models.is_empty() {
            true => Err(AgentError::NoModel),
            false => Ok(Self { session, models }),
        }
    }

    /// The session, to inspect, reset or close.
    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    /// The first model's `provider/model-id`.
    pub fn model(&self) -> &str {
        &self.models[0].model.spec().name
    }

    /// What the next turn would ask the session for.
    pub fn request(&self) -> Result<Request, AgentError> {
        Ok(self.models[0].request(&self.window()?))
    }

    /// Compacts by hand.
    pub async fn compact(&mut self, instructions: Option<&str>) -> Result<Compaction, AgentError> {
        let request = self.request()?;
        Ok((self.session.compact(request, Trigger::Manual, instructions)).await?)
    }

    /// One turn: the user's message, then replies and tool results until the model has answered.
    pub async fn say(&mut self, text: &str, on: OnUpdate<'_>) -> Result<Outcome, AgentError> {
        let window = self.window()?;
        let format = self.session.log().format().map_err(crate::Error::from)?;
        self.session
            .append([Message::user(format, text, Some(now_ms()))])?;

        let mut turn = Turn::new(&mut self.models, &window, on);
        if tool_loop::run(&mut self.session, &mut turn).await? == Ending::Circling {
            return Err(AgentError::Circling);
        }
        let outcome = turn.outcome;
        let request = self.models[0].request(&window);
        self.session.after_turn(request).await?;
        Ok(outcome)
    }

    /// The workspace is read afresh, so that an edit shows in the next turn.
    fn window(&self) -> Result<Window, AgentError> {
        let config = self.session.runtime().config();
        let read = |folder| Workspace::read(folder, &config.bootstrap);
        let workspace = config.required_workspace()?.map(read).transpose()?;
        Ok(Window::next(
            &self.session,
            workspace.as_ref(),
            Some(self.model()),
        )?)
    }
}

impl Outcome {
    fn add(&mut self, context: &Context, reply: &Reply) {
        let sent = || context.tokens() + context.request.reserved;
        let written = || crate::tokens::count(&reply.text);
        self.input_tokens += u64::from(reply.input_tokens.unwrap_or_else(sent));
        self.output_tokens += u64::from(reply.output_tokens.unwrap_or_else(written));
        self.cut_off = reply.cut_off;
        self.engine_at_fault |= context.findings.iter().any(Finding::blames_engine);
    }
}
