//! The host's own account of a context, which can say what a plan cannot.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::message::{Counted, Edit};

/// A checked context, as references into the log.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// What the model is sent, in order.
    pub entries: Vec<Entry>,
    /// The engine's addition to the system prompt.
    pub addition: Option<Counted>,
    /// The cost of both. Never less than a recount of the rendered messages.
    pub tokens: u32,
    /// About how many bytes the entries take in a request.
    pub bytes: u64,
    /// How many images and other attachments they hold.
    pub images: u64,
}

/// One message of a context.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Entry {
    /// A message of the log.
    Message {
        /// Which.
        seq: u32,
        /// How it is changed. The default leaves it untouched.
        edit: Edit,
        /// Its cost.
        tokens: u32,
    },
    /// An error result for a call that has none.
    MissingResult {
        /// The call's message.
        seq: u32,
        /// The call's place in it.
        part: u16,
        /// Its cost.
        tokens: u32,
    },
    /// Text that is not in the log.
    Note {
        /// The text, wrapped and labelled.
        text: Arc<str>,
        /// The messages that it summarises.
        covers: Option<Range<u32>>,
        /// Who wrote it.
        author: Author,
        /// Its cost.
        tokens: u32,
    },
    /// The host's notice of calls that are too long to show. It stands for their results too.
    Folded {
        /// The calls, oldest first.
        calls: Vec<FoldedCall>,
        /// Its cost.
        tokens: u32,
    },
    /// A system message, as a notice from the host, where the provider takes no system message.
    Instruction {
        /// The system message.
        seq: u32,
        /// Its cost.
        tokens: u32,
    },
    /// A few fixed words that keep the user and the assistant taking turns.
    Filler {
        /// Whether they are the assistant's.
        is_reply: bool,
        /// Its cost.
        tokens: u32,
    },
}

/// A call that is shown as a line of the host's text, and not as a call.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub struct FoldedCall {
    /// The call's message.
    pub seq: u32,
    /// The call's place in it.
    pub part: u16,
    /// Whether it worked.
    pub outcome: CallOutcome,
    /// The message with its result, if there is one.
    pub result: Option<u32>,
}

/// What a call's result says of it.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum CallOutcome {
    /// The result is no error.
    Succeeded,
    /// The result is an error.
    Failed,
    /// No final result came with it.
    Unknown,
}

/// Who wrote a note.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// The engine.
    Engine,
    /// The host, to say that it left messages out.
    Host,
}

impl Entry {
    /// Its cost.
    pub fn tokens(&self) -> u32 {
        let (Self::Message { tokens, .. }
        | Self::MissingResult { tokens, .. }
        | Self::Note { tokens, .. }
        | Self::Folded { tokens, .. }
        | Self::Instruction { tokens, .. }
        | Self::Filler { tokens, .. }) = *self;
        tokens
    }
}

impl Layout {
    pub(super) fn new(
        entries: Vec<Entry>,
        addition: Option<Counted>,
        (images, bytes): (u64, u64),
    ) -> Self {
        let costs = entries.iter().map(Entry::tokens);
        let added = addition.as_ref().map_or(0, |text| text.tokens);
        Self {
            tokens: costs.fold(added, u32::saturating_add),
            entries,
            addition,
            bytes,
            images,
        }
    }
}

pub(super) fn saturate(tokens: u64) -> u32 {
    tokens.try_into().unwrap_or(u32::MAX)
}
