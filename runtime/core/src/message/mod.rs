//! One message, in whichever format it arrived, and the few ways in which it may be edited.
//!
//! A [`Message`] is its JSON text, never a struct rebuilt from it. [`Content`] is what a model
//! reads in it, [`Shape`] is that content's cost without the text, and an [`Edit`] says how to send
//! less. [`Shape::tokens`] never understates what [`Message::rewrite`] makes of the same edit.

mod brief;
mod clip;
mod content;
pub mod json;
mod parse;
mod rewrite;
mod shape;
mod write;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use content::{Content, Kind, Part};
use json::Object;
pub use parse::time_ms;
pub use shape::{
    Counted, Edit, IMAGE_TOKENS, MESSAGE_OVERHEAD, MIN_CLIP, MISSING_RESULT_TOKENS, PartKind,
    PartShape, Shape, tool_hash,
};

/// The largest message, in bytes of JSON.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The deepest that arrays and objects may nest in a message.
pub const MAX_DEPTH: usize = 100;
/// The most blocks and tool calls in one message.
pub const MAX_PARTS: usize = 10_000;

/// Whose JSON shape a message has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OpenClaw's and pi's agent messages.
    OpenClaw,
    /// OpenAI's chat completions.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
}

impl Format {
    /// Whether a reply may arrive as several messages in a row.
    pub fn joins_replies(self) -> bool {
        self == Self::Anthropic
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Format::OpenClaw => "openclaw",
            Format::OpenAi => "openai",
            Format::Anthropic => "anthropic",
        })
    }
}

/// Why some text is not a message.
#[derive(Debug, thiserror::Error)]
pub enum MessageError {
    /// It does not parse.
    #[error("a message must be a JSON object: {0}")]
    NotAnObject(serde_json::Error),
    /// It has no `role`.
    #[error("a message needs a `role`, as a string")]
    NoRole,
    /// It is past [`MAX_MESSAGE_BYTES`].
    #[error("a message of {0} bytes is over the limit of {limit} MiB", limit = MAX_MESSAGE_BYTES >> 20)]
    TooLarge(usize),
    /// It is past [`MAX_DEPTH`].
    #[error("a message is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// It is past [`MAX_PARTS`].
    #[error("a message with {0} blocks and calls is over the limit of {MAX_PARTS}")]
    TooManyParts(usize),
}

/// A message as the JSON text that arrived. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    format: Format,
    json: Arc<str>,
}

impl Message {
    /// Checks that `json` is an object with a role, within the limits.
    pub fn new(format: Format, json: impl Into<Arc<str>>) -> Result<Self, MessageError> {
        let message = Self::trusted(format, json.into());
        check(message.json())?;
        Ok(message)
    }

    /// A message that was checked before, or that we wrote.
    pub fn trusted(format: Format, json: Arc<str>) -> Self {
        Self { format, json }
    }

    /// The format that it arrived in, and that anything made from it is written in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The JSON, byte for byte.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The JSON without line breaks: unchanged unless it was laid out over several lines.
    pub fn one_line(&self) -> Cow<'_, str> {
        json::one_line(self.json())
    }

    /// What a model reads in it. A field of the wrong type reads as absent.
    pub fn content(&self) -> Content {
        let json = json::mend(self.json());
        parse::content(&Object::lenient(&json))
    }

    /// Whether its role is the assistant's, even if it failed or is hidden.
    pub fn is_assistant(&self) -> bool {
        Object::lenient(self.json()).is("role", "assistant")
    }

    /// For a system message in Anthropic's format, the JSON of a request's `system` field.
    pub fn anthropic_system(&self) -> Option<Cow<'_, str>> {
        if self.format != Format::Anthropic {
            return None;
        }
        let message = Object::lenient(self.json());
        let content = message.get("content")?;
        let is_system = message.is("role", "system");
        is_system.then(|| json::minify(content).into())
    }

    /// A hash that leaves out what clients change between requests.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(json::canonical(self.json()).as_bytes())
    }

    /// Whether both are one message, whatever their layout, escapes and order of keys.
    pub fn is_same(&self, other: &Message) -> bool {
        let value = |json| serde_json::from_str::<serde_json::Value>(&json::mend(json)).ok();
        let (ours, theirs) = (self.json(), other.json());
        ours == theirs || value(ours).is_some_and(|ours| Some(ours) == value(theirs))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.format, self.json())
    }
}

/// Checks the JSON of a message. Returns its role if no format has such a one.
pub fn check(json: &str) -> Result<Option<String>, MessageError> {
    if json.len() > MAX_MESSAGE_BYTES {
        return Err(MessageError::TooLarge(json.len()));
    }
    let json = json::mend(json);
    let message = Object::parse(&json).map_err(MessageError::NotAnObject)?;
    let role = message.string("role").ok_or(MessageError::NoRole)?;
    if json::nests_deeper(&json, MAX_DEPTH) {
        return Err(MessageError::TooDeep);
    }
    // Each part takes two bytes or more, so most messages need no counting.
    if json.len() > 2 * MAX_PARTS {
        let parts = message.array("content").len() + message.array("tool_calls").len();
        if parts > MAX_PARTS {
            return Err(MessageError::TooManyParts(parts));
        }
    }
    Ok((!parse::is_known_role(&role)).then(|| role.into()))
}
