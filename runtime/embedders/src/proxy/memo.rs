//! What is known of the pieces of a request that were seen before.
//!
//! A request mostly repeats the last one, so each old piece costs only a hash of its bytes.

use std::collections::HashMap;
use std::sync::Arc;

use creel::message::json::Object;
use creel::{Format, Message};
use parking_lot::Mutex;
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The memo of messages takes about 13 MB at this size.
const MOST_MESSAGES: usize = 400_000;
const MOST_PREAMBLES: usize = 2_000;

/// One message of a request.
#[derive(Clone, Copy)]
pub struct Facts {
    pub fingerprint: u64,
    pub role: Role,
    pub has_cache_mark: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A system or developer message, or a list of tools among the messages.
    System,
    Reply,
    /// It stands for an item that the provider holds.
    Reference,
    /// It asks the provider to compact all that comes before it.
    CompactionTrigger,
    Other,
}

/// A system prompt or a list of tools.
#[derive(Clone)]
pub struct Preamble {
    /// It goes into stored keys.
    pub digest: u64,
    pub tokens: u32,
    /// It may be too high, which only makes creel add fewer marks.
    pub cache_marks: usize,
    pub tool_names: Arc<[String]>,
}

pub struct Memos {
    messages: Memo<Facts>,
    preambles: Memo<Preamble>,
}

impl Memos {
    pub fn new() -> Self {
        Self {
            messages: Memo::new(MOST_MESSAGES),
            preambles: Memo::new(MOST_PREAMBLES),
        }
    }

    pub fn facts(&self, format: Format, json: &str) -> Facts {
        self.messages.get_or(json, || {
            let (message, fields) = (Message::trusted(format, json.into()), Object::lenient(json));
            let role = match (&*fields.text("role"), &*fields.text("type")) {
                ("system" | "developer", _) => Role::System,
                ("", "item_reference" | "") if fields.get("id").is_some() => Role::Reference,
                ("", "compaction_trigger") => Role::CompactionTrigger,
                ("assistant", _) => Role::Reply,
                ("", _) if message.is_assistant() => Role::Reply,
                _ => Role::Other,
            };
            Facts {
                fingerprint: message.fingerprint(),
                role,
                has_cache_mark: message.cache_marks() > 0,
            }
        })
    }

    pub fn preamble(&self, json: &str) -> Preamble {
        self.preambles.get_or(json, || {
            let mut names = Vec::new();
            find_tools(&serde_json::from_str(json).unwrap_or_default(), &mut names);
            Preamble {
                digest: xxh3_64(json.as_bytes()),
                tokens: creel::tokens::count(json),
                cache_marks: memchr::memmem::find_iter(json.as_bytes(), r#""cache_control""#)
                    .count(),
                tool_names: names.into(),
            }
        })
    }
}

/// Each API has a place of its own for a tool's name, and Responses has namespaces of tools too.
fn find_tools(value: &Value, names: &mut Vec<String>) {
    match value {
        Value::Array(tools) => tools.iter().for_each(|tool| find_tools(tool, names)),
        Value::Object(_) => {
            names.extend(value["name"].as_str().map(String::from));
            for key in ["function", "custom", "tools"] {
                find_tools(&value[key], names);
            }
        }
        _ => {}
    }
}

/// Values by the hash of some JSON. When it is full it starts again.
struct Memo<T> {
    /// It is random, so that no client can prepare a piece to pass for another's.
    seed: u64,
    capacity: usize,
    values: Mutex<HashMap<u64, T>>,
}

impl<T: Clone> Memo<T> {
    fn new(capacity: usize) -> Self {
        Self {
            seed: fastrand::u64(..),
            capacity,
            values: Mutex::default(),
        }
    }

    fn get_or(&self, json: &str, work_out: impl FnOnce() -> T) -> T {
        let hash = xxh3_64_with_seed(json.as_bytes(), self.seed);
        if let Some(known) = self.values.lock().get(&hash) {
            return known.clone();
        }
        let value = work_out();
        let mut values = self.values.lock();
        if values.len() >= self.capacity {
            values.clear();
        }
        values.insert(hash, value.clone());
        value
    }
}
