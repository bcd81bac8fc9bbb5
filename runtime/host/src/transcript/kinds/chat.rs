//! A plain list of messages, whose format is told by the first thing that only one format has.

use super::reader::Reader;
use crate::message::json::Object;
use crate::message::{Format, Message};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::{Item, Transcript};
use crate::transcript::place::Place;
use crate::transcript::source::Source;

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    first.get("role").map(|_| reader())
}

pub fn reader() -> Box<dyn Reader> {
    Box::<Chat>::default()
}

#[derive(Default)]
struct Chat {
    items: Vec<Item<Place>>,
    format: Option<Format>,
    has_timestamps: bool,
    system_apart: bool,
}

impl Reader for Chat {
    fn read_body(&mut self, source: &Source, body: &Object) -> Result<(), ReadError> {
        let Some(content) = body.get("system") else {
            return Ok(());
        };
        let json = format!(r#"{{"role":"system","content":{content}}}"#);
        let message = Message::new(Format::Anthropic, json);
        let message = Place::Held(message.map_err(|error| source.error(content, error))?);
        self.items.push(Item::Message { message, key: None });
        (self.format, self.system_apart) = (Some(Format::Anthropic), true);
        Ok(())
    }

    fn push(&mut self, source: &Source, json: &str) -> Result<(), ReadError> {
        let message = source.message(json)?;
        self.items.push(Item::Message { message, key: None });
        if self.format.is_none() {
            let message = Object::lenient(json);
            self.format = format_of(&message);
            self.has_timestamps |= message.get("timestamp").is_some();
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Transcript<Place>, Problem> {
        let format = self.format.unwrap_or(match self.has_timestamps {
            true => Format::OpenClaw,
            // Text alone is written alike for OpenAI and Anthropic.
            false => Format::OpenAi,
        });
        Ok(Transcript {
            system_apart: self.system_apart,
            ..Transcript::new(format, self.items)
        })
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
