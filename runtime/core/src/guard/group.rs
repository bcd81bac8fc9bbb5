//! Rows that are sent together or not at all, such as a reply and its results.

use smallvec::{SmallVec, smallvec};

use super::layout::{Author, Entry};
use super::row::Row;
use super::wrapper::NOTICE;
use crate::header::Header;
use crate::message::{Kind, PartKind, PartShape};

/// Most groups are one message, or a call and its result, and so need no allocation.
pub(super) type Rows = SmallVec<[Row; 2]>;

#[derive(Clone)]
pub(super) struct Group {
    /// For a reply: its pieces, then its results, then the notice of its folded calls.
    pub rows: Rows,
    pub kind: GroupKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GroupKind {
    /// The system prompt, or the newest system message after it. It is always sent.
    System,
    /// An older system message from the middle of the conversation.
    Reminder,
    /// The message being answered. It is always sent.
    Request,
    Note(Author),
    /// Any other messages.
    History,
}

impl Group {
    pub fn of(kind: GroupKind, row: Row) -> Self {
        let rows = smallvec![row];
        Self { rows, kind }
    }

    /// The host's word that it has left messages out.
    pub fn notice() -> Self {
        Self::of(GroupKind::Note(Author::Host), Row::notice(NOTICE))
    }

    pub fn tokens(&self) -> u64 {
        self.rows.iter().map(Row::tokens).sum()
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.kind, GroupKind::System | GroupKind::Request)
    }

    /// The first message of the log in it.
    pub fn header(&self) -> Option<&Header> {
        self.rows.iter().find_map(|row| row.header.as_deref())
    }

    pub fn parts(&self) -> impl Iterator<Item = &PartShape> {
        self.rows.iter().flat_map(Row::parts).map(|(_, part)| part)
    }

    pub fn has(&self, kind: PartKind) -> bool {
        self.parts().any(|part| part.kind == kind)
    }

    /// Leaves some parts out.
    pub fn remove(&mut self, unwanted: impl Fn(&Header, u16, &PartShape) -> bool) {
        self.rows.iter_mut().for_each(|row| row.remove(&unwanted));
    }

    /// Leaves out thinking that nothing follows any more, since providers refuse that.
    pub fn remove_trailing_thinking(&mut self) {
        let parts = self
            .rows
            .iter()
            .filter_map(|row| Some((row.header.as_deref()?, row)));
        let reply = parts.filter(|(header, _)| header.links.is_empty());
        let said = reply.flat_map(|(header, row)| {
            let said = row.parts().filter(|(_, part)| !is_thinking(part));
            said.map(|(place, _)| (header.seq, place))
        });
        let last = said.last();
        self.remove(|header, place, part| is_thinking(part) && Some((header.seq, place)) > last);
    }
}

pub(super) fn is_thinking(part: &PartShape) -> bool {
    matches!(part.kind, PartKind::Thinking | PartKind::SignedThinking)
}

pub(super) fn total<'a>(groups: impl IntoIterator<Item = &'a Group>) -> u64 {
    groups.into_iter().map(Group::tokens).sum()
}

/// Follows a layout along the log, to tell where the two part ways.
#[derive(Default)]
pub(super) struct Position {
    /// How many of the log's groups lie behind.
    pub groups: u32,
}

impl Position {
    /// Moves past a row. True if it is not in the log or not sent, or if groups were skipped.
    pub fn departs_at(&mut self, row: &Row) -> bool {
        let Some(header) = &row.header else {
            return !matches!(row.entry, Entry::MissingResult { .. });
        };
        // A result may have been moved up from later on, so it says nothing of where we are.
        if header.shape.kind == Kind::Results {
            return false;
        }
        let skipped = header.before.groups > self.groups;
        self.groups = header.through().groups;
        skipped || row.is_empty()
    }
}
