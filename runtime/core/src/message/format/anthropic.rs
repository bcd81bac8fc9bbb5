//! Anthropic's Messages API.

use serde_json::{Value, json};

use crate::message::codec::{Answer, Block, Call, Codec};
use crate::message::content::Part;
use crate::message::estimate;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::{self, Object};

pub struct Anthropic;

impl Codec for Anthropic {
    fn owns_message(&self, message: &Object, _role: &str) -> bool {
        message.member("stop_reason").is_some()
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
            ("image", _) => {
                Found::attachment(estimate::image(&fields.object("source").text("data")))
            }
            ("document", _) => document(block),
            ("thinking" | "redacted_thinking", "assistant") => {
                let is_redacted = block.block_type == "redacted_thinking";
                let signed = is_redacted || fields.unless_blank("signature").is_some();
                let text = fields.text("thinking").into();
                Found::from(Part::Thinking { text, signed })
                    .with_encrypted(fields.length("signature") + fields.length("data"))
            }
            ("tool_use", "assistant") => Found::call(fields.text("id"), fields),
            ("tool_result", "user") => result(),
            (server, "assistant") if server.ends_with("_tool_use") => {
                Found::call(fields.text("id"), fields).on_server()
            }
            (server, "assistant" | "user") if server.ends_with("_tool_result") => {
                let failed = fields.object("content").text("type").ends_with("_error");
                result().failed_if(failed).on_server()
            }
            _ => return None,
        })
    }

    fn write_reply(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let said = (!text.is_empty()).then(|| self.write_block("assistant", text));
        let block = |call: &Call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.object()});
        let content: Value = said.into_iter().chain(calls.iter().map(block)).collect();
        vec![json!({"role": "assistant", "content": content})]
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
        _ => Found::attachment(estimate::file(&source.text("data"))),
    }
}
