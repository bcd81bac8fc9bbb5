//! Puts a conversation in the shape that every provider accepts: it opens with the user, has no
//! blank text, and uses no call id twice.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::chat::{Chat, Original};
use super::protocol::{Call, Protocol, Turn};
use crate::message::{Content, Kind, Part};

const IMAGE: &str = "[an image, not shown]";
/// These are OpenAI's limits, which are the tightest.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

/// The system prompt and the turns. `is_own` says whether an original is this model's.
pub(super) fn turns(
    chat: &Chat,
    protocol: &dyn Protocol,
    is_own: impl Fn(&Original) -> bool,
) -> (String, Vec<Turn>) {
    let mut system: Vec<String> = chat.system.iter().cloned().collect();
    let (mut turns, mut ids, mut end) = (Vec::new(), CallIds::default(), 0);
    // One reply may be several messages.
    let is_reply = |message: &Content| message.kind == Kind::Assistant;
    for run in (chat.messages).chunk_by(|left, right| is_reply(left) && is_reply(right)) {
        end += run.len();
        let original = chat.originals.get(&(end - 1)).filter(|it| is_own(it));
        let (mut texts, mut calls) = (Vec::new(), Vec::new());
        for part in run.iter().flat_map(|message| &message.parts) {
            match part {
                Part::Text(text) | Part::Output(text) => texts.push(text.as_str()),
                Part::Image => texts.push(IMAGE),
                Part::Call {
                    id,
                    name,
                    arguments,
                } => {
                    calls.push(ids.call(id, name, arguments, original.is_some()));
                }
                Part::Result {
                    id, text, is_error, ..
                } => turns.push(ids.result(id, text, *is_error)),
                // Reasoning goes back only in an original, since no other model could use it.
                _ => {}
            }
        }
        let text = texts.join("\n\n");
        match (run[0].kind, turns.last_mut()) {
            _ if text.is_empty() && calls.is_empty() => {}
            (Kind::Pinned, _) => system.push(text),
            (Kind::Assistant, _) => {
                let items = original.and_then(|it| as_it_came(it, protocol, &text, &calls));
                let items = items.unwrap_or_else(|| protocol.write(&text, &calls));
                turns.push(Turn::Assistant(items));
            }
            // Many chat templates refuse two user turns in a row.
            (_, Some(Turn::User(earlier))) => earlier.extend(["\n\n", &text]),
            _ => turns.push(Turn::User(text)),
        }
    }
    if !matches!(turns.first(), Some(Turn::User(_))) {
        turns.insert(0, Turn::User("[The conversation continues.]".into()));
    }
    (system.join("\n\n"), turns)
}

/// The items of an original, unless the context shows other text or other calls than it has.
fn as_it_came(
    original: &Original,
    protocol: &dyn Protocol,
    text: &str,
    calls: &[Call],
) -> Option<Vec<Value>> {
    let parsed = protocol.parse(&original.items);
    let is_visible = |c: &char| !c.is_whitespace();
    let same_text = (parsed.text.chars().filter(is_visible)).eq(text.chars().filter(is_visible));
    (same_text && parsed.calls.len() == calls.len()).then(|| {
        let mut items = original.items.clone();
        protocol.set_calls(&mut items, calls);
        if original.without_reasoning {
            protocol.remove_reasoning(&mut items);
        }
        items
    })
}

/// A model may have called a tool by a name that no provider would take back.
fn legal_name(name: &str) -> String {
    let legal = name.chars().map(|c| if is_legal(c) { c } else { '_' });
    format!("{:_<1}", legal.take(LONGEST_NAME).collect::<String>())
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Nine letters and digits, which every provider takes as an id.
pub(super) fn short_id(hash: u64) -> String {
    format!("{:09x}", hash >> 28)
}

/// Gives each call a legal id of its own. An id depends only on what came before it, so a longer
/// conversation keeps its prefix, and with it the provider's cache.
#[derive(Default)]
struct CallIds<'a> {
    taken: HashSet<String>,
    /// For each id in the log, the ids and names as sent of the calls that wait for a result.
    waiting: HashMap<&'a str, VecDeque<(String, String)>>,
}

impl<'a> CallIds<'a> {
    /// An id that the provider made itself is legal to it, whatever it looks like.
    fn call(&mut self, id: &'a str, name: &str, arguments: &str, is_own: bool) -> Call {
        let usable = is_own || ((1..=LONGEST_ID).contains(&id.len()) && id.chars().all(is_legal));
        let mut sent = if usable { id.into() } else { self.derive(id) };
        while !self.taken.insert(sent.clone()) {
            sent = self.derive(&sent);
        }
        let name = legal_name(name);
        let waiting = self.waiting.entry(id).or_default();
        waiting.push_back((sent.clone(), name.clone()));
        Call {
            id: sent,
            name,
            arguments: serde_json::from_str(arguments).unwrap_or_default(),
        }
    }

    fn result(&mut self, id: &str, text: &str, is_error: bool) -> Turn {
        let waiting = self.waiting.get_mut(id).and_then(VecDeque::pop_front);
        let (id, name) = waiting.unwrap_or_else(|| (id.into(), String::new()));
        let text = if text.trim().is_empty() {
            "[no text]"
        } else {
            text
        };
        Turn::Result {
            id,
            name,
            text: text.into(),
            is_error,
        }
    }

    fn derive(&self, from: &str) -> String {
        short_id(xxh3_64_with_seed(from.as_bytes(), self.taken.len() as u64))
    }
}
