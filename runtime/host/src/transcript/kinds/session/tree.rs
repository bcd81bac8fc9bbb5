//! Follows a session file's tree of entries to the branch that OpenClaw would resume.
//!
//! An entry can only name one before it, so no file makes a cycle. Entries are known by their
//! position in the file.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::message::json::Object;

/// The entry types that become the end of the active branch. Plugins' own types do not.
pub const CONVERSATION_TYPES: [&str; 12] = [
    "message",
    "custom_message",
    "branch_summary",
    "compaction",
    "reset",
    "context_edit",
    "usage",
    "custom",
    "label",
    "model_change",
    "session_info",
    "thinking_level_change",
];

/// An entry, or None for the place before the first.
pub type Link = Option<u32>;

struct Node {
    parent: Link,
    /// The latest reset on the way to it.
    reset: Link,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// By a hash of the id: the ids themselves would be a tenth of a large import's memory.
    by_id: HashMap<u64, Link>,
    /// The end of the active branch.
    leaf: Link,
    /// Where the writer would append. It differs from the leaf after a side entry.
    cursor: Link,
}

/// An entry named one that is not before it in the file. The active branch simply goes on.
pub struct Dangling;

impl Tree {
    /// Takes the next entry of the file.
    pub fn push(&mut self, kind: &str, entry: &Object) -> Result<(), Dangling> {
        let here = Some(self.nodes.len() as u32);
        let advances = CONVERSATION_TYPES.contains(&kind) && !entry.is("appendMode", "side");
        let named = self.resolve(
            entry,
            if kind == "leaf" {
                "targetId"
            } else {
                "parentId"
            },
        );
        let parent = match named {
            Ok(parent) if advances && parent == self.cursor => self.leaf,
            // A late write from before a reset does not undo it.
            Ok(parent) if self.reset_before(parent) == self.reset_before(self.leaf) => parent,
            _ => self.leaf,
        };
        let reset = if kind == "reset" {
            here
        } else {
            self.reset_before(parent)
        };
        self.nodes.push(Node { parent, reset });

        let stands_for = match kind {
            "session" => None,
            "leaf" => {
                self.leaf = parent;
                self.cursor = self.resolve(entry, "appendParentId").unwrap_or(parent);
                parent
            }
            _ => {
                self.cursor = here;
                here
            }
        };
        if advances {
            self.leaf = here;
        }
        if let Some(id) = entry.string("id") {
            self.by_id.insert(xxh3_64(id.as_bytes()), stands_for);
        }
        named.map(drop)
    }

    /// What an id stands for, if an entry so far has had it.
    pub fn find(&self, id: &str) -> Option<Link> {
        self.by_id.get(&xxh3_64(id.as_bytes())).copied()
    }

    /// For each entry, whether it is on the active branch.
    pub fn into_active(self) -> Vec<bool> {
        let mut active = vec![false; self.nodes.len()];
        let mut link = self.leaf;
        while let Some(at) = link {
            active[at as usize] = true;
            link = self.nodes[at as usize].parent;
        }
        active
    }

    /// The entry that a field names. The oldest files have no such fields and are one straight line.
    fn resolve(&self, entry: &Object, key: &str) -> Result<Link, Dangling> {
        match entry.member(key) {
            None => Ok(self.leaf),
            Some("null") => Ok(None),
            Some(_) => entry
                .string(key)
                .and_then(|id| self.find(&id))
                .ok_or(Dangling),
        }
    }

    fn reset_before(&self, link: Link) -> Link {
        self.nodes[link? as usize].reset
    }
}
