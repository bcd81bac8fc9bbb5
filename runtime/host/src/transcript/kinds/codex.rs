//! Codex's logs: `~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl`.
//!
//! The messages are items of OpenAI's Responses API. Each line wraps one item, or an event that
//! repeats it for the screen, in `{timestamp, type, payload}`. Before September 2025, a log had a
//! header and then the bare items.

use super::logged::Logged;
use super::reader::{Reader, text_of};
use crate::message::Format;
use crate::message::json::{self, Object};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::{Item, Transcript};
use crate::transcript::place::{Build, Place};
use crate::transcript::source::Source;

const LINE_TYPES: [&str; 5] = [
    "session_meta",
    "response_item",
    "event_msg",
    "turn_context",
    "compacted",
];
/// Members that Codex adds to an item for itself.
const PRIVATE_MEMBERS: [&str; 2] = ["internal_chat_message_metadata_passthrough", "metadata"];
/// Item types that Codex never sends.
const PRIVATE_ITEMS: [&str; 2] = ["ghost_snapshot", "other"];
/// How the texts begin that Codex writes in the user's name.
const INJECTED_TEXTS: [&str; 12] = [
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<environment_context>",
    "<user_shell_command>",
    "<user_action>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
    "<hook_prompt",
    "<goal_context>",
    "<codex_internal_context",
    "<recommended_plugins>",
];

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    let is_line =
        first.get("payload").is_some() && LINE_TYPES.iter().any(|it| first.is("type", it));
    let is_old_header = ["id", "timestamp"]
        .iter()
        .all(|key| first.get(key).is_some())
        && (first.0.iter())
            .all(|(key, _)| ["id", "timestamp", "instructions", "git"].contains(&&**key));
    (is_line || is_old_header).then(|| Box::<Log>::default() as _)
}

#[derive(Default)]
struct Log {
    items: Vec<Item<Place>>,
    /// Where each of the user's turns begins among the items.
    turns: Vec<usize>,
    /// The JSON of the session's id.
    session: Option<String>,
    model: Option<String>,
    has_warned_of_encryption: bool,
}

impl Reader for Log {
    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        let line = Object::lenient(record);
        let payload = line.object("payload");
        match &*line.string("type").unwrap_or_default() {
            "" if line.get("role").is_some() => self.add_item(source, record)?,
            "" if line.get("id").or(line.get("record_type")).is_some() => {}
            "" => return Err(source.error(record, Problem::Incomplete("a `type`"))),
            "response_item" => self.add_item(source, record)?,
            _ if line.get("payload").is_none() => self.add_item(source, record)?,
            "session_meta" => self.add_header(source, record, &payload),
            "turn_context" => {
                self.model = payload
                    .string("model")
                    .map(String::from)
                    .or(self.model.take())
            }
            "compacted" => self.add_compaction(source, record, &payload)?,
            "event_msg" if payload.is("type", "thread_rolled_back") => self.roll_back(&payload),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Transcript<Place>, Problem> {
        if self.items.is_empty() {
            return Err(Problem::NoMessages("Codex"));
        }
        Ok(Transcript {
            model: self.model,
            ..Transcript::new(Format::Responses, self.items)
        })
    }
}

impl Log {
    /// A fork repeats the header of the session that it came from, right after its own.
    fn add_header(&mut self, source: &Source, record: &str, header: &Object) {
        let id = header.get("id").unwrap_or_default();
        if let Some(session) = &self.session {
            if session != id && !self.turns.is_empty() {
                source.warn(
                    record,
                    "another session starts here, and is read as part of the first",
                );
            }
            return;
        }
        self.session = Some(id.into());
        if header.get("history_base").is_some() {
            source.warn(
                record,
                "this log continues another file, whose messages are not read",
            );
        }
        if header.object("base_instructions").string("text").is_some() {
            self.add(Place::built([source.span(record)], instructions));
        }
    }

