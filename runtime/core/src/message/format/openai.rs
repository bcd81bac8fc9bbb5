//! OpenAI's chat completions, with the fields that compatible servers and gateways add.

use std::mem::take;

use serde_json::{Value, json};

use crate::message::codec::{Answer, Block, Call, Codec};
use crate::message::content::{Content, Kind, Part};
use crate::message::estimate;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::Object;

/// Where servers put reasoning: the first three as text, and the others as a list of blocks.
/// A message that has several says the same thing in each.
pub const REASONING_FIELDS: &[&str] = &[
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "reasoning_details",
    "thinking_blocks",
];

pub struct OpenAi;

impl Codec for OpenAi {
    fn owns_message(&self, message: &Object, role: &str) -> bool {
        matches!(role, "tool" | "function")
            || message.has_any(&["tool_calls", "function_call", "refusal"])
            || message.has_any(REASONING_FIELDS)
    }

    fn owns_block(&self, _block: &Object, block_type: &str) -> bool {
        matches!(block_type, "image_url" | "input_audio" | "refusal" | "file")
    }

    fn kind(&self, _message: &Object, role: &str) -> Option<Kind> {
        matches!(role, "tool" | "function").then_some(Kind::Results)
    }

    fn read_block(&self, block: &Block, _read: ReadBlocks) -> Option<Found<'static>> {
        let fields = block.fields;
        Some(match block.block_type {
            "refusal" => Part::Text(fields.text("refusal").into()).into(),
            "image_url" => {
                // Some servers take the address itself in place of an object.
                let (image, bare) = (fields.object("image_url"), fields.string("image_url"));
                Found::attachment(estimate::image(&bare.unwrap_or_else(|| image.text("url"))))
            }
            "input_audio" => {
                Found::attachment(estimate::sound(&fields.object("input_audio").text("data")))
            }
            "file" => Found::attachment(estimate::file(&fields.object("file").text("file_data"))),
            _ => return None,
        })
    }

    fn read_fields<'a>(
        &self,
        message: &'a Object,
        role: &str,
        parts: &mut Vec<Found<'a>>,
        _read: ReadBlocks,
    ) {
        match role {
            "tool" => *parts = vec![Found::result(message, take(parts))],
            // The older form of calls has no ids: a result names its function.
            "function" => {
                *parts = vec![Found::result(message, take(parts)).answering(&message.text("name"))];
            }
            "assistant" => {
                parts.splice(..0, reasoning(message));
                let refusal = Found::text(message, "refusal", Part::Text);
                parts.extend(refusal.map(|found| found.at(Location::Optional(&["refusal"]))));
                parts.extend(calls(message));
            }
            _ => {}
        }
        // A spoken reply has `audio`, and Ollama and OpenRouter put images beside the content.
        for keys @ [key] in [&["audio"], &["images"]] {
            let json = message.get(key).filter(|&json| json != "[]");
            let json = json.filter(|_| matches!(role, "user" | "assistant"));
            parts.extend(json.map(|json| Found::other(json).at(Location::Optional(keys))));
        }
    }

    fn describe(&self, message: &Object, content: &mut Content) {
        // In a result, `name` is the tool's.
        if content.kind != Kind::Results {
            content.set_speaker(&message.string("name").unwrap_or_default());
        }
    }

    fn write_reply(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let mut reply = self.write_text("assistant", text);
        let call = |Call {
                        id,
                        name,
                        arguments,
                    }: &Call| {
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
        };
        if !calls.is_empty() {
            reply["tool_calls"] = calls.iter().map(call).collect();
        }
        vec![reply]
    }

    fn write_result(&self, answer: &Answer) -> Value {
        let is_older_form = answer.reply.get("function_call").is_some() && answer.id == answer.name;
        match is_older_form {
            true => json!({"role": "function", "name": answer.name, "content": answer.text}),
            false => json!({"role": "tool", "tool_call_id": answer.id, "content": answer.text}),
        }
    }

    fn tidy(&self, message: &mut Object) {
        // OpenAI refuses an empty list.
        if message.get("content") == Some("[]") {
            message.set("content", "null");
        }
    }
}

fn reasoning(reply: &Object) -> Option<Found<'static>> {
    let (as_text, as_blocks) = REASONING_FIELDS.split_at(3);
    let blocks = as_blocks.iter().flat_map(|key| reply.array(key));
    let blocks: Vec<_> = blocks.map(Object::lenient).collect();
    let text: String = match as_text.iter().find_map(|key| reply.unless_blank(key)) {
        Some(whole) => whole.into(),
        None if blocks.is_empty() => return None,
        None => (blocks.iter())
            .map(|block| block.first_text(&["text", "thinking", "summary"]))
            .collect(),
    };
    let signed = blocks.iter().any(is_signed);
    let found = Found::from(Part::Thinking { text, signed });
    let encrypted = blocks
        .iter()
        .map(|block| block.length("data") + block.length("signature"));
    let found = found.with_encrypted(encrypted.sum());
    Some(found.at(Location::Optional(REASONING_FIELDS)))
}

/// Whether a block of reasoning has a signature that may bind it to the messages before it.
pub fn is_signed(block: &Object) -> bool {
    // OpenRouter says whose reasoning it is, and only Anthropic's signatures bind.
    match block.string("format").filter(|format| format != "unknown") {
        Some(format) if !format.starts_with("anthropic") => false,
        Some(_) if block.unless_blank("data").is_some() => true,
        _ => block.is("type", "redacted_thinking") || block.unless_blank("signature").is_some(),
    }
}

fn calls<'a>(reply: &'a Object) -> impl Iterator<Item = Found<'a>> {
    let calls = reply.array("tool_calls").into_iter().map(|json| {
        let call = Object::lenient(json);
        let callee = call.get(if call.is("type", "custom") {
            "custom"
        } else {
            "function"
        });
        let found = Found::call(call.text("id"), &Object::lenient(callee.unwrap_or(json)));
        // Gemini's compatible endpoint puts its thought signature here.
        let found = found.with_encrypted(call.length("extra_content"));
        found.at(Location::Element("tool_calls", json))
    });
    let older = reply.get("function_call").map(|json| {
        let function = Object::lenient(json);
        Found::call(function.text("name"), &function).at(Location::Optional(&["function_call"]))
    });
    calls.chain(older)
}
