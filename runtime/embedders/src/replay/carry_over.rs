//! Measures an engine's memory with no model.
//!
//! Of the paths, URLs and ids that a reply's tool calls use, and that occurred earlier in the log,
//! carry-over is the share that the request shows. Only what a model is sent counts as shown.

use std::collections::{BTreeMap, HashSet};

use creel::identifiers::{Kind as Sort, find, find_kinds};
use creel::message::{Content, Kind, Message, Part};

/// The running score of one replay.
#[derive(Default)]
pub struct CarryOver {
    earlier: HashSet<String>,
    all: Tally,
    paths: Tally,
}

#[derive(Default)]
struct Tally {
    used: u32,
    shown: u32,
}

impl CarryOver {
    /// Scores a request by the reply that it got. Call it before the reply is [seen](Self::see).
    pub fn score<E>(
        &mut self,
        request: impl FnOnce() -> Result<Vec<Message>, E>,
        addition: Option<&str>,
        reply: &Content,
    ) -> Result<(), E> {
        let arguments = reply.parts.iter().filter_map(|part| match part {
            Part::Call { arguments, .. } => Some(arguments),
            _ => None,
        });
        let used: BTreeMap<_, _> = (arguments.flat_map(|arguments| find_kinds(arguments)))
            .filter(|(_, identifier)| self.earlier.contains(*identifier))
            .map(|(sort, identifier)| (identifier, sort))
            .collect();
        if used.is_empty() {
            return Ok(());
        }

        let request = request()?;
        for (identifier, sort) in used {
            let is_shown = addition.is_some_and(|text| text.contains(identifier))
                || request
                    .iter()
                    .rev()
                    .any(|message| shows(message, identifier));
            self.all.count(is_shown);
            if sort == Sort::Path {
                self.paths.count(is_shown);
            }
        }
        Ok(())
    }

    /// Takes in a message of the log.
    pub fn see(&mut self, message: &Content) {
        if matches!(message.kind, Kind::Failed | Kind::Hidden) {
            return;
        }
        for identifier in message.parts.iter().flat_map(|part| find(part.text())) {
            if !self.earlier.contains(identifier) {
                self.earlier.insert(identifier.into());
            }
        }
    }

    /// Starts a new conversation, in which nothing has occurred yet. The score stands.
    pub fn forget(&mut self) {
        self.earlier.clear();
    }

    /// The share of all identifiers that was carried over. None if no call used an earlier one.
    pub fn share(&self) -> Option<f64> {
        self.all.share()
    }

    /// The same, for file paths alone.
    pub fn path_share(&self) -> Option<f64> {
        self.paths.share()
    }
}

impl Tally {
    fn count(&mut self, is_shown: bool) {
        self.used += 1;
        self.shown += u32::from(is_shown);
    }

    fn share(&self) -> Option<f64> {
        (self.used > 0).then(|| f64::from(self.shown) / f64::from(self.used))
    }
}

/// The JSON also has fields that no model sees, so it can only rule a message out, and then only
/// by a stretch of the identifier that JSON writers never escape.
fn shows(message: &Message, identifier: &str) -> bool {
    let plain = identifier.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let longest = plain
        .max_by_key(|stretch| stretch.len())
        .unwrap_or_default();
    let has_it = |part: &Part| part.text().contains(identifier);
    message.json().contains(longest) && message.content().parts.iter().any(has_it)
}
