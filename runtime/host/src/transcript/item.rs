//! What a file holds: messages, and the compactions and resets between them.

use crate::message::{Format, Message};

/// A conversation as a file holds it. Of a tree of entries, only the active branch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcript<M = Message> {
    /// The format of every message in it.
    pub format: Format,
    /// What happened, in order.
    pub items: Vec<Item<M>>,
    /// What was odd about the file, each naming its line.
    pub warnings: Vec<String>,
    /// Whether the first item is a request's `system` or `instructions`, made into a message.
    pub system_apart: bool,
    /// The model that a request names, or the last one that a log names.
    pub model: Option<String>,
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

impl Transcript {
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

impl<M> Transcript<M> {
    /// A conversation of these items, with no warnings.
    pub fn new(format: Format, items: Vec<Item<M>>) -> Self {
        Self {
            format,
            items,
            warnings: Vec::new(),
            system_apart: false,
            model: None,
        }
    }

    pub(super) fn try_map<N, E>(
        self,
        mut change: impl FnMut(M) -> Result<N, E>,
    ) -> Result<Transcript<N>, E> {
        let items = self.items.into_iter().map(|item| item.try_map(&mut change));
        Ok(Transcript {
            items: items.collect::<Result<_, _>>()?,
            format: self.format,
            warnings: self.warnings,
            system_apart: self.system_apart,
            model: self.model,
        })
    }
}
