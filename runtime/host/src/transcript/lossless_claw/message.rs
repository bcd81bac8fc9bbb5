//! Putting a message back together from lossless-claw's rows for its parts.
//!
//! Each part keeps its block as it arrived. Of the other fields only a few are kept, and the time
//! only to the second, so the result is close to the original and not equal to it.

use rusqlite::{Connection, Result, Row};

use super::files::{Files, text_block};
use crate::message::json::{self, Object};
use crate::message::{Format, Message};

/// The fields of a result and of a reply that are kept, each by its name there and its own.
const RESULT_FIELDS: [(&str, &str); 3] = [
    ("toolCallId", "toolCallId"),
    ("toolName", "toolName"),
    ("isError", "isError"),
];
const REPLY_FIELDS: [(&str, &str); 3] = [
    ("modelApi", "api"),
    ("modelProvider", "provider"),
    ("modelId", "model"),
];

/// The JSON of the message in a row of `messages`, in OpenClaw's format.
pub fn rebuild(db: &Connection, row: &Row, files: &mut Files) -> Result<String> {
    let sql = "SELECT ifnull(metadata, ''), text_content FROM message_parts
               WHERE message_id = ? ORDER BY ordinal";
    let mut statement = db.prepare_cached(sql)?;
    let parts = statement.query_map([row.get::<_, i64>("message_id")?], |row| row.try_into())?;
    let parts: Vec<(String, Option<String>)> = parts.collect::<Result<_>>()?;
    let mut blocks = Vec::new();
    for (metadata, text) in &parts {
        blocks.extend(blocks_of(&Object::lenient(metadata), text, files)?);
    }
    if parts.is_empty() {
        let text: String = row.get("content")?;
        blocks.extend((!text.is_empty()).then(|| text_block(&text)));
    }

    let metadata = Object::lenient(parts.first().map_or("", |(metadata, _)| metadata));
    let reply = Message::reply(Format::OpenClaw, "", None);
    let (fields, kept): (_, &[_]) = match row.get::<_, String>("role")?.as_str() {
        "user" => (r#"{"role":"user"}"#, &[]),
        "assistant" => (reply.json(), &REPLY_FIELDS),
        "tool" => (r#"{"role":"toolResult"}"#, &RESULT_FIELDS),
        // As a system message it would be sent with every request.
        _ => (r#"{"role":"custom","customType":"system"}"#, &[]),
    };
    let mut message = Object::lenient(fields);
    message.set("content", json::list(&blocks));
    for (name, field) in kept {
        if let Some(value) = metadata.get(name) {
            message.set(field, value);
        }
    }
    if (blocks.iter()).any(|block| Object::lenient(block).is("type", "toolCall")) {
        message.set("stopReason", json::quote("toolUse"));
    }
    if let Some(second) = row.get::<_, Option<i64>>("second")? {
        message.set("timestamp", (second * 1000).to_string());
    }
    Ok(message.to_string())
}

/// The blocks that one part stands for, with whatever was moved out of it.
fn blocks_of(metadata: &Object, text: &Option<String>, files: &mut Files) -> Result<Vec<String>> {
    let moved = metadata.string("externalizedFileId");
    if let Some(id) = &moved
        && let Some(blocks) = files.blocks(id, metadata.is_true("rawPayloadExternalized"))?
    {
        return Ok(blocks);
    }
    // Only the parts of a list of blocks have a type of their own.
    let is_block = metadata.get("rawType").is_some() && moved.is_none();
    let block = metadata.get("raw").filter(|_| is_block).map(String::from);
    let mut blocks = Vec::from_iter(block.or(text.as_deref().map(text_block)));
    // These were cut out of the text, which says where each stood.
    for id in metadata.array("externalizedFileIds") {
        blocks.extend(files.blocks(&json::text(id), false)?.unwrap_or_default());
    }
    // An image that came as base64 in a text is known only by the line that took its place.
    if let Some(id) = text
        .as_deref()
        .filter(|_| moved.is_none())
        .and_then(image_at_the_end)
    {
        blocks.extend(files.blocks(id, false)?.unwrap_or_default());
    }
    Ok(blocks)
}

/// The id in a last line such as `[Tool image: a.png (image/png, 900 bytes) | LCM file: file_1f]`.
fn image_at_the_end(text: &str) -> Option<&str> {
    let line = text
        .rsplit('\n')
        .next()?
        .strip_prefix('[')?
        .strip_suffix(']')?;
    Some(line.rsplit_once(" bytes) | LCM file: ")?.1)
}
