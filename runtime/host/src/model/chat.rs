//! A whole conversation as a request, whatever formats its messages came in.

use crate::message::Content;
use crate::sandbox::wit::Tool;

/// A request for the next reply in a conversation.
#[derive(Default)]
pub struct Chat {
    /// The system prompt. Pinned messages are added to it.
    pub system: Option<String>,
    /// The messages, with every call answered.
    pub messages: Vec<Content>,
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
