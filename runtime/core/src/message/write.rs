//! The messages that the host writes itself.

use serde_json::Value;

use super::codec::{Answer, Call, Codec};
use super::json::Object;
use super::{Format, Message, Part, annotation, read, time};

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

    /// The messages of a reply that says `text` and then makes each [`Part::Call`] in `calls`.
    pub fn reply_with_calls(
        format: Format,
        text: &str,
        calls: &[Part],
        time_ms: Option<u64>,
    ) -> Vec<Self> {
        let codec = format.codec();
        let messages = codec.write_reply(text, &Vec::from_iter(calls.iter().filter_map(as_call)));
        let written = |json| Self::written(format, codec, json, time_ms);
        messages.into_iter().map(written).collect()
    }

    /// A result for the call at `part` of this message. Without a time, it takes this message's.
    pub fn answer(&self, part: u16, text: &str, is_error: bool, time_ms: Option<u64>) -> Message {
        let reply = &Object::lenient(self.json());
        let parts = read::parts(reply);
        let call = parts
            .get(usize::from(part))
            .and_then(|found| as_call(&found.part));
        let (id, name) = call.map_or(("", ""), |call| (call.id, call.name));
        let is_missing = text == MISSING_RESULT;
        let codec = self.codec(reply);
        let result = codec.write_result(&Answer {
            reply,
            id,
            name,
            text,
            is_error,
            is_missing,
        });
        Self::written(
            self.format,
            codec,
            result,
            time_ms.or_else(|| time::of(reply)),
        )
    }

    /// An error result for the call at `part` of this message, when the log holds no real one.
    pub fn missing_result(&self, part: u16) -> Message {
        self.answer(part, MISSING_RESULT, true, None)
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
        Some(first.with_json(annotation::remove(merged.to_string().into()).into()))
    }

    fn written(format: Format, codec: &dyn Codec, mut json: Value, time_ms: Option<u64>) -> Self {
        if let Some(time_ms) = time_ms {
            codec.stamp(&mut json, time_ms);
        }
        Self::trusted(format, json.to_string().into())
    }
}

fn as_call(part: &Part) -> Option<Call<'_>> {
    match part {
        Part::Call {
            id,
            name,
            arguments,
        } => Some(Call {
            id,
            name,
            arguments,
        }),
        _ => None,
    }
}