    /// `record` is a line that wraps an item, or a bare item.
    fn add_item(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        let line = Object::lenient(record);
        let item = Object::lenient(line.get("payload").unwrap_or(record));
        if PRIVATE_ITEMS.iter().any(|private| item.is("type", private)) {
            return Ok(());
        }
        if item.get("role").is_none()
            && item.get("type").is_some()
            && Format::detect(&item.to_string()).is_none()
        {
            // Codex itself skips the items of versions newer than its own.
            source.warn(record, "this item has an unknown type, so it was left out");
            return Ok(());
        }
        source.check(record, &message(record, false))?;
        // Codex repeats its developer messages whenever a setting changes and after a compaction.
        // Only the opening ones are pinned, since the copies would fill any window in the end.
        let is_repeated = item.is("role", "developer") && !self.turns.is_empty();
        let is_injected = is_repeated || (item.is("role", "user") && holds_injected_text(&item));
        if (item.is("role", "user") && !is_injected) || item.is("type", "agent_message") {
            self.turns.push(self.items.len());
        }
        let build: Build = match is_injected {
            true => |lines| message(lines[0], true),
            false => |lines| message(lines[0], false),
        };
        self.add(Place::built([source.span(record)], build));
        Ok(())
    }

    /// A compaction replaces the history with some of the user's messages and a summary.
    fn add_compaction(
        &mut self,
        source: &Source,
        record: &str,
        compaction: &Object,
    ) -> Result<(), ReadError> {
        let replacement = compaction.array("replacement_history");
        // In a log that begins with a compaction, the replacement is all that is known of the past.
        if self.turns.is_empty() && !replacement.is_empty() {
            return replacement
                .into_iter()
                .try_for_each(|item| self.add_item(source, item));
        }
        let items = Vec::from_iter(replacement.into_iter().map(Object::lenient));
        let summary = compaction.string("message").unwrap_or_default();
        let is_encrypted =
            |item: &Object| item.get("role").is_none() && item.get("encrypted_content").is_some();
        if items.iter().any(is_encrypted) || summary.trim().is_empty() {
            if !std::mem::replace(&mut self.has_warned_of_encryption, true) {
                let text =
                    "this compaction has no readable summary, so the history before it is kept";
                source.warn(record, text);
            }
            return Ok(());
        }
        let said = items.iter().filter(|item| !item.is("role", "developer"));
        let mut texts = Vec::from_iter(said.filter_map(|item| item.get("content").map(text_of)));
        if !texts.iter().any(|text| text.contains(&*summary)) {
            texts.push(summary.into());
        }
        let summary = texts.join("\n\n");
        self.items.push(Item::Compaction { summary, kept: 0 });
        Ok(())
    }

    /// Takes back the user's newest turns, with all that followed them.
    fn roll_back(&mut self, event: &Object) {
        let undone = event.get("num_turns").and_then(|turns| turns.parse().ok());
        let left = self.turns.len().saturating_sub(undone.unwrap_or(0));
        if let Some(first) = self.turns.drain(left..).next() {
            self.items.truncate(first);
        }
    }

    fn add(&mut self, message: Place) {
        self.items.push(Item::Message { message, key: None });
    }
}

fn holds_injected_text(item: &Object) -> bool {
    item.array("content").into_iter().any(|json| {
        let block = Object::lenient(json);
        let text = block.string("text").unwrap_or_default();
        INJECTED_TEXTS
            .iter()
            .any(|start| text.trim_start().starts_with(start))
    })
}

fn message(record: &str, injected: bool) -> String {
    let line = Object::lenient(record);
    let mut item = Object::lenient(line.get("payload").unwrap_or(record));
    PRIVATE_MEMBERS.iter().for_each(|key| item.remove(key));
    // Older versions wrote `"id": null`, which the API refuses.
    item.0.retain(|(_, json)| json != "null");
    let timestamp = line.get("timestamp");
    Logged {
        timestamp,
        model: None,
        injected,
    }
    .add_to(item)
}

/// The system prompt that a header holds, as a message.
fn instructions(lines: &[&str]) -> String {
    let line = Object::lenient(lines[0]);
    let header = line.object("payload");
    let instructions = header.object("base_instructions");
    let text = json::quote(&instructions.string("text").unwrap_or_default());
    format!(r#"{{"type":"message","role":"system","content":{text}}}"#)
}
