//! A plain list of messages, whose format is told by the first thing that only one format has.

use super::outline::Place;
use super::source::Source;
use super::{Item, ReadError, Transcript};
use crate::message::json::Object;
use crate::message::{Format, Message};

#[derive(Default)]
pub struct Chat {
    items: Vec<Item<Place>>,
    format: Option<Format>,
    has_timestamps: bool,
    system_apart: bool,
}

impl Chat {
    /// `system` is the field of that name in a request body.
    pub fn new(source: &Source, system: Option<&str>) -> Result<Self, ReadError> {
        let Some(content) = system else {
            return Ok(Self::default());
        };
        let json = format!(r#"{{"role":"system","content":{content}}}"#);
        let message = Message::new(Format::Anthropic, json);
        let message = Place::Held(message.map_err(|error| source.error(content, error))?);
        Ok(Self {
            items: vec![Item::Message { message, key: None }],
            format: Some(Format::Anthropic),
            has_timestamps: false,
            system_apart: true,
        })
    }

    pub fn push(&mut self, source: &Source, json: &str) -> Result<(), ReadError> {
        let message = source.message(json)?;
        self.items.push(Item::Message { message, key: None });
        if self.format.is_none() {
            let message = Object::lenient(json);
            self.format = format_of(&message);
            self.has_timestamps |= message.get("timestamp").is_some();
        }
        Ok(())
    }

    pub fn finish(self) -> Transcript<Place> {
        Transcript {
            format: self.format.unwrap_or(match self.has_timestamps {
                true => Format::OpenClaw,
                // Text alone is written alike for OpenAI and Anthropic.
                false => Format::OpenAi,
            }),
            items: self.items,
            warnings: Vec::new(),
            system_apart: self.system_apart,
        }
    }
}

fn format_of(message: &Object) -> Option<Format> {
    let has = |key| message.get(key).is_some();
    match &*message.string("role")? {
        "toolResult" | "bashExecution" | "branchSummary" | "compactionSummary" => {
            Some(Format::OpenClaw)
        }
        "tool" | "function" | "developer" => Some(Format::OpenAi),
        _ if has("stopReason") || has("customType") => Some(Format::OpenClaw),
        _ if has("tool_calls") || has("function_call") => Some(Format::OpenAi),
        _ => {
            let mut blocks = message.array("content").into_iter();
            blocks.find_map(|json| format_of_block(&Object::lenient(json)))
        }
    }
}

fn format_of_block(block: &Object) -> Option<Format> {
    let has = |key| block.get(key).is_some();
    match &*block.string("type")? {
        "toolCall" => Some(Format::OpenClaw),
        "image_url" | "input_audio" | "refusal" => Some(Format::OpenAi),
        "tool_use" | "tool_result" | "server_tool_use" | "redacted_thinking" => {
            Some(Format::Anthropic)
        }
        _ if has("mimeType") || has("thinkingSignature") => Some(Format::OpenClaw),
        _ if has("source") || has("signature") => Some(Format::Anthropic),
        _ => None,
    }
}
