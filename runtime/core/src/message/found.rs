//! A part together with its place in the JSON, and the parts that all formats spell alike.

use std::borrow::Cow;

use super::content::{Details, Part};
use super::estimate;
use super::json::{self, Object};

/// Reads a string, a block or a list of blocks as the inside of a result, in any format.
pub type ReadBlocks = fn(&str) -> Vec<Found<'_>>;

/// Gateways that convert between formats mix these up, so any of them serves in any format.
const CALL_ID_KEYS: [&str; 6] = [
    "toolCallId",
    "tool_call_id",
    "tool_use_id",
    "toolUseId",
    "callId",
    "call_id",
];

/// A part, and where in its message it was found.
pub struct Found<'a> {
    pub part: Part,
    pub location: Location<'a>,
    pub details: Details,
}

/// Where a part lies in its message.
#[derive(Clone, Copy, PartialEq)]
pub enum Location<'a> {
    /// It is this element of the list with this name.
    Element(&'static str, &'a str),
    /// It is this field, which is emptied when the part is left out.
    Required(&'static str),
    /// It is these fields, which are removed when the part is left out.
    Optional(&'static [&'static str]),
    /// It is the whole message.
    Whole,
}

impl From<Part> for Found<'_> {
    fn from(part: Part) -> Self {
        Self {
            part,
            location: Location::Required("content"),
            details: Details::default(),
        }
    }
}

impl Found<'_> {
    /// The same part, at this location.
    pub fn at(self, location: Location<'_>) -> Found<'_> {
        Found {
            part: self.part,
            location,
            details: self.details,
        }
    }

    /// A field's text as a part, unless it is blank.
    pub fn text(holder: &Object, key: &'static str, part: fn(String) -> Part) -> Option<Self> {
        let text = holder.unless_blank(key)?;
        Some(Self::from(part(text.into())).at(Location::Required(key)))
    }

    /// An image or another attachment that costs this many tokens.
    pub fn attachment(tokens: u32) -> Self {
        let mut found = Self::from(Part::Image);
        (found.details.images, found.details.opaque_tokens) = (1, tokens);
        found
    }

    /// The same part, sent along with this much encrypted reasoning, as base64.
    pub fn with_encrypted(mut self, length: usize) -> Self {
        self.details.opaque_tokens = estimate::reasoning(length);
        self
    }

    /// A call whose name and arguments are in `callee`.
    pub fn call(id: Cow<str>, callee: &Object) -> Self {
        let keys = ["input", "arguments", "args"];
        let arguments = keys.iter().find_map(|key| callee.get(key));
        Self::from(Part::Call {
            id: id.into(),
            name: callee.text("name").into(),
            arguments: json::text(arguments.unwrap_or("{}")).into(),
        })
    }

    /// A result that holds these blocks. `holder` is the message or block that names its call.
    pub fn result(holder: &Object, blocks: Vec<Found>) -> Self {
        let (mut text, mut details) = (String::new(), Details::default());
        for block in blocks {
            details.add(block.details);
            match block.part {
                Part::Text(more) | Part::Other(more) if text.is_empty() => text = more,
                Part::Text(more) | Part::Other(more) => text.extend(["\n", &more]),
                _ => {}
            }
        }
        details.running = holder.is("status", "running");
        let part = Part::Result {
            id: holder.first_text(&CALL_ID_KEYS).into(),
            text,
            images: details.images,
            is_error: holder.is_true("isError") || holder.is_true("is_error"),
        };
        Self {
            details,
            ..part.into()
        }
    }

    /// A block of a type that no format has.
    pub fn other(json: &str) -> Self {
        let (text, details) = estimate::without_opaque(&json::canonical(json));
        Self {
            details,
            ..Part::Other(text).into()
        }
    }

    /// The same call or result, as one of a tool that the provider runs itself.
    pub fn on_server(mut self) -> Self {
        self.part = match self.part {
            Part::Call {
                id,
                name,
                arguments,
            } => Part::ServerCall {
                id,
                name,
                arguments,
            },
            Part::Result {
                id, text, is_error, ..
            } => Part::ServerResult { id, text, is_error },
            part => part,
        };
        self
    }

    /// The same result, marked as an error if `failed`.
    pub fn failed_if(mut self, failed: bool) -> Self {
        if let Part::Result { is_error, .. } = &mut self.part {
            *is_error |= failed;
        }
        self
    }

    /// The same result, as the answer to the call with this id.
    pub fn answering(mut self, call: &str) -> Self {
        if let Part::Result { id, .. } = &mut self.part {
            *id = call.into();
        }
        self
    }
}
