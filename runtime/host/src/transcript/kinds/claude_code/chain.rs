//! Gathers the entries of one conversation into steps.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::entry::{self, Role};
use super::steps::{self, Boundary, Link, Piece, Step};
use crate::message::Format;
use crate::message::json::{self, Object};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::Transcript;
use crate::transcript::kinds::reader::text_of;
use crate::transcript::place::Place;
use crate::transcript::source::Source;

#[derive(Default)]
pub struct Chain {
    steps: Vec<Step>,
    /// The end of the active branch.
    last: Link,
    /// By a hash of an entry's id, the step that a child of that entry follows.
    entries: HashMap<u64, Link>,
    /// A hash of the id and the content of each entry that has both.
    contents: HashSet<u64>,
    /// By a hash of a call's id, the newest step with such a call.
    calls: HashMap<u64, usize>,
    /// What the last boundary entry said that its compaction preserves, until the summary comes.
    preserved: Preserved,
    /// The step of the newest compaction.
    compacted: Link,
    retracted: HashSet<String>,
    session: Option<u64>,
    model: Option<String>,
}

#[derive(Default)]
struct Preserved {
    first: Link,
    /// A hash of the last preserved entry's id.
    last: Option<u64>,
    /// Whether it is the start of the history that stays, with the summary after it.
    is_start: bool,
}

impl Chain {
    pub fn has_entries(&self) -> bool {
        !self.entries.is_empty()
    }

    /// None if no entry held a message.
    pub fn finish(self) -> Option<Transcript<Place>> {
        let items = steps::items(self.steps, self.last?, &self.retracted);
        Some(Transcript {
            model: self.model,
            ..Transcript::new(Format::Anthropic, items)
        })
    }

    pub fn push(&mut self, source: &Source, record: &str, entry: &Object) -> Result<(), ReadError> {
        let id = hash(entry, "uuid");
        let content = entry::content(entry);
        let digest = id
            .zip(content.as_ref())
            .map(|(id, json)| id ^ xxh3_64(json.as_bytes()));
        let is_new = digest.is_some_and(|digest| self.contents.insert(digest));
        // A resumed or compacted session may write entries a second time. What follows such a copy
        // must not undo a compaction that came after the original.
        if let Some(step) = id.and_then(|id| self.entries.get_mut(&id)) {
            if is_new {
                source.warn(
                    record,
                    "this entry has the id of another, so it was left out",
                );
            }
            *step = if *step < self.compacted {
                self.last
            } else {
                *step
            };
            return Ok(());
        }
        let retracted = ["retractedMessageUuids", "supersedesUuids"].map(|key| entry.array(key));
        let retracted = retracted.into_iter().flatten().filter_map(json::string);
        self.retracted.extend(retracted.map(String::from));

        let step = match entry::role(entry) {
            Some(role) => {
                let missing =
                    || source.error(record, Problem::Incomplete("a `message` with `content`"));
                let content = content.ok_or_else(missing)?;
                source.check(record, &entry::message(&[record]))?;
                self.add_message(source, record, entry, role, &content)
            }
            None if entry.is("subtype", "compact_boundary") => self.note_boundary(entry),
            None => {
                let is_known = entry.is("type", "assistant") || entry.is("type", "user");
                if !is_known && entry.object("message").get("role").is_some() {
                    source.warn(
                        record,
                        "this entry has an unknown type, so its message was left out",
                    );
                }
                self.find(entry, "parentUuid").unwrap_or(self.last)
            }
        };
        self.entries.extend(id.map(|id| (id, step)));
        Ok(())
    }

