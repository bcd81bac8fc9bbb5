//! A whole conversation as a request, whatever formats its messages came in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::message::{Content, Format, Part};
use crate::sandbox::wit::Tool;

/// A request for the next reply in a conversation.
#[derive(Default)]
pub struct Chat {
    /// The system prompt. Pinned messages are added to it.
    pub system: Option<String>,
    /// The messages, with every call answered.
    pub messages: Vec<Content>,
    /// How replies came from their provider, by the index of their last message in `messages`.
    pub originals: BTreeMap<usize, Original>,
    /// The tools that the model may call.
    pub tools: Vec<Tool>,
    /// The cap on the reply, in tokens.
    pub max_tokens: u32,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// What the result must name.
    pub id: String,
    /// The tool.
    pub name: String,
    /// JSON text, as the model wrote it.
    pub arguments: String,
}

impl From<&ToolCall> for Part {
    fn from(call: &ToolCall) -> Self {
        Self::Call {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
        }
    }
}

/// One stretch of a reply's reasoning.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reasoning {
    /// As much of it as the provider shows.
    pub text: String,
    /// What the provider wants back with it, as OpenClaw's `thinkingSignature` holds that.
    pub signature: String,
}

/// A reply in its provider's own JSON, with the reasoning, signatures and ids that the provider
/// wants back. It is sent only to the model that wrote it, and only if the reply's text and calls
/// are unchanged.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Original {
    /// The model, as `provider/model-id`.
    pub model: String,
    /// The API, as the settings name it.
    pub api: String,
    pub(super) items: Vec<Value>,
    /// Whether to leave the reasoning out, because the guard removed it from the reply.
    #[serde(skip)]
    pub without_reasoning: bool,
}

impl Original {
    /// The reply as messages of a format, if that is its API's own.
    pub fn messages(&self, format: Format) -> Option<Vec<Value>> {
        match (format, self.api.as_str()) {
            (Format::OpenAi, "openai-completions") | (Format::Responses, "openai-responses") => {
                Some(self.items.clone())
            }
            (Format::Anthropic, "anthropic-messages") => Some(vec![
                serde_json::json!({"role": "assistant", "content": self.items}),
            ]),
            _ => None,
        }
    }
}
