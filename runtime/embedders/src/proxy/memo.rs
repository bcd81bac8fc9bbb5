//! What is known of the pieces of a request that were seen before.
//!
//! A request mostly repeats the last one, so each old piece costs only a hash of its bytes.

use std::sync::Arc;

use creel::message::Part;
use creel::message::json::Object;
use creel::{Fingerprinter, Format, Message};
use creel_support::recent::Recent;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The memo of messages takes about 10 MB at this size.
const KEPT_MESSAGES: usize = 100_000;
const KEPT_PREAMBLES: usize = 1_000;

/// One message of a request.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Its keyed fingerprint, which goes into stored keys, and the plain one that its header has.
    pub digest: u64,
    pub fingerprint: u64,
    pub role: Role,
    pub has_cache_mark: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A system or developer message, or a list of tools among the messages.
    System,
    Reply,
    /// It holds the result of a call.
    Results,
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
    fingerprinter: Fingerprinter,
    /// It is random, so that no client can prepare a piece to pass for another's.
    seed: u64,
    messages: Recent<u64, Seen>,
    preambles: Recent<u64, Preamble>,
}

/// A message that was seen before.
#[derive(Clone, Copy)]
pub struct Seen {
    hash: u64,
    pub facts: Facts,
    /// The bytes of the message that last came after it. With that, the next needs no parsing.
    pub next_length: usize,
}

impl Memos {
    pub fn new(fingerprinter: Fingerprinter) -> Self {
        Self {
            fingerprinter,
            seed: fastrand::u64(..),
            messages: Recent::new(KEPT_MESSAGES),
            preambles: Recent::new(KEPT_PREAMBLES),
        }
    }

    /// What is known of this text, if it was ever the whole of a message.
    pub fn seen(&self, text: &str) -> Option<Seen> {
        self.messages.get(&self.hash(text))
    }

    /// Takes in a message, and what came before it.
    pub fn see(&self, format: Format, json: &str, previous: Option<Seen>) -> Seen {
        if let Some(mut previous) = previous {
            previous.next_length = json.len();
            self.messages.set(previous.hash, previous);
        }
        let hash = self.hash(json);
        self.messages.get_or(hash, || Seen {
            hash,
            facts: self.facts(format, json),
            next_length: 0,
        })
    }

    pub fn preamble(&self, json: &str) -> Preamble {
        self.preambles.get_or(self.hash(json), || {
            let mut names = Vec::new();
            find_tools(&serde_json::from_str(json).unwrap_or_default(), &mut names);
            let marks = memchr::memmem::find_iter(json.as_bytes(), r#""cache_control""#);
            Preamble {
                digest: self.fingerprinter.of(json),
                tokens: creel::tokens::count(json),
                cache_marks: marks.count(),
                tool_names: names.into(),
            }
        })
    }

    fn facts(&self, format: Format, json: &str) -> Facts {
        let (message, fields) = (Message::trusted(format, json.into()), Object::lenient(json));
        let is_result = |part: &Part| matches!(part, Part::Result { .. });
        let role = match (&*fields.text("role"), &*fields.text("type")) {
            ("system" | "developer", _) => Role::System,
            ("", "item_reference" | "") if fields.get("id").is_some() => Role::Reference,
            ("", "compaction_trigger") => Role::CompactionTrigger,
            ("assistant", _) => Role::Reply,
            ("", _) if message.is_assistant() => Role::Reply,
            _ if message.content().parts.iter().any(is_result) => Role::Results,
            _ => Role::Other,
        };
        Facts {
            digest: self.fingerprinter.of(json),
            fingerprint: message.fingerprint(),
            role,
            has_cache_mark: message.cache_marks() > 0,
        }
    }

    fn hash(&self, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self.seed)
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
