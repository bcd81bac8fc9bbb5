//! Reads a conversation from a file, in whichever format its content shows.
//!
//! Messages come out as the file's own bytes. Nothing is skipped in silence: damage is an error
//! that names its line, except for a last line that a crash cut short, which is a warning.

mod branch;
mod chat;
mod database;
mod entries;
mod source;

use std::borrow::Cow;

use crate::message::json::{self, Object};
use crate::message::{Format, Message, MessageError};
pub use database::{DatabaseError, OpenClawStore};
use source::Source;

/// A conversation as a file holds it. Of a tree of entries, only the active branch.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    /// The format of every message in it.
    pub format: Format,
    /// What happened, in order.
    pub items: Vec<Item>,
    /// What was odd about the file, each naming its line.
    pub warnings: Vec<String>,
    /// Whether the first item is an Anthropic request's `system`, made into a system message.
    pub system_apart: bool,
}

/// One event in a conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A message.
    Message {
        /// Its JSON.
        message: Message,
        /// The id of its entry, if it has one of its own.
        key: Option<String>,
    },
    /// A summary that stands for the history before it.
    Compaction {
        /// The summary.
        summary: String,
        /// How many of the messages just before it stay.
        kept: u32,
    },
    /// A fresh start.
    Reset {
        /// How many of the messages just before it stay.
        kept: u32,
    },
}

/// Why a file could not be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ReadError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// The bytes are not UTF-8.
    #[error("this is not UTF-8 text; save the file as UTF-8")]
    NotUtf8,
    /// There is nothing but white space.
    #[error("the file is empty")]
    Empty,
    /// The text is not JSON.
    #[error("invalid JSON: {0}")]
    Syntax(String),
    /// A message is malformed or past a limit.
    #[error(transparent)]
    Message(#[from] MessageError),
    /// An entry lacks something that its type requires.
    #[error("this entry needs {0}")]
    Incomplete(&'static str),
    /// The file holds more than one conversation.
    #[error("a second conversation starts here; give each its own file")]
    SecondConversation,
    /// It is JSON, of some other kind.
    #[error(
        "not a conversation: expected OpenClaw or pi session entries, or OpenAI or Anthropic messages"
    )]
    Unknown,
}

impl Transcript {
    /// Reads a whole file. Given a `Vec`, the messages share it and nothing is copied.
    pub fn read<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self, ReadError> {
        let source = Source::new(bytes.into().into_owned())?;
        let (values, torn) = source.values()?;
        let mut transcript = choose_reader(&source, &values)?;
        let unsent = unknown_role(&source, &transcript);
        transcript.warnings.extend(unsent.into_iter().chain(torn));
        Ok(transcript)
    }

    /// Every message in order, whatever was compacted or reset.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().filter_map(|item| match item {
            Item::Message { message, .. } => Some(message),
            _ => None,
        })
    }
}

/// A warning at the first message that no model could be sent.
fn unknown_role(source: &Source, transcript: &Transcript) -> Option<String> {
    // A message that we made ourselves has a known role, so this one is a slice of the file.
    transcript.messages().find_map(|message| {
        let role = message.unknown_role()?;
        let role = &role[..role.floor_char_boundary(40)];
        let text =
            format!("messages with an unknown role, such as {role:?}, are kept but never sent");
        Some(source.note(message.json(), &text))
    })
}

fn choose_reader(source: &Source, values: &[&str]) -> Result<Transcript, ReadError> {
    let [first, rest @ ..] = values else {
        let (line, problem) = (1, Problem::Empty);
        return Err(ReadError { line, problem });
    };
    let body = Object::lenient(first);
    let list = match body.get("messages") {
        Some(messages) if body.get("role").is_none() => json::array(messages),
        _ => json::array(first),
    };
    let (records, system) = match (&list, rest) {
        (Some(_), [next, ..]) => return Err(source.error(next, Problem::SecondConversation)),
        (Some(list), []) => (&list[..], body.get("system")),
        (None, _) => (values, None),
    };
    match records.first().map(|record| Object::lenient(record)) {
        Some(record) if record.get("role").is_none() && record.get("type").is_some() => {
            entries::read(source, records)
        }
        Some(record) if record.get("role").is_none() && list.is_none() => {
            Err(source.error(first, Problem::Unknown))
        }
        _ => chat::read(source, records, system),
    }
}
