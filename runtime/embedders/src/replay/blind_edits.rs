//! Measures whether an engine keeps in view the text that the agent is about to change.
//!
//! An edit quotes the lines that it replaces. It is blind if a tenth or more of those that occurred
//! earlier in the log are not in its request, since the model would have had to guess them.

use std::collections::HashMap;

use creel::message::{Content, Kind, Message, Part};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::earlier::{Earlier, any_holds};

/// A shorter line, such as `}`, is found anywhere.
const SHORTEST_LINE: usize = 20;

/// The running score of one replay.
#[derive(Default)]
pub struct BlindEdits {
    earlier: Earlier,
    /// The text of the last request that was read, by a hash of each message. The next one
    /// mostly repeats it.
    shown: HashMap<u64, String>,
    /// How many edits have quoted an earlier line.
    pub edits: u32,
    /// How many of those were blind.
    pub blind: u32,
}

impl BlindEdits {
    /// Scores a request by the reply that it got. Call it before the reply is [seen](Self::see).
    pub fn score<E>(
        &mut self,
        request: impl FnOnce() -> Result<Vec<Message>, E>,
        reply: &Content,
    ) -> Result<(), E> {
        let mut unread = Some(request);
        for part in &reply.parts {
            let Part::Call { arguments, .. } = part else {
                continue;
            };
            let strings = strings(arguments);
            let quoted = strings.iter().flat_map(|(key, text)| quoted(key, text));
            let (mut found, mut missing) = (0, 0);
            for line in quoted.filter(|line| line.chars().count() >= SHORTEST_LINE) {
                if !self.earlier.contains(line) {
                    continue;
                }
                if let Some(request) = unread.take() {
                    self.read(&request()?);
                }
                match any_holds(self.shown.values(), line) {
                    true => found += 1,
                    false => missing += 1,
                }
            }
            self.edits += u32::from(found + missing > 0);
            self.blind += u32::from(missing > 0 && missing * 10 >= found + missing);
        }
        Ok(())
    }

    fn read(&mut self, request: &[Message]) {
        let mut last = std::mem::take(&mut self.shown);
        for message in request {
            let hash = xxh3_64(message.json().as_bytes());
            let text = || {
                last.remove(&hash)
                    .unwrap_or_else(|| plain_text(&message.content()))
            };
            self.shown.entry(hash).or_insert_with(text);
        }
    }

    /// Takes in a message of the log.
    pub fn see(&mut self, message: &Content) {
        if !matches!(message.kind, Kind::Failed | Kind::Hidden) {
            self.earlier.push(plain_text(message));
        }
    }

    /// Starts a new conversation, in which nothing has occurred yet. The score stands.
    pub fn forget(&mut self) {
        self.earlier = Earlier::default();
    }
}

/// The lines that one argument quotes: all of an `oldText` or the like, or those that a patch keeps
/// or removes.
fn quoted<'a>(key: &str, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_old = key.starts_with("old") || key == "search";
    let starts_hunk = |line: &str| line.starts_with("@@") || line.starts_with("*** Update File:");
    let is_patch = text.lines().any(starts_hunk);
    let lines = text.lines().filter_map(move |line| match is_old {
        true => Some(line),
        false if is_patch && !line.starts_with("--- ") => line.strip_prefix([' ', '-']),
        false => None,
    });
    lines.map(str::trim)
}

/// What a model reads in a message, with the escapes in its calls' arguments undone.
fn plain_text(message: &Content) -> String {
    let mut texts = Vec::new();
    for part in &message.parts {
        match part {
            Part::Call { arguments, .. } => {
                texts.extend(strings(arguments).into_iter().map(|(_, text)| text));
            }
            _ => texts.push(part.text().into()),
        }
    }
    texts.join("\n")
}

/// Every string in a call's arguments, with its key. Arguments that are not JSON are one string.
fn strings(arguments: &str) -> Vec<(String, String)> {
    let value = serde_json::from_str(arguments).unwrap_or_else(|_| Value::from(arguments));
    let (mut strings, mut pending) = (Vec::new(), vec![(String::new(), value)]);
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::String(text) => strings.push((key, text)),
            Value::Array(items) => pending.extend(items.into_iter().map(|it| (key.clone(), it))),
            Value::Object(members) => pending.extend(members),
            _ => {}
        }
    }
    strings
}
