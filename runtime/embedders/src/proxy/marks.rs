//! Cache marks for a request that the engine has changed.
//!
//! A client's marks sit on messages that may no longer be sent. If it caches its conversation at
//! all, marks like its own go where the next request will find them.

use std::borrow::Cow;

use creel::Message;
use creel::message::json::{self, Object};
use serde_json::Value;

use super::body::Body;

const MARK: &str = "cache_control";
/// A provider refuses a request with more.
const MOST_MARKS: usize = 4;

/// The JSON of the messages, with marks. The first `stable` of them outlast changes to the rest.
pub fn placed<'a>(messages: &'a [Message], stable: usize, body: &Body) -> Vec<Cow<'a, str>> {
    let mut placed = Vec::from_iter(messages.iter().map(|it| Cow::Borrowed(it.json())));
    // With this field, the provider marks the end by itself.
    let automatic = body.fields.get(MARK);
    let Some(mark) = automatic.map(String::from).or_else(|| newest_mark(body)) else {
        return placed;
    };
    let taken = body
        .preambles
        .iter()
        .map(|it| it.cache_marks)
        .sum::<usize>();
    let room = MOST_MARKS.saturating_sub(taken + usize::from(automatic.is_some()));

    // A provider looks back only 20 blocks from a mark, so the last request's end gets one too.
    let last_end = messages.iter().rposition(Message::is_assistant);
    let ends = [
        automatic.is_none().then_some(messages.len()),
        Some(stable),
        last_end,
    ];
    for end in ends.into_iter().flatten().filter(|&end| end > 0).take(room) {
        let markable = |at: usize| Some((at, marked(messages[at].json(), &mark)?));
        if let Some((at, json)) = (0..end.min(messages.len())).rev().find_map(markable) {
            placed[at] = json.into();
        }
    }
    placed
}

/// The client's last mark. No mark before it may have a shorter life, so it fits anywhere.
fn newest_mark(body: &Body) -> Option<String> {
    let piece = body.history.iter().rfind(|it| it.facts.has_cache_mark)?;
    let (_, after) = piece.json.rsplit_once(&json::quote(MARK))?;
    let value = after.trim_start().strip_prefix(':')?;
    let mark = serde_json::Deserializer::from_str(value)
        .into_iter::<Value>()
        .next()?;
    mark.ok().filter(Value::is_object).map(|it| it.to_string())
}

/// A message with a mark on its last block. None if that cannot take one.
fn marked(message: &str, mark: &str) -> Option<String> {
    let fields = Object::lenient(message);
    let text_block = |text| format!(r#"{{"type":"text","text":{text}}}"#);
    let content = fields.get("content")?;
    let only_block = (content.starts_with('"') && content != r#""""#).then(|| text_block(content));
    let mut blocks = json::array(content).unwrap_or_else(|| Vec::from_iter(only_block.as_deref()));
    let mut last = Object::parse(blocks.pop()?).ok()?;
    if last.text("type").ends_with("thinking") {
        return None;
    }
    last.set(MARK, mark);
    let last = last.to_string();
    blocks.push(&last);
    let mut marked = fields.clone();
    marked.set("content", json::list(&blocks));
    Some(marked.to_string())
}
