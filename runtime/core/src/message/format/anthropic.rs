//! Anthropic's Messages API.

use serde_json::{Value, json};

use crate::message::codec::{Answer, Block, Codec};
use crate::message::content::Part;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::{self, Object};

pub struct Anthropic;

impl Codec for Anthropic {
    fn owns_message(&self, _message: &Object, _role: &str) -> bool {
        false
    }

    fn owns_block(&self, block: &Object, block_type: &str) -> bool {
        block_type.ends_with("tool_use")
            || block_type.ends_with("tool_result")
            || block_type == "redacted_thinking"
            || block.has_any(&["source", "signature"])
    }

    fn read_block(&self, block: &Block, read: ReadBlocks) -> Option<Found<'static>> {
        let fields = block.fields;
        let result = || Found::result(fields, fields.get("content").map(read).unwrap_or_default());
        Some(match (block.block_type, block.role) {
            ("image", _) => Part::Image.into(),
            ("document", _) => document(block),
            ("thinking" | "redacted_thinking", "assistant") => {
                let is_redacted = block.block_type == "redacted_thinking";
                let signed = is_redacted || fields.unless_blank("signature").is_some();
                let text = fields.text("thinking").into();
                Found::from(Part::Thinking { text, signed })
            }
            ("tool_use", "assistant") => Found::call(fields.text("id"), fields),
            ("tool_result", "user") => result(),
            _ => return None,
        })
    }

    fn write_result(&self, answer: &Answer) -> Value {
        json!({"role": "user", "content": [result_block(answer.id, answer.text, answer.is_error)]})
    }

    fn joins_replies(&self) -> bool {
        true
    }

    fn system_field(&self) -> Option<&'static str> {
        Some("system")
    }

    /// Anthropic wants all the results of one reply in the very next message, ahead of any text.
    fn join_results(&self, parts: &mut dyn Iterator<Item = Found<'_>>) -> Option<String> {
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|found| !matches!(found.part, Part::Result { .. }));
        let block = |found: &Found| match (&found.part, found.location) {
            (_, Location::Element(_, json)) if json.starts_with('{') => json.to_string(),
            (
                Part::Result {
                    id, text, is_error, ..
                },
                _,
            ) => result_block(id, text, *is_error).to_string(),
            (part, _) => self.write_block("user", part.text()).to_string(),
        };
        Some(json::list(&Vec::from_iter(parts.iter().map(block))))
    }
}

fn result_block(id: &str, text: &str, is_error: bool) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error})
}

/// A document is an attachment, unless it holds its text.
fn document(block: &Block) -> Found<'static> {
    let source = block.fields.object("source");
    match &*source.text("type") {
        "text" | "content" => Found::other(block.json),
        _ => Part::Image.into(),
    }
}
