//! For a program that passes another's requests on: the parts of the clients that it needs too.

use serde_json::Value;

use super::protocol::{Draft, Protocol};
use super::receive::complete_calls;
use super::{Original, ToolCall};
use crate::config::Api;
use crate::message::{Format, Message};
use crate::sandbox::wit::Tool;

/// The entries of a request's list of tools, in the API whose messages have this format.
pub fn offers(format: Format, tools: &[Tool]) -> Vec<Value> {
    let mut request = protocol(format).request(String::new(), Vec::new(), tools, false);
    serde_json::from_value(request["tools"].take()).unwrap_or_default()
}

/// Puts a reply together from a whole response, or from the events of a stream.
pub struct ReplyReader {
    format: Format,
    draft: Draft,
}

/// A reply as it came.
#[non_exhaustive]
pub struct Received {
    /// It, in a form that its provider takes back.
    pub messages: Vec<Message>,
    /// Its calls to functions.
    pub calls: Vec<ToolCall>,
    /// Whether it was stopped before it had finished.
    pub cut_off: bool,
    /// The prompt's size by the provider's count, cached tokens included, if reported.
    pub input_tokens: Option<u32>,
}

impl ReplyReader {
    /// A reader for the API whose messages have this format.
    pub fn new(format: Format) -> Self {
        let draft = Draft::default();
        Self { format, draft }
    }

    /// Takes in the response, or its next event.
    pub fn read(&mut self, event: &Value) {
        protocol(self.format).read(event, &mut self.draft);
    }

    /// None unless the provider has said why the reply ends. `is_stored` says that the provider
    /// keeps the reply, and so takes back reasoning by its id alone.
    pub fn finish(self, is_stored: bool) -> Option<Received> {
        let Self { format, mut draft } = self;
        if !draft.finished {
            return None;
        }
        let calls = complete_calls(&mut draft, protocol(format)).0.calls;
        let is_bare = |it: &Value| it["type"] == "reasoning" && it["encrypted_content"].is_null();
        if !is_stored && draft.items.iter().any(is_bare) {
            protocol(format).remove_reasoning(&mut draft.items);
        }
        if format == Format::Anthropic {
            super::anthropic::tidy(&mut draft.items);
        }
        let original = Original {
            model: String::new(),
            api: Api::of(format).name().into(),
            items: draft.items,
            without_reasoning: false,
        };
        let message = |json: Value| Message::trusted(format, json.to_string().into());
        Some(Received {
            messages: original
                .messages(format)?
                .into_iter()
                .map(message)
                .collect(),
            calls,
            cut_off: draft.cut_off || draft.window_full,
            input_tokens: draft.input_tokens,
        })
    }
}

fn protocol(format: Format) -> &'static dyn Protocol {
    super::http::protocol(Api::of(format))
}
