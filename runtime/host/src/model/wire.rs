//! What both protocols share: a conversation in the shape that every provider accepts, and a reply
//! that is put together from pieces.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Chat, Reply, ToolCall};
use crate::message::{Kind, Part};

const IMAGE: &str = "[an image, not shown]";
/// OpenAI's limits, the tightest.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

/// It opens with the user, has no blank text, and uses no call id twice.
pub(super) struct Conversation {
    pub system: String,
    pub turns: Vec<Turn>,
}

pub(super) enum Turn {
    User(String),
    Assistant(String, Vec<Call>),
    Result {
        id: String,
        text: String,
        is_error: bool,
    },
}

pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Map<String, Value>,
}

impl Conversation {
    pub fn of(chat: &Chat) -> Self {
        let mut system: Vec<String> = chat.system.iter().cloned().collect();
        let mut turns = Vec::new();
        let mut ids = WireIds::default();
        for message in &chat.messages {
            let (mut texts, mut calls) = (Vec::new(), Vec::new());
            for part in &message.parts {
                match part {
                    Part::Text(text) | Part::Output(text) => texts.push(text.as_str()),
                    Part::Image => texts.push(IMAGE),
                    Part::Call {
                        id,
                        name,
                        arguments,
                    } => calls.push(Call {
                        id: ids.call(id),
                        name: legal_name(name),
                        arguments: serde_json::from_str(arguments).unwrap_or_default(),
                    }),
                    Part::Result {
                        id, text, is_error, ..
                    } => turns.push(Turn::Result {
                        id: ids.result(id),
                        text: match text.trim() {
                            "" => "[no text]".into(),
                            _ => text.clone(),
                        },
                        is_error: *is_error,
                    }),
                    // Reasoning may always be left out, as long as all of it is.
                    _ => {}
                }
            }
            let text = texts.join("\n\n");
            match (message.kind, turns.last_mut()) {
                _ if text.is_empty() && calls.is_empty() => {}
                (Kind::Pinned, _) => system.push(text),
                (Kind::Assistant, _) => turns.push(Turn::Assistant(text, calls)),
                // Many chat templates refuse two user turns in a row.
                (_, Some(Turn::User(earlier))) => earlier.extend(["\n\n", &text]),
                _ => turns.push(Turn::User(text)),
            }
        }
        if !matches!(turns.first(), Some(Turn::User(_))) {
            turns.insert(0, Turn::User("[The conversation continues.]".into()));
        }
        let system = system.join("\n\n");
        Self { system, turns }
    }
}

/// A model may have called a tool by a name that no provider would take back.
fn legal_name(name: &str) -> String {
    let legal = name.chars().map(|c| if is_legal(c) { c } else { '_' });
    format!("{:_<1}", legal.take(LONGEST_NAME).collect::<String>())
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Gives each call a legal id of its own. An id depends only on what came before it, so a longer
/// conversation keeps its prefix, and with it the provider's cache.
#[derive(Default)]
struct WireIds<'a> {
    taken: HashSet<String>,
    /// For each id in the log, the wire ids of the calls that wait for a result.
    waiting: HashMap<&'a str, VecDeque<String>>,
}

impl<'a> WireIds<'a> {
    fn call(&mut self, id: &'a str) -> String {
        let usable = (1..=LONGEST_ID).contains(&id.len()) && id.chars().all(is_legal);
        let mut wire = if usable { id.into() } else { self.coin(id) };
        while !self.taken.insert(wire.clone()) {
            wire = self.coin(&wire);
        }
        self.waiting.entry(id).or_default().push_back(wire.clone());
        wire
    }

    fn result(&mut self, id: &str) -> String {
        let waiting = self.waiting.get_mut(id).and_then(VecDeque::pop_front);
        waiting.unwrap_or_else(|| id.into())
    }

    /// Nine letters and digits, which every provider takes.
    fn coin(&self, from: &str) -> String {
        let hash = xxh3_64_with_seed(from.as_bytes(), self.taken.len() as u64);
        format!("{:09x}", hash >> 28)
    }
}

/// A reply as it arrives.
#[derive(Default)]
pub(super) struct Draft {
    pub reply: Reply,
    /// By the provider's index.
    pub calls: BTreeMap<u64, ToolCall>,
    /// Whether the provider has said why the reply ends. Without that, the stream was cut.
    pub finished: bool,
    /// Whether it ended because the window was full.
    pub window_full: bool,
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = (u64, &Value)> {
    (0..).zip(value.as_array().into_iter().flatten())
}

pub(super) fn count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok().filter(|&count| count > 0)
}
