//! Turns a session file's entries into the items of its active branch.

use super::tree::{Link, Tree};
use crate::message::json::Object;
use crate::message::{Format, Message, time_ms};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::{Item, Transcript};
use crate::transcript::kinds::reader::Reader;
use crate::transcript::place::Place;
use crate::transcript::source::Source;

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    let is_entry = first.get("role").is_none() && first.get("type").is_some();
    is_entry.then(|| Box::<Entries>::default() as _)
}

/// An entry that matters to the model.
struct Event {
    item: Item<Place>,
    /// For a compaction or a reset, the position in the file of the first entry that it keeps.
    first_kept: Link,
}

#[derive(Default)]
struct Entries {
    session_id: Option<String>,
    tree: Tree,
    /// One for each entry.
    events: Vec<Option<Event>>,
}

impl Reader for Entries {
    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        let entry = Object::lenient(record);
        let incomplete = || source.error(record, Problem::Incomplete("a `type`"));
        let kind = entry.string("type").ok_or_else(incomplete)?;
        if kind == "session" {
            let id = entry.string("id").unwrap_or_default();
            if *self.session_id.get_or_insert_with(|| id.to_string()) != id {
                return Err(source.error(record, Problem::SecondConversation));
            }
        }
        let event = item(source, &self.tree, record, &kind, &entry)?.map(|item| Event {
            item,
            first_kept: first_kept(&self.tree, &entry),
        });
        if event.is_none() && entry.object("message").get("role").is_some() {
            let text = "this entry has an unknown type, so its message was left out";
            source.warn(record, text);
        }
        if self.tree.push(&kind, &entry).is_err() {
            let text = "this entry refers to one that is missing from the file";
            source.warn(record, text);
        }
        self.events.push(event);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Transcript<Place>, Problem> {
        if self.session_id.is_none() && self.events.iter().all(Option::is_none) {
            return Err(Problem::Unknown);
        }
        let items = active_items(&self.tree.into_active(), self.events);
        Ok(Transcript::new(Format::OpenClaw, items))
    }
}

fn item(
    source: &Source,
    tree: &Tree,
    record: &str,
    kind: &str,
    entry: &Object,
) -> Result<Option<Item<Place>>, ReadError> {
    let needs = |what| source.error(record, Problem::Incomplete(what));
    let as_role = |role| as_message(role, entry).map_err(|error| source.error(record, error));
    let message = match kind {
        "message" => {
            let json = entry.get("message").ok_or_else(|| needs("a `message`"))?;
            source.message(json)?
        }
        "custom_message" => as_role(r#""custom""#)?,
        "branch_summary" => as_role(r#""branchSummary""#)?,
        "compaction" => {
            let summary = entry
                .string("summary")
                .ok_or_else(|| needs("a `summary`"))?
                .into();
            return Ok(Some(Item::Compaction { summary, kept: 0 }));
        }
        "reset" => return Ok(Some(Item::Reset { kept: 0 })),
        _ => return Ok(None),
    };
    // A key that came twice would make the store take the second message for a repeat.
    let is_new = |id: &str| !id.is_empty() && tree.find(id).is_none();
    let key = entry.string("id").filter(|id| is_new(id)).map(Into::into);
    Ok(Some(Item::Message { message, key }))
}

/// The message that OpenClaw makes of an entry that holds a message's fields itself.
fn as_message(role: &str, entry: &Object) -> Result<Place, Problem> {
    let mut message = entry.clone();
    for key in ["type", "id", "parentId", "appendMode", "role", "timestamp"] {
        message.remove(key);
    }
    message.0.insert(0, ("role".into(), role.into()));
    if let Some(ms) = entry.get("timestamp").and_then(time_ms) {
        message.set("timestamp", ms.to_string());
    }
    Ok(Place::Held(Message::new(
        Format::OpenClaw,
        message.to_string(),
    )?))
}

fn first_kept(tree: &Tree, entry: &Object) -> Link {
    match entry.string("firstKeptEntryId") {
        Some(id) => tree.find(&id)?,
        // Before entries had ids, pi counted them from the header.
        None => entry.get("firstKeptEntryIndex")?.parse().ok(),
    }
}

/// The items of the active entries. Collecting them reuses the memory of `events`.
fn active_items(active: &[bool], events: Vec<Option<Event>>) -> Vec<Item<Place>> {
    let mut messages_before = vec![None; events.len()];
    let (mut messages, mut since_reset) = (0u32, 0u32);
    let item = |(at, event): (usize, Option<Event>)| {
        messages_before[at] = active[at].then_some(messages);
        let Event {
            mut item,
            first_kept,
        } = event.filter(|_| active[at])?;
        let first = first_kept.and_then(|first| *messages_before.get(first as usize)?);
        let staying = first.map_or(0, |first| (messages - first).min(since_reset));
        match &mut item {
            Item::Message { .. } => (messages, since_reset) = (messages + 1, since_reset + 1),
            Item::Compaction { kept, .. } => *kept = staying,
            Item::Reset { kept } => (*kept, since_reset) = (staying, staying),
        }
        Some(item)
    };
    events.into_iter().enumerate().filter_map(item).collect()
}
