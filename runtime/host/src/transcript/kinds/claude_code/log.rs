//! Recognises a Claude Code log, and keeps a session's entries apart from its subagents'.

use super::chain::Chain;
use crate::message::json::Object;
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::Transcript;
use crate::transcript::kinds::reader::Reader;
use crate::transcript::place::Place;
use crate::transcript::source::Source;

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    let has_ids = ["parentUuid", "uuid", "sessionId"].map(|key| first.member(key).is_some());
    let holds_message = first.object("message").get("role").is_some()
        && (first.is("type", "user") || first.is("type", "assistant"));
    let is_entry = first.get("type").is_some() && first.get("role").is_none();
    (is_entry && (has_ids.contains(&true) || holds_message)).then(|| Box::<Log>::default() as _)
}

/// Older versions wrote their subagents' entries into the session's own file, marked as a side
/// chain. Newer ones give each subagent a file in which every entry has that mark.
#[derive(Default)]
struct Log {
    main: Chain,
    side: Chain,
}

impl Reader for Log {
    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        let entry = Object::lenient(record);
        if entry.get("type").is_none() {
            return Err(source.error(record, Problem::Incomplete("a `type`")));
        }
        match entry.is_true("isSidechain") || entry.get("parent_tool_use_id").is_some() {
            true => self.side.push(source, record, &entry),
            false => self.main.push(source, record, &entry),
        }
    }

    fn finish(self: Box<Self>) -> Result<Transcript<Place>, Problem> {
        let Self { main, side } = *self;
        let has_entries = main.has_entries() || side.has_entries();
        let found = main.finish().or_else(|| side.finish());
        found.ok_or(match has_entries {
            true => Problem::NoMessages("Claude Code"),
            false => Problem::Unknown,
        })
    }
}
