//! What the client needs of a protocol, and the reply that it puts together from a stream.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::chat::{Reasoning, ToolCall};
use crate::sandbox::wit::Tool;

/// How one API writes requests and replies. A reply is kept as *items*: the provider's own JSON
/// values, which are one message, its content blocks, or its output items.
pub(super) trait Protocol: Sync {
    /// The body of a request, without the model and the output cap.
    fn request(&self, system: String, turns: Vec<Turn>, tools: &[Tool], stream: bool) -> Value;

    /// Adds a whole response, or one event of a stream, to the draft.
    fn read(&self, event: &Value, draft: &mut Draft);

    /// What the items of a reply say.
    fn parse(&self, items: &[Value]) -> Parsed;

    /// The items of a reply that is only this text and these calls.
    fn write(&self, text: &str, calls: &[Call]) -> Vec<Value>;

    /// Gives the calls among the items these ids and names, and arguments where theirs are broken.
    fn set_calls(&self, items: &mut [Value], calls: &[Call]);

    /// Takes the reasoning out of the items.
    fn remove_reasoning(&self, items: &mut Vec<Value>);
}

/// One step of a conversation, as it is sent.
pub(super) enum Turn {
    User(String),
    /// The items of a reply.
    Assistant(Vec<Value>),
    Result {
        id: String,
        name: String,
        text: String,
        is_error: bool,
    },
}

/// A call whose id, name and arguments any provider accepts.
pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Map<String, Value>,
}

impl Call {
    pub fn arguments_text(&self) -> String {
        Value::from(self.arguments.clone()).to_string()
    }

    /// Puts its arguments in a field that holds JSON text, unless that is a whole object already.
    pub fn mend_arguments(&self, field: &mut Value) {
        if serde_json::from_str::<Map<_, _>>(text(field)).is_err() {
            *field = self.arguments_text().into();
        }
    }
}

/// What the items of a reply say.
#[derive(Default)]
pub(super) struct Parsed {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub reasoning: Vec<Reasoning>,
}

/// A reply as it arrives.
#[derive(Default)]
pub(super) struct Draft {
    pub items: Vec<Value>,
    /// The position of the newest block or call that has each of the stream's indexes.
    pub positions: HashMap<u64, usize>,
    /// Text that has arrived and has not been shown yet.
    pub new_text: String,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// Whether the provider has said why the reply ends. Without that, the stream was cut.
    pub finished: bool,
    /// Whether the model was stopped before it had finished.
    pub cut_off: bool,
    /// Whether it ended because the window was full.
    pub window_full: bool,
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok().filter(|&count| count > 0)
}

/// Arguments as JSON text, whether they came as text or as an object.
pub(super) fn arguments(value: &Value) -> String {
    match value {
        Value::Object(_) => value.to_string(),
        _ if text(value).trim().is_empty() => "{}".into(),
        _ => text(value).trim().into(),
    }
}

/// Adds a piece of streamed text to a field.
pub(super) fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        _ => *field = piece.into(),
    }
}
