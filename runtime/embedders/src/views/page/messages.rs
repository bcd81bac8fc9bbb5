//! The conversation's messages, described once for all engines.

use std::ops::Range;

use serde::{Serialize, Serializer};

use super::column::Column;
use crate::views::tile::{Group, Namer};
use creel::message::Edit;
use creel::{Error, Log};

/// Names get shorter as messages get more, so that together they stay near this many characters.
const ALL_NAMES_CHARS: usize = 2_000_000;
const NAME_CHARS: Range<usize> = 32..120;

/// Columns with a row for each message. After a reset, the new log's messages follow the old one's.
#[derive(Default, Serialize)]
pub(super) struct Messages {
    seq: Column,
    group: Vec<Group>,
    /// In minutes since 1970, or 0 if the message does not say.
    minute: Column,
    /// Empty if the message does not say.
    speaker: Vec<String>,
    #[serde(serialize_with = "shortened")]
    name: Vec<String>,
    /// What each costs whole.
    pub tokens: Vec<u32>,
    /// The running total of what can be kept or lost: all but system and failed messages.
    #[serde(skip)]
    through: Vec<u64>,
    #[serde(skip)]
    namer: Namer<{ NAME_CHARS.end }>,
}

impl Messages {
    /// Adds what is new in a log whose first message has this row.
    pub fn follow(&mut self, log: &Log, first_row: usize) -> Result<(), Error> {
        let new = (self.tokens.len() - first_row) as u32..log.len();
        for (header, message) in log.headers(new.clone())?.iter().zip(log.messages(new)) {
            self.seq.push(header.seq);
            self.group.push(Group::of(header.shape.kind));
            let content = message?.content();
            self.name.push(self.namer.name(header, &content));
            self.minute.push(content.time_ms.unwrap_or(0) / 60_000);
            self.speaker.push(content.speaker.unwrap_or_default());
            self.tokens.push(header.shape.tokens(&Edit::default()));
            let before = self.before(self.through.len());
            self.through.push(before + u64::from(header.tokens));
        }
        Ok(())
    }

    /// The tokens of the history in all earlier rows.
    pub fn before(&self, row: usize) -> u64 {
        row.checked_sub(1).map_or(0, |last| self.through[last])
    }
}

fn shortened<S: Serializer>(names: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    let most = (ALL_NAMES_CHARS / names.len().max(1)).clamp(NAME_CHARS.start, NAME_CHARS.end - 1);
    serializer.collect_seq(names.iter().map(|name| match name.chars().nth(most) {
        Some(_) => format!("{name:.most$}…"),
        None => name.clone(),
    }))
}
