//! Language models: OpenAI-compatible, Anthropic and Ollama servers, or a callback from the embedder.
//!
//! A request goes only to an address that the settings lead to, and is never redirected. Whatever
//! a server sends back has the request's credentials masked before anything else sees it.

mod adjust;
mod anthropic;
mod chat;
mod completions;
mod connection;
mod conversation;
mod http;
mod ollama;
mod overflow;
mod protocol;
mod receive;
mod redact;
mod refusal;
mod relay;
mod responses;
mod retry;
mod sse;

use futures::future::BoxFuture;

pub use chat::{Chat, Original, Reasoning, ToolCall};
pub use connection::{client_builder, describe, install_tls};
pub use http::HttpModel;
pub use overflow::{Excess, Overflow, overflow};
pub use refusal::{Refusal, refusal};
pub use relay::{Received, ReplyReader, offers};
pub use sse::{Event, Events};

/// Something that answers a prompt.
pub trait Model: Send + Sync {
    /// Answers one prompt. The future is dropped if its deadline passes.
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>>;
}

/// One prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The exact `provider/model-id` that the settings ask for. None means the session's model.
    pub model: Option<String>,
    /// The system prompt.
    pub system: Option<String>,
    /// The user message.
    pub prompt: String,
    /// The cap on the answer, in tokens.
    pub max_tokens: u32,
}

/// What a model said.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Its text, without reasoning.
    pub text: String,
    /// Whether it was stopped before it had finished.
    pub cut_off: bool,
    /// The tools that it wants run.
    pub calls: Vec<ToolCall>,
    /// Its reasoning, as far as the provider gives it apart from the text.
    pub reasoning: Vec<Reasoning>,
    /// The reply as it came, if that holds more than its text and calls.
    pub original: Option<Original>,
    /// The prompt's size by the provider's count, cached tokens included, if reported.
    pub input_tokens: Option<u32>,
    /// The reply's size by the provider's count, reasoning included, if reported.
    pub output_tokens: Option<u32>,
}

/// Why a model gave no reply.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// The prompt was too long. A shorter one may work, and waiting will not help.
    #[error("{1}")]
    Overflow(Overflow, String),
    /// Anything else.
    #[error("{0}")]
    Unavailable(String),
}

impl ModelError {
    /// Classifies a provider's error by its HTTP status, if known, and its text.
    pub fn from_provider(status: Option<u16>, text: String) -> Self {
        match overflow(status, &text) {
            Some(overflow) => Self::Overflow(overflow, text),
            None => Self::Unavailable(text),
        }
    }
}
