//! OpenClaw's and pi's session files: a header, then one entry for each event.

use super::branch::{Link, Tree};
use super::{Item, Problem, ReadError, Source, Transcript};
use crate::message::json::Object;
use crate::message::{Format, Message, time_ms};

/// Finding a warning's line takes a pass over the file, and nobody reads more than these.
const MAX_WARNINGS: usize = 20;

/// An entry that matters to the model.
struct Event {
    item: Item,
    /// For a compaction or a reset, the position in the file of the first entry that it keeps.
    first_kept: Link,
}

pub fn read(source: &Source, records: &[&str]) -> Result<Transcript, ReadError> {
    let mut tree = Tree::default();
    let mut events = Vec::with_capacity(records.len());
    let mut oddities = Vec::new();
    let mut session_id = None;
    for &record in records {
        let entry = Object::lenient(record);
        let incomplete = || source.error(record, Problem::Incomplete("a `type`"));
        let kind = entry.string("type").ok_or_else(incomplete)?;
        if kind == "session" {
            let id = entry.string("id").unwrap_or_default();
            if *session_id.get_or_insert_with(|| id.to_string()) != id {
                return Err(source.error(record, Problem::SecondConversation));
            }
        }
        let event = item(source, &tree, record, &kind, &entry)?.map(|item| Event {
            item,
            first_kept: first_kept(&tree, &entry),
        });
        if event.is_none() && entry.object("message").get("role").is_some() {
            oddities.push((
                record,
                "this entry has an unknown type, so its message was left out",
            ));
        }
        if tree.push(&kind, &entry).is_err() {
            oddities.push((
                record,
                "this entry refers to one that is missing from the file",
            ));
        }
        events.push(event);
    }
    if session_id.is_none() && events.iter().all(Option::is_none) {
        return Err(source.error(records[0], Problem::Unknown));
    }

    let shown = oddities.iter().take(MAX_WARNINGS);
    let mut warnings: Vec<_> = shown.map(|(at, text)| source.note(at, text)).collect();
    if let Some((at, _)) = oddities.get(MAX_WARNINGS) {
        let more = oddities.len() - MAX_WARNINGS;
        warnings.push(source.note(at, &format!("{more} more such entries from here on")));
    }
    Ok(Transcript {
        format: Format::OpenClaw,
        items: along(&tree.into_active(), events),
        warnings,
        system_apart: false,
    })
}

fn item(
    source: &Source,
    tree: &Tree,
    record: &str,
    kind: &str,
    entry: &Object,
) -> Result<Option<Item>, ReadError> {
    let needs = |what| source.error(record, Problem::Incomplete(what));
    let as_role = |role| as_message(role, entry).map_err(|error| source.error(record, error));
    let message = match kind {
        "message" => {
            let json = entry.get("message").ok_or_else(|| needs("a `message`"))?;
            source.message(Format::OpenClaw, json)?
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
fn as_message(role: &str, entry: &Object) -> Result<Message, Problem> {
    let mut message = entry.clone();
    for key in ["type", "id", "parentId", "appendMode", "role", "timestamp"] {
        message.remove(key);
    }
    message.0.insert(0, ("role".into(), role.into()));
    if let Some(ms) = entry.get("timestamp").and_then(time_ms) {
        message.set("timestamp", ms.to_string());
    }
    Ok(Message::new(Format::OpenClaw, message.to_string())?)
}

fn first_kept(tree: &Tree, entry: &Object) -> Link {
    match entry.string("firstKeptEntryId") {
        Some(id) => tree.find(&id)?,
        // Before entries had ids, pi counted them from the header.
        None => entry.get("firstKeptEntryIndex")?.parse().ok(),
    }
}

/// The items of the active entries, which reuse the memory of `events`.
fn along(active: &[bool], events: Vec<Option<Event>>) -> Vec<Item> {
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
