//! One message, in whichever format it arrived, and the few ways in which it may be edited.
//!
//! A [`Message`] is its JSON text, never a struct rebuilt from it. [`Content`] is what a model
//! reads in it, [`Shape`] is that content's cost without the text, and an [`Edit`] says how to send
//! less. [`Shape::tokens`] never understates what [`Message::rewrite`] makes of the same edit.

mod annotation;
mod brief;
mod cache_marks;
mod check;
mod clip;
mod codec;
mod content;
mod estimate;
mod fingerprint;
mod foreign;
mod format;
mod found;
pub mod json;
mod pdf;
mod read;
mod rewrite;
mod shape;
#[cfg(test)]
mod tests;
mod time;
mod write;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use check::{MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_PARTS, MessageError, check};
use codec::Codec;
pub use content::{Content, Kind, Part};
pub use estimate::IMAGE_TOKENS;
pub use fingerprint::fingerprint_with;
pub use format::Format;
use json::Object;
pub use shape::{
    Counted, Edit, MESSAGE_OVERHEAD, MIN_CLIP, MISSING_RESULT_TOKENS, PartKind, PartShape, Shape,
    tool_hash,
};
pub use time::time_ms;

/// A message as the JSON text that arrived. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    format: Format,
    json: Arc<str>,
}

impl Message {
    /// Checks that `json` is a message whose content creel can find, within the limits.
    pub fn new(format: Format, json: impl Into<Arc<str>>) -> Result<Self, MessageError> {
        let message = Self::trusted(format, json.into());
        check::check_as(message.json(), Some(format))?;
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
        read::content(&Object::lenient(&json))
    }

    /// Whether it is a reply or a piece of one, even if it failed or is hidden.
    pub fn is_assistant(&self) -> bool {
        let message = Object::lenient(self.json());
        read::kind(&message, &read::role(&message)) == Some(Kind::Assistant)
    }

    /// For a system message in a format whose requests take it apart from the other messages, the
    /// name of that field and its JSON.
    pub fn as_system_field(&self) -> Option<(&'static str, String)> {
        let field = self.format.codec().system_field()?;
        let message = Object::lenient(self.json());
        let content = message.get("content")?;
        (read::role(&message) == "system").then(|| (field, json::minify(content)))
    }

    /// A hash that ignores what clients change between requests: layout, escapes, the order of keys,
    /// null fields, cache marks, and whether text is a string or one block. It is safe to store.
    pub fn fingerprint(&self) -> u64 {
        fingerprint::of(self.json())
    }

    /// The format that writes edits of this message, and results for its calls. It is the one that
    /// was named, unless the message is plainly in another.
    fn codec(&self, message: &Object) -> &'static dyn Codec {
        let named = Format::owner(message, [self.format].into_iter());
        let owner = named.or_else(|| Format::owner(message, Format::all()));
        owner.unwrap_or(self.format).codec()
    }

    fn with_json(&self, json: String) -> Self {
        Self::trusted(self.format, json.into())
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.format, self.json())
    }
}
