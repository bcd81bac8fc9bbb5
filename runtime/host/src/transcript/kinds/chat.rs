//! A plain list of messages or Responses items, alone or in a request's body.
//!
//! Its format is told by the first thing in it that only one format has.

use super::reader::Reader;
use crate::message::json::Object;
use crate::message::{Format, Message};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::{Item, Transcript};
use crate::transcript::place::Place;
use crate::transcript::source::Source;

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    let is_item = || Format::detect(&first.to_string()) == Some(Format::Responses);
    (first.get("role").is_some() || is_item()).then(reader)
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
    model: Option<String>,
}

impl Reader for Chat {
    fn read_body(&mut self, source: &Source, body: &Object) -> Result<(), ReadError> {
        self.model = body.string("model").map(String::from);
        let input = body.get("input").filter(|_| body.get("messages").is_none());
        let (format, system) = match input {
            Some(_) => (Format::Responses, body.get("instructions")),
            None => (Format::Anthropic, body.get("system")),
        };
        self.format = input.or(system).map(|_| format);
        self.system_apart = system.is_some();
        if let Some(earlier) = body
            .get("previous_response_id")
            .or(input.and(body.get("conversation")))
        {
            source.warn(
                earlier,
                "the provider holds this request's earlier messages, so they are not read",
            );
        }
        let prompt = input.filter(|input| input.starts_with('"'));
        for (role, content) in [("system", system), ("user", prompt)] {
            let Some(content) = content else { continue };
            let message = Message::new(
                format,
                format!(r#"{{"role":"{role}","content":{content}}}"#),
            );
            let message = Place::Held(message.map_err(|error| source.error(content, error))?);
            self.items.push(Item::Message { message, key: None });
        }
        Ok(())
    }

    fn push(&mut self, source: &Source, json: &str) -> Result<(), ReadError> {
        let message = source.message(json)?;
        self.items.push(Item::Message { message, key: None });
        let fields = Object::lenient(json);
        // An item without a role is valid in its own format alone, whatever came before it.
        if self.format.is_none() || fields.get("role").is_none() {
            self.format = Format::detect(json);
            self.has_timestamps |= fields.get("timestamp").is_some();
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
            model: self.model,
            ..Transcript::new(format, self.items)
        })
    }
}
