//! Reads a message: what all formats share is read here, and the rest by each format's module.

use std::borrow::Cow;

use super::codec::Block;
use super::content::{Content, Kind, Part};
use super::format::codecs;
use super::found::{Found, Location};
use super::json::{self, Object};
use super::{annotation, time};

pub fn content(message: &Object) -> Content {
    let role = role(message);
    let found = parts(message).into_iter();
    let (parts, details): (Vec<_>, _) = found
        .map(|mut found| {
            found.details.bytes = u32::try_from(bytes(message, found.location)).unwrap_or(u32::MAX);
            (found.part, found.details)
        })
        .unzip();
    let kind = match kind(message, &role) {
        Some(Kind::Pinned) => Kind::Pinned,
        _ if parts.is_empty() => Kind::Hidden,
        _ if parts.iter().any(|part| matches!(part, Part::Result { .. })) => Kind::Results,
        kind => kind.unwrap_or(Kind::Hidden),
    };
    let mut content = Content {
        time_ms: time::of(message),
        model: model(message).filter(|_| role == "assistant"),
        details,
        ..Content::new(kind, parts)
    };
    codecs().for_each(|codec| codec.describe(message, &mut content));
    annotation::describe(message, &mut content);
    content
}

/// The message's role, which is empty if it has none.
pub fn role<'a>(message: &'a Object) -> Cow<'a, str> {
    let role = message.string("role").unwrap_or_default();
    match role.contains(|c: char| c.is_ascii_uppercase()) {
        true => role.to_ascii_lowercase().into(),
        false => role,
    }
}

/// What the role alone makes of a message. None if no format has the role.
pub fn kind(message: &Object, role: &str) -> Option<Kind> {
    match role {
        "user" => Some(Kind::User),
        "assistant" => Some(Kind::Assistant),
        "system" | "developer" => Some(Kind::Pinned),
        _ => codecs().find_map(|codec| codec.kind(message, role)),
    }
}

pub fn parts<'a>(message: &'a Object) -> Vec<Found<'a>> {
    let role = role(message);
    let content = message.get("content");
    let mut parts = content.map_or_else(Vec::new, |content| blocks(content, &role));
    codecs().for_each(|codec| codec.read_fields(message, &role, &mut parts, inside_result));
    parts
}

fn inside_result(content: &str) -> Vec<Found<'_>> {
    blocks(content, "tool")
}

/// The parts in a message's `content`, which is a string, a list of blocks, or one block.
fn blocks<'a>(content: &'a str, role: &str) -> Vec<Found<'a>> {
    if content.starts_with('"') {
        return Vec::from_iter(block(content, role));
    }
    let elements = json::array(content).unwrap_or_else(|| vec![content]);
    let located = |json| Some(block(json, role)?.at(Location::Element("content", json)));
    elements.into_iter().filter_map(located).collect()
}

fn block(json: &str, role: &str) -> Option<Found<'static>> {
    let unless_blank = |found: &Found| match &found.part {
        Part::Text(text) => !text.trim_start().is_empty(),
        _ => json != "null",
    };
    let found = json::string(json).map_or_else(
        || typed_block(json, role),
        |text| Part::Text(text.into()).into(),
    );
    Some(found).filter(unless_blank)
}

fn typed_block(json: &str, role: &str) -> Found<'static> {
    let fields = &Object::lenient(json);
    let block_type = &*fields.text("type");
    // Responses has `input_text` and `output_text` where the others have `text`.
    // A text block that keeps its words under another name is read whole, as an unknown one.
    let has_words_elsewhere = fields.member("text").is_none() && fields.0.len() > 1;
    if matches!(block_type, "text" | "input_text" | "output_text") && !has_words_elsewhere {
        return Part::Text(fields.text("text").into()).into();
    }
    let block = Block {
        json,
        fields,
        block_type,
        role,
    };
    let known = codecs().find_map(|codec| codec.read_block(&block, inside_result));
    known.unwrap_or_else(|| Found::other(json))
}

/// The model that wrote a reply, as `provider/model` if the message names both.
fn model(reply: &Object) -> Option<String> {
    let model = reply.string("model").filter(|model| !model.is_empty())?;
    Some(match reply.unless_blank("provider") {
        Some(provider) => format!("{provider}/{model}"),
        None => model.into(),
    })
}

/// The size of a part's JSON.
fn bytes(message: &Object, location: Location) -> usize {
    match location {
        Location::Element(_, json) => json.len(),
        Location::Required(key) => message.length(key),
        Location::Optional(keys) => keys.iter().map(|key| message.length(key)).sum(),
        Location::Whole => message
            .0
            .iter()
            .map(|(key, json)| key.len() + json.len() + 4)
            .sum(),
    }
}
