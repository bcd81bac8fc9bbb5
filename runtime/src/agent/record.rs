//! A turn's events as messages, in the format that the session's log already has.

use serde_json::{Map, Value, json};

use crate::config::ModelSpec;
use crate::message::MessageError;
use crate::model::{Reply, ToolCall};
use crate::{Format, Message};
use creel_support::clock::now_ms;

pub(super) fn request(format: Format, text: &str) -> Message {
    Message::user(format, text, Some(now_ms()))
}

/// Drops the calls of a reply that was cut off, as their arguments may be half written, and gives
/// an id to each that came without.
pub(super) fn settle_calls(reply: &mut Reply, seq: u32) {
    if reply.cut_off {
        reply.calls.clear();
    }
    for (index, call) in reply.calls.iter_mut().enumerate() {
        if call.id.is_empty() {
            call.id = format!("call_{seq}_{index}");
        }
    }
}

pub(super) fn reply(
    format: Format,
    model: &ModelSpec,
    reply: &Reply,
) -> Result<Message, MessageError> {
    let calls = reply.calls.iter().map(|call| self::call(format, call));
    let text = (!reply.text.is_empty()).then(|| json!({"type": "text", "text": reply.text}));
    let message = match format {
        Format::OpenAi if reply.calls.is_empty() => {
            json!({"role": "assistant", "content": reply.text})
        }
        Format::OpenAi => json!({
            "role": "assistant", "content": reply.text, "tool_calls": calls.collect::<Value>(),
        }),
        Format::Anthropic => {
            json!({"role": "assistant", "content": text.into_iter().chain(calls).collect::<Value>()})
        }
        _ => json!({
            "role": "assistant",
            "content": text.into_iter().chain(calls).collect::<Value>(),
            "provider": model.name.split('/').next(),
            "model": model.id(),
            "usage": {
                "input": reply.input_tokens.unwrap_or(0),
                "output": reply.output_tokens.unwrap_or(0),
            },
            "stopReason": match (reply.cut_off, reply.calls.is_empty()) {
                (true, _) => "length",
                (false, true) => "stop",
                (false, false) => "toolUse",
            },
        }),
    };
    stamped(format, message)
}

fn call(format: Format, call: &ToolCall) -> Value {
    let ToolCall { id, name, .. } = call;
    let object: Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
    match format {
        Format::OpenAi => json!({
            "id": id, "type": "function", "function": {"name": name, "arguments": call.arguments},
        }),
        Format::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": object}),
        _ => {
            json!({"type": "toolCall", "id": id, "name": name, "arguments": object})
        }
    }
}

pub(super) fn result(
    format: Format,
    call: &ToolCall,
    output: Result<String, String>,
) -> Result<Message, MessageError> {
    let failed = output.is_err();
    let (Ok(text) | Err(text)) = output;
    let message = match format {
        Format::OpenAi => json!({"role": "tool", "tool_call_id": call.id, "content": text}),
        Format::Anthropic => json!({"role": "user", "content": [{
            "type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed,
        }]}),
        _ => json!({
            "role": "toolResult", "toolCallId": call.id, "toolName": call.name,
            "content": [{"type": "text", "text": text}], "isError": failed,
        }),
    };
    stamped(format, message)
}

fn stamped(format: Format, mut message: Value) -> Result<Message, MessageError> {
    if format == Format::OpenClaw {
        message["timestamp"] = now_ms().into();
    }
    Message::new(format, message.to_string())
}
