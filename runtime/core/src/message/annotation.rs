//! What a log file says about a message outside the message itself.
//!
//! Claude Code and Codex keep a message's time and model beside it. Everything that creel knows of
//! a message must be derivable from its stored JSON, so an import adds them as the member `creel`.
//! Providers refuse fields that they do not know, so that member is never sent.

use std::borrow::Cow;

use super::content::{Content, Kind};
use super::json::Object;
use super::time;

const KEY: &str = "creel";

pub fn describe(message: &Object, content: &mut Content) {
    let notes = message.object(KEY);
    content.time_ms = time::of(&notes).or(content.time_ms);
    if let Some(model) = notes.unless_blank("model") {
        content.model = Some(model.into());
    }
    // The program put this message in the conversation, and no person wrote it.
    if notes.is_true("injected") && matches!(content.kind, Kind::User | Kind::Pinned) {
        content.kind = Kind::Context;
    }
}

/// A message's JSON without its annotation.
pub fn remove(json: Cow<'_, str>) -> Cow<'_, str> {
    if memchr::memmem::find(json.as_bytes(), br#""creel""#).is_none() {
        return json;
    }
    let mut message = Object::lenient(&json);
    if message.member(KEY).is_none() {
        return json;
    }
    message.remove(KEY);
    message.to_string().into()
}
