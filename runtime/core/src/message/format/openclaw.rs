//! OpenClaw's and pi's agent messages.

use std::mem::take;

use serde_json::{Value, json};

use super::openai;
use crate::message::codec::{Answer, Block, Call, Codec};
use crate::message::content::{Content, Kind, Part};
use crate::message::estimate;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::{self, Object};

pub struct OpenClaw;

impl Codec for OpenClaw {
    fn owns_message(&self, message: &Object, role: &str) -> bool {
        let is_own_role = self.kind(message, role).is_some();
        is_own_role || message.has_any(&["stopReason", "customType", "__openclaw", "sections"])
    }

    fn owns_block(&self, block: &Object, block_type: &str) -> bool {
        block_type == "toolCall" || block.has_any(&["mimeType", "thinkingSignature"])
    }

    fn allows_any_field(&self) -> bool {
        true
    }

    fn kind(&self, _message: &Object, role: &str) -> Option<Kind> {
        match role {
            "toolresult" => Some(Kind::Results),
            // OpenClaw sends these as user messages. `hookMessage` is pi's old name for `custom`.
            "bashexecution" | "custom" | "hookmessage" | "branchsummary" | "compactionsummary" => {
                Some(Kind::Context)
            }
            _ => None,
        }
    }

    fn read_block(&self, block: &Block, _read: ReadBlocks) -> Option<Found<'static>> {
        let fields = block.fields;
        Some(match (block.block_type, block.role) {
            ("image", _) if fields.get("source").is_none() => {
                Found::attachment(estimate::image(&fields.text("data")))
            }
            ("audio", _) if fields.get("data").is_some() => {
                Found::attachment(estimate::sound(&fields.text("data")))
            }
            ("thinking", "assistant") if fields.string("signature").is_none() => thinking(fields),
            ("toolCall" | "toolUse" | "functionCall", "assistant") => {
                Found::call(fields.text("id"), fields)
                    .with_encrypted(fields.length("thoughtSignature"))
            }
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
        let field = |key, part| Found::text(message, key, part);
        match role {
            "toolresult" => *parts = vec![Found::result(message, take(parts))],
            "bashexecution" => {
                let fields = [field("command", Part::Text), field("output", Part::Output)];
                *parts = fields.into_iter().flatten().collect();
            }
            "branchsummary" | "compactionsummary" => {
                *parts = Vec::from_iter(field("summary", Part::Text));
            }
            "system" => parts.extend(system_changes(message)),
            _ => {}
        }
    }

    fn describe(&self, message: &Object, content: &mut Content) {
        content.withheld = message.is_true("excludeFromContext");
        let is_reply = message.text("role").eq_ignore_ascii_case("assistant");
        let failed = message.is("stopReason", "aborted") || message.is("stopReason", "error");
        content.kind = match content.kind {
            _ if content.withheld => Kind::Hidden,
            _ if is_reply && failed => Kind::Failed,
            Kind::Assistant if is_written_by_the_gateway(message) => Kind::Hidden,
            Kind::User if message.is_true("runtimeContextCarrier") => Kind::Context,
            kind => kind,
        };

        let sender = ["senderName", "senderLabel", "senderUsername", "senderId"];
        content.set_speaker(&message.object("__openclaw").first_text(&sender));
        content.set_speaker(&message.first_text(&sender));
        if has_thought_signatures(message) {
            for part in &mut content.parts {
                if let Part::Thinking { signed, .. } = part {
                    *signed = false;
                }
            }
        }
    }

    fn write_text(&self, role: &str, text: &str) -> Value {
        match role {
            "assistant" => self.write_reply(text, &[]).remove(0),
            _ => json!({"role": role, "content": [self.write_block(role, text)]}),
        }
    }

    fn write_reply(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let said = (!text.is_empty()).then(|| self.write_block("assistant", text));
        let block = |call: &Call| json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.object()});
        let content: Value = said.into_iter().chain(calls.iter().map(block)).collect();
        let stop = if calls.is_empty() { "stop" } else { "toolUse" };
        // OpenClaw reads these fields of every reply without checking that they are there.
        let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
        vec![json!({
            "role": "assistant", "content": content, "api": "", "provider": "", "model": "",
            "usage": {
                "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0,
                "cost": cost,
            },
            "stopReason": stop,
        })]
    }

    fn write_result(&self, answer: &Answer) -> Value {
        let mut result = json!({
            "role": "toolResult", "toolCallId": answer.id, "toolName": answer.name,
            "content": [self.write_block("", answer.text)],
        });
        if answer.is_missing {
            result["details"] = json!({"openclawSyntheticMissingToolResult": true, "reason": "missing_tool_result"});
        }
        result["isError"] = answer.is_error.into();
        result
    }

    fn stamp(&self, message: &mut Value, time_ms: u64) {
        message["timestamp"] = time_ms.into();
    }

    fn set_result(&self, result: &mut Object, text: &str) {
        result.set(
            "content",
            json::list(&[self.write_block("", text).to_string()]),
        );
        // `details` often repeats the whole output.
        result.remove("details");
    }
}

/// Whether OpenClaw itself wrote this reply, to record a command's answer or a delivery.
fn is_written_by_the_gateway(reply: &Object) -> bool {
    reply.is("model", "gateway-injected")
        || reply.is("model", "delivery-mirror")
        || reply.get("openclawDeliveryMirror").is_some()
}

/// `thinkingSignature` holds whatever a provider wants back, which is not always a signature.
fn thinking(block: &Object) -> Found<'static> {
    let signature = block.text("thinkingSignature");
    let is_field_name = openai::REASONING_FIELDS.contains(&&*signature);
    let signed = match signature.chars().next() {
        // This is a reasoning item of OpenAI's, which must stay with its calls.
        Some('{') => false,
        // These are a gateway's `reasoning_details`.
        Some('[') => json::array(&signature)
            .into_iter()
            .flatten()
            .any(|detail| openai::is_signed(&Object::lenient(detail))),
        first => block.is_true("redacted") || (first.is_some() && !is_field_name),
    };
    let text = block.text("thinking").into();
    Found::from(Part::Thinking { text, signed }).with_encrypted(signature.len())
}

/// Whether the reply's signatures are Gemini's, which hold whatever history comes before them.
fn has_thought_signatures(reply: &Object) -> bool {
    let model = reply.text("model");
    model.contains("gemini")
        || (reply.text("api").starts_with("google") && !model.contains("claude"))
}

/// pi keeps the system prompt's named sections, and the tools that it adds, beside the content.
fn system_changes(system: &Object) -> Vec<Found<'static>> {
    let sections = system.object("sections");
    let texts = sections.0.iter().filter_map(|(_, json)| json::string(json));
    let text = Vec::from_iter(texts).join("\n\n");
    let sections = (!text.trim().is_empty())
        .then(|| Found::from(Part::Text(text)).at(Location::Optional(&["sections"])));
    let tools = system.get("toolsAdded").filter(|&tools| tools != "[]");
    let tools = tools.map(|tools| Found::other(tools).at(Location::Optional(&["toolsAdded"])));
    sections.into_iter().chain(tools).collect()
}
