//! OpenClaw's and pi's agent messages.

use std::mem::take;

use serde_json::{Value, json};

use super::openai;
use crate::message::codec::{Answer, Block, Codec};
use crate::message::content::{Content, Kind, Part};
use crate::message::found::{Found, ReadBlocks};
use crate::message::json::{self, Object};

pub struct OpenClaw;

impl Codec for OpenClaw {
    fn owns_message(&self, message: &Object, role: &str) -> bool {
        let is_own_role = self.kind(message, role).is_some();
        is_own_role || message.has_any(&["stopReason", "customType"])
    }

    fn owns_block(&self, block: &Object, block_type: &str) -> bool {
        block_type == "toolCall" || block.has_any(&["mimeType", "thinkingSignature"])
    }

    fn kind(&self, _message: &Object, role: &str) -> Option<Kind> {
        match role {
            "toolResult" => Some(Kind::Results),
            // OpenClaw sends these as user messages. `hookMessage` is pi's old name for `custom`.
            "bashExecution" | "custom" | "hookMessage" | "branchSummary" | "compactionSummary" => {
                Some(Kind::Context)
            }
            _ => None,
        }
    }

    fn read_block(&self, block: &Block, _read: ReadBlocks) -> Option<Found<'static>> {
        let fields = block.fields;
        Some(match (block.block_type, block.role) {
            ("image", _) if fields.get("source").is_none() => Part::Image.into(),
            ("thinking", "assistant") if fields.string("signature").is_none() => thinking(fields),
            ("toolCall" | "toolUse" | "functionCall", "assistant") => {
                Found::call(fields.text("id"), fields)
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
            "toolResult" => *parts = vec![Found::result(message, take(parts))],
            "bashExecution" => {
                let fields = [field("command", Part::Text), field("output", Part::Output)];
                *parts = fields.into_iter().flatten().collect();
            }
            "branchSummary" | "compactionSummary" => {
                *parts = Vec::from_iter(field("summary", Part::Text));
            }
            _ => {}
        }
    }

    fn describe(&self, message: &Object, content: &mut Content) {
        content.withheld = message.is_true("excludeFromContext");
        let is_reply = message.is("role", "assistant");
        let failed = message.is("stopReason", "aborted") || message.is("stopReason", "error");
        content.kind = match content.kind {
            _ if content.withheld => Kind::Hidden,
            _ if is_reply && failed => Kind::Failed,
            Kind::Assistant if is_written_by_the_gateway(message) => Kind::Hidden,
            Kind::User if message.is_true("runtimeContextCarrier") => Kind::Context,
            kind => kind,
        };
    }

    fn write_text(&self, role: &str, text: &str) -> Value {
        let mut message = json!({"role": role, "content": [self.write_block(role, text)]});
        if role == "assistant" {
            message["stopReason"] = "stop".into();
        }
        message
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
        Some('{') => block.is_true("redacted"),
        first => block.is_true("redacted") || (first.is_some() && !is_field_name),
    };
    let text = block.text("thinking").into();
    Found::from(Part::Thinking { text, signed })
}
