//! The messages that the host writes itself, in each format.

use serde_json::{Value, json};

use super::json::{self, Object};
use super::parse::{self, Place};
use super::{Format, Message, Part};

const MISSING_RESULT: &str = "[creel: this call has no recorded result]";

pub fn text_block(text: &str) -> String {
    json!({"type": "text", "text": text}).to_string()
}

impl Message {
    /// A user message of plain text. Only OpenClaw's format has a place for the time.
    pub fn user(format: Format, text: &str, time_ms: Option<u64>) -> Self {
        let content = match format {
            Format::OpenClaw => json!([{"type": "text", "text": text}]),
            Format::OpenAi | Format::Anthropic => json!(text),
        };
        Self::written(format, json!({"role": "user", "content": content}), time_ms)
    }

    /// A reply of plain text.
    pub fn reply(format: Format, text: &str, time_ms: Option<u64>) -> Self {
        let reply = match format {
            Format::OpenClaw => json!({
                "role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop",
            }),
            Format::OpenAi | Format::Anthropic => json!({"role": "assistant", "content": text}),
        };
        Self::written(format, reply, time_ms)
    }

    /// An error result for the call at `part` of this message, when the log holds no real one.
    pub fn missing_result(&self, part: u16) -> Message {
        let message = Object::lenient(self.json());
        let parts = parse::parts(&message);
        let (id, name, has_no_id) = match parts.get(usize::from(part)) {
            Some((Part::Call { id, name, .. }, place)) => {
                (id.as_str(), name.as_str(), matches!(place, Place::Field(_)))
            }
            _ => ("", "", false),
        };
        let result = match self.format {
            _ if has_no_id => json!({"role": "function", "name": name, "content": MISSING_RESULT}),
            Format::OpenAi => {
                json!({"role": "tool", "tool_call_id": id, "content": MISSING_RESULT})
            }
            Format::Anthropic => json!({
                "role": "user",
                "content": [{
                    "type": "tool_result", "tool_use_id": id, "content": MISSING_RESULT,
                    "is_error": true,
                }],
            }),
            Format::OpenClaw => json!({
                "role": "toolResult", "toolCallId": id, "toolName": name,
                "content": [{"type": "text", "text": MISSING_RESULT}],
                "details": {
                    "openclawSyntheticMissingToolResult": true, "reason": "missing_tool_result",
                },
                "isError": true,
            }),
        };
        let time_ms = message.get("timestamp").and_then(parse::time_ms);
        Self::written(self.format, result, time_ms)
    }

    /// The messages that answer one reply as the single user message that Anthropic requires, with
    /// the results first. None for the other formats, which send each result by itself.
    pub fn merge_results(run: &[Message]) -> Option<Message> {
        let first = run
            .first()
            .filter(|first| first.format == Format::Anthropic)?;
        let messages: Vec<_> = run
            .iter()
            .map(|each| Object::lenient(each.json()))
            .collect();
        let mut parts: Vec<_> = messages.iter().flat_map(parse::parts).collect();
        let is_other = |(part, _): &(Part, Place)| !matches!(part, Part::Result { .. });
        if run.len() == 1 && parts.is_sorted_by_key(is_other) {
            return Some(first.clone());
        }
        parts.sort_by_key(is_other);
        let block = |(part, place): &(Part, Place)| match (part, place) {
            (_, Place::Block(json)) if json.starts_with('{') => json.to_string(),
            (
                Part::Result {
                    id, text, is_error, ..
                },
                _,
            ) => json!({
                "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error,
            })
            .to_string(),
            _ => text_block(part.text()),
        };
        let mut merged = Object::lenient(first.json());
        merged.set("role", r#""user""#);
        merged.set(
            "content",
            json::list(&parts.iter().map(block).collect::<Vec<_>>()),
        );
        Some(Self::trusted(first.format, merged.to_string().into()))
    }

    fn written(format: Format, mut message: Value, time_ms: Option<u64>) -> Self {
        if let (Format::OpenClaw, Some(time_ms)) = (format, time_ms) {
            message["timestamp"] = time_ms.into();
        }
        Self::trusted(format, message.to_string().into())
    }
}
