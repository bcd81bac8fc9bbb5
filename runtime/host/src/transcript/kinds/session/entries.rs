//! Turns a session file's entries into the items of its active branch.

use super::messages;
use super::tree::{CONVERSATION_TYPES, Link, Tree};
use crate::message::Format;
use crate::message::json::Object;
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::{Item, Transcript};
use crate::transcript::kinds::reader::Reader;
use crate::transcript::place::{Place, Span};
use crate::transcript::source::Source;

pub fn begin(first: &Object) -> Option<Box<dyn Reader>> {
    let kind = first
        .string("type")
        .filter(|_| first.get("role").is_none())?;
    let is_entry = kind == "session"
        || CONVERSATION_TYPES.contains(&&*kind)
        || first.member("parentId").is_some();
    // Responses has an item of the type `compaction` too.
    (is_entry && first.get("encrypted_content").is_none()).then(|| Box::<Entries>::default() as _)
}

/// A `context_edit` entry, which withdraws an earlier message or gives it other content.
struct Edit {
    /// The positions in the file of this entry and of the one that it changes.
    at: usize,
    target: usize,
    span: Span,
    id: Option<String>,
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
    edits: Vec<Edit>,
    /// The system prompt in the first compaction that came before any system message.
    checkpoint_prompt: Option<(usize, Place)>,
    has_system_message: bool,
    model: Option<String>,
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
        self.note(source, record, &kind, &entry)?;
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
        let (active, mut events) = (self.tree.into_active(), self.events);
        for edit in self.edits.into_iter().filter(|edit| active[edit.at]) {
            if let Some(Event {
                item: Item::Message { message, key },
                ..
            }) = &mut events[edit.target]
                && let Some(original) = message.first_span()
            {
                *message = Place::built([original, edit.span], messages::edited);
                // With its old key, a log that has the old text would take it for the same message.
                *key = edit.id;
            }
        }
        let prompt = self.checkpoint_prompt.filter(|&(at, _)| active[at]);
        let prompt = prompt.map(|(at, message)| {
            let through = events[..=at].iter().zip(&active);
            let place = through
                .filter(|&(event, &is_active)| is_active && event.is_some())
                .count();
            (place, Item::Message { message, key: None })
        });
        let mut items = active_items(&active, events);
        if let Some((place, item)) = prompt {
            items.insert(place, item);
        }
        Ok(Transcript {
            model: self.model,
            ..Transcript::new(Format::OpenClaw, items)
        })
    }
}

impl Entries {
    /// Notes what an entry says about the session, or about an earlier entry.
    fn note(
        &mut self,
        source: &Source,
        record: &str,
        kind: &str,
        entry: &Object,
    ) -> Result<(), ReadError> {
        let at = self.events.len();
        match kind {
            "model_change" => self.note_model(entry, "modelId"),
            "message" => {
                let message = entry.object("message");
                self.has_system_message |= message.is("role", "system");
                // The gateway names itself as the provider of the replies that it writes.
                if message.is("role", "assistant") && !message.is("provider", "openclaw") {
                    self.note_model(&message, "model");
                }
            }
            // A compaction repeats the system prompt, which is pinned already if the file had it.
            "compaction" if !self.has_system_message && self.checkpoint_prompt.is_none() => {
                if let Some(json) = entry.get("systemMessage") {
                    self.checkpoint_prompt = Some((at, source.message(json)?));
                }
            }
            "context_edit" => {
                if entry.member("replacement").is_none() {
                    return Err(source.error(record, Problem::Incomplete("a `replacement`")));
                }
                let target = entry.string("targetId").and_then(|id| self.tree.find(&id)?);
                self.edits.extend(target.map(|target| Edit {
                    at,
                    target: target as usize,
                    span: source.span(record),
                    id: entry.string("id").map(String::from),
                }));
            }
            _ => {}
        }
        Ok(())
    }

    fn note_model(&mut self, holder: &Object, key: &str) {
        if let Some(model) = holder.string(key) {
            let provider = holder
                .string("provider")
                .map(|provider| format!("{provider}/"));
            self.model = Some(provider.unwrap_or_default() + &model);
        }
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
    let message = match kind {
        "message" => {
            let json = entry.get("message").ok_or_else(|| needs("a `message`"))?;
            source.message(json)?
        }
        "custom_message" | "branch_summary" => {
            source.check(record, &messages::of_entry(&[record]))?;
            Place::built([source.span(record)], messages::of_entry)
        }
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
