//! The seam between creel and a format: all that one format's module has to say.

use serde_json::{Map, Value, json};

use super::content::{Content, Kind};
use super::found::{Found, ReadBlocks};
use super::json::{self, Object};

/// How one format is recognised, read and written.
///
/// No two formats give one name two meanings. Every message is therefore offered to every format
/// for reading, and each picks out the roles, fields and blocks that it knows. That reads the
/// mixtures that gateways produce, and a message that was stored under the wrong format's name.
/// A message is always written by one format alone.
pub trait Codec: Sync {
    /// Whether the message has a role or a field that no other format has.
    fn owns_message(&self, message: &Object, role: &str) -> bool;

    /// Whether the block has a type or a field that no other format has.
    fn owns_block(&self, block: &Object, block_type: &str) -> bool;

    /// Whether plugins may add any field to the format's messages, so that none is a sign of
    /// another program's message.
    fn allows_any_field(&self) -> bool {
        false
    }

    /// What a message is, if it has a role that is particular to this format.
    fn kind(&self, _message: &Object, _role: &str) -> Option<Kind> {
        None
    }

    /// Reads one block of `content`, if this format has its type.
    fn read_block(&self, block: &Block, read: ReadBlocks) -> Option<Found<'static>>;

    /// Reads the fields beside `content`, whose blocks are in `parts` already.
    fn read_fields<'a>(
        &self,
        _message: &'a Object,
        _role: &str,
        _parts: &mut Vec<Found<'a>>,
        _read: ReadBlocks,
    ) {
    }

    /// Adds what this format's fields say about the message as a whole.
    fn describe(&self, _message: &Object, _content: &mut Content) {}

    /// A message of plain text.
    fn write_text(&self, role: &str, text: &str) -> Value {
        json!({"role": role, "content": text})
    }

    /// A block of plain text, for a message with this role.
    fn write_block(&self, _role: &str, text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    /// The messages of a reply that says `text`, which may be empty, and then makes these calls.
    fn write_reply(&self, text: &str, calls: &[Call]) -> Vec<Value>;

    /// A message that answers one call.
    fn write_result(&self, answer: &Answer) -> Value;

    /// Notes the time in a message that the host wrote, if the format has a place for it.
    fn stamp(&self, _message: &mut Value, _time_ms: u64) {}

    /// Gives a result, which is a message or a block, new text in place of all that it held.
    fn set_result(&self, result: &mut Object, text: &str) {
        result.set("content", json::quote(text));
    }

    /// Brings an edited message back to a form that providers accept.
    fn tidy(&self, _message: &mut Object) {}

    /// Removes whatever ties a message to the other messages of its reply.
    fn detach(&self, _message: &mut Object) {}

    /// Whether assistant messages that follow each other are one reply.
    fn joins_replies(&self) -> bool {
        false
    }

    /// The field of a request that takes the leading system message, if the messages cannot.
    fn system_field(&self) -> Option<&'static str> {
        None
    }

    /// The `content` of one message with all these parts, if results must travel together.
    fn join_results(&self, _parts: &mut dyn Iterator<Item = Found<'_>>) -> Option<String> {
        None
    }
}

/// One block of a message's `content`.
pub struct Block<'a> {
    pub json: &'a str,
    pub fields: &'a Object<'a>,
    pub block_type: &'a str,
    /// The role of the message that holds it. Inside a result it is `tool`.
    pub role: &'a str,
}

/// A call that the host writes.
pub struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

impl Call<'_> {
    /// The arguments for a format that takes only an object. Anything else becomes an empty one.
    pub fn object(&self) -> Map<String, Value> {
        serde_json::from_str(self.arguments).unwrap_or_default()
    }
}

/// A result that the host writes.
pub struct Answer<'a> {
    /// The message that holds the call.
    pub reply: &'a Object<'a>,
    pub id: &'a str,
    pub name: &'a str,
    pub text: &'a str,
    pub is_error: bool,
    /// Whether it stands in for a result that was never recorded.
    pub is_missing: bool,
}