    /// Returns the step that the entry's children follow.
    fn add_message(
        &mut self,
        source: &Source,
        record: &str,
        entry: &Object,
        role: Role,
        content: &str,
    ) -> Link {
        let piece = Piece {
            span: source.span(record),
            uuid: entry.string("uuid").map(String::from),
        };
        let blocks = json::array(content).unwrap_or_default();
        let blocks = Vec::from_iter(blocks.into_iter().map(Object::lenient));
        let mut answered = blocks.iter().filter_map(|block| hash(block, "tool_use_id"));
        let caller = answered.find_map(|id| self.calls.get(&id).copied());
        if let Some(caller) = caller.filter(|_| role == Role::User) {
            self.steps[caller].results.push(piece);
            return self.find(entry, "parentUuid").flatten().max(Some(caller));
        }

        let (parent, boundary) = self.parent_of(source, record, entry, role);
        let mut step = Step {
            parent,
            boundary: boundary.map(Box::new),
            ..Step::default()
        };
        let at = match role {
            Role::Reply => {
                let message = entry.object("message");
                let ids = message
                    .get("id")
                    .map(|id| [id, entry.get("requestId").unwrap_or("")]);
                step.reply = ids.map(|ids| xxh3_64(ids.concat().as_bytes()));
                self.model = message
                    .string("model")
                    .map(String::from)
                    .or(self.model.take());
                let at = self.same_reply(&step).unwrap_or_else(|| self.add(step));
                let calls = blocks.iter().filter_map(|block| hash(block, "id"));
                self.calls.extend(calls.map(|id| (id, at)));
                at
            }
            Role::Summary => self.add_summary(step, text_of(content)),
            Role::User => match parent.filter(|&at| !self.steps[at].results.is_empty()) {
                Some(at) if entry.is_true("isMeta") => {
                    self.steps[at].additions.push(piece);
                    return parent;
                }
                _ => self.add(step),
            },
        };
        self.steps[at].pieces.push(piece);
        Some(at)
    }

    /// The step that a message follows, and whether it begins another session.
    fn parent_of(
        &mut self,
        source: &Source,
        record: &str,
        entry: &Object,
        role: Role,
    ) -> (Link, Option<Boundary>) {
        let session = std::mem::replace(&mut self.session, hash(entry, "sessionId"));
        match (self.find(entry, "parentUuid"), entry.member("parentUuid")) {
            (Some(parent), _) => return (parent, None),
            _ if self.last.is_none() || role == Role::Summary => {}
            (None, Some("null")) if session != self.session => {
                return (self.last, Some(Boundary::NewSession));
            }
            (None, Some("null")) if entry.is("type", "user") && !entry.is_true("isMeta") => {
                source.warn(
                    record,
                    "the conversation starts again here, so all before was left out",
                );
                return (None, None);
            }
            (None, None | Some("null")) => {}
            (None, Some(_)) => source.warn(
                record,
                "this entry refers to one that is missing from the file",
            ),
        }
        (self.last, None)
    }

    /// The step that already holds the start of this reply, if there is one.
    fn same_reply(&self, step: &Step) -> Link {
        let is_same = |&at: &usize| step.reply.is_some() && self.steps[at].reply == step.reply;
        step.parent.filter(is_same).or(self.last.filter(is_same))
    }

    /// A boundary has no parent, and names the entry before it in a field of its own.
    fn note_boundary(&mut self, entry: &Object) -> Link {
        let metadata = entry.object("compactMetadata");
        let (segment, list) = (
            metadata.object("preservedSegment"),
            metadata.object("preservedMessages"),
        );
        let ids = list.array("uuids");
        let first = ids.first().copied().or(segment.get("headUuid"));
        let last = ids.last().copied().or(segment.get("tailUuid"));
        let anchor = list.get("anchorUuid").or(segment.get("anchorUuid"));
        self.preserved = Preserved {
            first: first.and_then(|id| *self.entries.get(&hash_of(id)?)?),
            last: last.and_then(hash_of),
            is_start: anchor.is_some() && anchor == entry.get("uuid"),
        };
        let before = self.find(entry, "logicalParentUuid").unwrap_or(self.last);
        let preserved = self.preserved.last.and_then(|id| *self.entries.get(&id)?);
        before.max(preserved)
    }

    fn add_summary(&mut self, mut step: Step, summary: String) -> usize {
        let preserved = std::mem::take(&mut self.preserved);
        if !preserved.is_start {
            let first_kept = preserved.first;
            step.boundary = Some(Box::new(Boundary::Compaction {
                summary,
                first_kept,
            }));
        }
        let at = self.add(step);
        self.compacted = Some(at);
        // Claude Code puts the preserved messages after the summary, so the next entry may name
        // the last of them as its parent.
        if !preserved.is_start {
            self.entries.extend(preserved.last.map(|id| (id, Some(at))));
        }
        at
    }

    fn add(&mut self, step: Step) -> usize {
        self.steps.push(step);
        *self.last.insert(self.steps.len() - 1)
    }

    /// The step of the entry that a field names. None if no earlier entry has that id.
    fn find(&self, entry: &Object, key: &str) -> Option<Link> {
        self.entries.get(&hash(entry, key)?).copied()
    }
}

fn hash(object: &Object, key: &str) -> Option<u64> {
    hash_of(object.get(key)?)
}

/// Most entries hold no message, and their ids alone would be most of a long log's memory.
fn hash_of(id: &str) -> Option<u64> {
    Some(xxh3_64(json::string(id)?.as_bytes()))
}
