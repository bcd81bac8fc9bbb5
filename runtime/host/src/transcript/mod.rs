//! Reads a conversation from a file, in whichever format its content shows.
//!
//! Messages come out as the file's own bytes. Nothing is skipped in silence: damage is an error
//! that names its line, except for a last line that a crash cut short, which is a warning.

mod branch;
mod chat;
mod database;
mod entries;
mod outline;
mod reader;
mod source;
mod spool;

use std::borrow::Cow;
use std::io::{self, Cursor};

use crate::message::{Format, Message, MessageError};
pub use database::{DatabaseError, OpenClawStore};
pub use outline::Outline;
pub use spool::Spool;

/// A conversation as a file holds it. Of a tree of entries, only the active branch.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript<M = Message> {
    /// The format of every message in it.
    pub format: Format,
    /// What happened, in order.
    pub items: Vec<Item<M>>,
    /// What was odd about the file, each naming its line.
    pub warnings: Vec<String>,
    /// Whether the first item is an Anthropic request's `system`, made into a system message.
    pub system_apart: bool,
}

/// One event in a conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Item<M = Message> {
    /// A message.
    Message {
        /// Its JSON.
        message: M,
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
    /// The system cannot read it.
    #[error(transparent)]
    Io(io::Error),
    /// A long transcript that is no file has to be copied to one.
    #[error("cannot copy it to the temporary folder {:?}: {}", std::env::temp_dir(), .0)]
    Copy(io::Error),
    /// It is no longer what it was when the file was checked.
    #[error("the file was rewritten while it was being read; try again")]
    Changed,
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
    /// Reads a whole file. [`Outline`] does so without holding it in memory.
    pub fn read<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self, ReadError> {
        Outline::read(Cursor::new(bytes.into().into_owned()))?.load()
    }

    /// Every message in order, whatever was compacted or reset.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().filter_map(|item| match item {
            Item::Message { message, .. } => Some(message),
            _ => None,
        })
    }
}

impl<M> Item<M> {
    fn try_map<N, E>(self, change: impl FnOnce(M) -> Result<N, E>) -> Result<Item<N>, E> {
        Ok(match self {
            Self::Message { message, key } => Item::Message {
                message: change(message)?,
                key,
            },
            Self::Compaction { summary, kept } => Item::Compaction { summary, kept },
            Self::Reset { kept } => Item::Reset { kept },
        })
    }
}
