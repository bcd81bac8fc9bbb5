//! The messages that the host writes itself.

use serde_json::Value;

use super::codec::{Answer, Codec};
use super::json::Object;
use super::{Format, Message, read, time};

const MISSING_RESULT: &str = "[creel: this call has no recorded result]";

impl Message {
    /// A user message of plain text, with the time if the format has a place for it.
    pub fn user(format: Format, text: &str, time_ms: Option<u64>) -> Self {
        let codec = format.codec();
        Self::written(format, codec, codec.write_text("user", text), time_ms)
    }

    /// A reply of plain text.
    pub fn reply(format: Format, text: &str, time_ms: Option<u64>) -> Self {
        let codec = format.codec();
        Self::written(format, codec, codec.write_text("assistant", text), time_ms)
    }

    /// An error result for the call at `part` of this message, when the log holds no real one.
    pub fn missing_result(&self, part: u16) -> Message {
        let reply = Object::lenient(self.json());
        let parts = read::parts(&reply);
        let call = parts.get(usize::from(part)).map(|found| &found.part);
        let answer = Answer {
            is_error: true,
            is_missing: true,
            ..Answer::to(&reply, call, MISSING_RESULT)
        };
        let codec = self.codec(&reply);
        Self::written(
            self.format,
            codec,
            codec.write_result(&answer),
            time::of(&reply),
        )
    }

    /// The messages that answer one reply as a single message, for a format that requires it.
    /// None for the formats that send each result by itself.
    pub fn merge_results(run: &[Message]) -> Option<Message> {
        let first = run.first()?;
        let messages = Vec::from_iter(run.iter().map(|each| Object::lenient(each.json())));
        // The parts are read only if the format asks for them.
        let content = first
            .format
            .codec()
            .join_results(&mut messages.iter().flat_map(read::parts))?;
        let mut merged = messages[0].clone();
        merged.set("role", r#""user""#);
        merged.set("content", content);
        Some(first.with_json(merged.to_string()))
    }

    fn written(format: Format, codec: &dyn Codec, mut json: Value, time_ms: Option<u64>) -> Self {
        if let Some(time_ms) = time_ms {
            codec.stamp(&mut json, time_ms);
        }
        Self::trusted(format, json.to_string().into())
    }
}
