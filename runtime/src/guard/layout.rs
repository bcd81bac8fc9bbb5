//! The host's own account of a context, which can say what a plan cannot.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::wrapper::{NOTICE, NOTICE_TOKENS};
use crate::log::Header;
use crate::message::{Counted, Edit, MESSAGE_OVERHEAD, PartKind};

/// A checked context, as references into the log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// What the model is sent, in order.
    pub entries: Vec<Entry>,
    /// The engine's addition to the system prompt.
    pub addition: Option<Counted>,
    /// The cost of both. Never less than a recount of the rendered messages.
    pub tokens: u32,
}

/// One message of a context.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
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
        | Self::Note { tokens, .. }) = *self;
        tokens
    }
}

impl Layout {
    pub(super) fn new(rows: Vec<Row>, addition: Option<Counted>) -> Self {
        let tokens = total(&rows) + addition.as_ref().map_or(0, |text| u64::from(text.tokens));
        Self {
            entries: rows.into_iter().map(|row| row.entry).collect(),
            addition,
            tokens: saturate(tokens),
        }
    }
}

/// An entry while the guard is at work on it.
#[derive(Clone)]
pub(super) struct Row {
    pub entry: Entry,
    /// Present for a message of the log.
    pub header: Option<Arc<Header>>,
    pub place: Place,
}

/// How a row may be left out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Never.
    Pinned,
    /// Never: it is the message being answered.
    Request,
    /// With the rows that follow it.
    Leads,
    /// With the row that leads it.
    Follows,
}

impl Row {
    pub fn message(header: Arc<Header>, edit: Edit, place: Place) -> Self {
        let mut row = Self {
            entry: Entry::Message {
                seq: header.seq,
                edit,
                tokens: 0,
            },
            header: Some(header),
            place,
        };
        row.edit(|_| ());
        row
    }

    pub fn note(text: &Counted, covers: Option<Range<u32>>, author: Author) -> Self {
        Self {
            entry: Entry::Note {
                text: text.text.clone(),
                covers,
                author,
                tokens: text.tokens + MESSAGE_OVERHEAD,
            },
            header: None,
            place: Place::Leads,
        }
    }

    pub fn notice() -> Self {
        let text = Counted {
            text: NOTICE.into(),
            tokens: NOTICE_TOKENS,
        };
        Self::note(&text, None, Author::Host)
    }

    pub fn tokens(&self) -> u64 {
        self.entry.tokens().into()
    }

    pub fn is_note(&self) -> bool {
        matches!(self.entry, Entry::Note { .. })
    }

    /// Changes a message's edit and recounts it. A clip that cuts nothing is no edit.
    pub fn edit(&mut self, change: impl FnOnce(&mut Edit)) {
        if let (Entry::Message { edit, tokens, .. }, Some(header)) = (&mut self.entry, &self.header)
        {
            change(edit);
            edit.clip = edit
                .clip
                .filter(|&clip| edit.clips_text || header.shape.is_cut_by(clip));
            *tokens = header.shape.tokens(edit);
        }
    }

    /// What it would cost clipped to `clip`, or as it is if that is less.
    pub fn tokens_at(&self, clip: u32) -> u64 {
        match (&self.entry, &self.header, self.place) {
            (Entry::Message { edit, tokens, .. }, Some(header), Place::Leads | Place::Follows) => {
                let clipped = Edit {
                    clip: Some(clip),
                    ..edit.clone()
                };
                header.shape.tokens(&clipped).min(*tokens).into()
            }
            _ => self.tokens(),
        }
    }

    /// The places and kinds of the parts that it sends.
    fn parts(&self) -> impl Iterator<Item = (u16, PartKind)> {
        let all = self.header.iter().flat_map(|header| &header.shape.parts);
        let parts = (0..=u16::MAX).zip(all.map(|part| part.kind));
        parts.filter(|(place, _)| match &self.entry {
            Entry::Message { edit, .. } => {
                edit.parts.as_ref().is_none_or(|sent| sent.contains(place))
            }
            _ => false,
        })
    }

    pub fn has(&self, wanted: fn(PartKind) -> bool) -> bool {
        self.parts().any(|(_, kind)| wanted(kind))
    }

    /// Leaves out the parts of some kinds. False if that leaves nothing to send.
    pub fn remove(&mut self, unwanted: fn(PartKind) -> bool) -> bool {
        if !self.has(unwanted) {
            return true;
        }
        let rest = self.parts().filter(|&(_, kind)| !unwanted(kind));
        let rest: Vec<_> = rest.map(|(place, _)| place).collect();
        let mut anything_left = !rest.is_empty();
        self.edit(|edit| {
            anything_left |= edit.replace.is_some();
            edit.parts = Some(rest);
        });
        anything_left
    }

    pub fn without(&self, unwanted: fn(PartKind) -> bool) -> Option<Self> {
        let mut rest = self.clone();
        rest.remove(unwanted).then_some(rest)
    }

    pub fn clip(&mut self, clip: u32) {
        if self.tokens_at(clip) < self.tokens() {
            self.edit(|edit| edit.clip = Some(clip));
        }
    }
}

pub(super) fn total<'a>(rows: impl IntoIterator<Item = &'a Row>) -> u64 {
    rows.into_iter().map(Row::tokens).sum()
}

pub(super) fn saturate(tokens: u64) -> u32 {
    tokens.try_into().unwrap_or(u32::MAX)
}
