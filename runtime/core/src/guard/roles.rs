//! Puts the roles in an order that the provider accepts.
//!
//! A note, a folded call or a gap can put two messages of one side together. A filler then goes
//! between them, so that neither has to be changed.

use super::group::{Group, Position};
use super::layout::Entry;
use super::profile::{Roles, SystemPlace};
use super::requirements::Requirements;
use super::row::Row;
use super::wrapper::{FOLDED_CALLS_TOKENS, REPLY_FILLER, USER_FILLER, instruction_tokens};
use crate::message::{Kind, PartKind};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    SystemPrompt,
    /// A system message after the conversation has begun.
    System,
    User,
    /// A reply without calls, which ends the assistant's turn.
    Reply,
    /// A reply with calls.
    Calls,
    /// A later piece of a reply.
    MoreOfReply,
    Results,
}

struct Arranger {
    rules: Requirements,
    entries: Vec<Entry>,
    /// The side of the last entry.
    previous: Side,
    /// Whether the user has spoken since the assistant last ended a turn.
    awaits_reply: bool,
    /// Whether the layout has departed from the log since either side last spoke.
    departed: bool,
}

/// The entries of the groups, with fillers where they are needed. The log has `in_log` groups.
pub(super) fn arrange(groups: Vec<Group>, rules: Requirements, in_log: u32) -> Vec<Entry> {
    let mut arranger = Arranger {
        rules,
        entries: Vec::with_capacity(groups.len() * 2),
        previous: Side::SystemPrompt,
        awaits_reply: false,
        departed: false,
    };
    let mut position = Position::default();
    let mut groups = groups.into_iter();
    while let Some(group) = groups.next() {
        let (has_calls, mut is_first) = (group.has(PartKind::Call), true);
        for row in group.rows {
            arranger.departed |= position.departs_at(&row);
            if row.is_empty() {
                continue;
            }
            match side(&row, std::mem::take(&mut is_first), has_calls) {
                Side::System if !arranger.takes_system(groups.as_slice()) => {
                    arranger.add_instruction(&row)
                }
                side => arranger.add(side, row.entry),
            }
        }
    }
    arranger.departed |= position.groups < in_log;
    arranger.finish()
}

fn side(row: &Row, is_first: bool, has_calls: bool) -> Side {
    match row.kind() {
        Some(Kind::Pinned) if row.header.as_ref().is_some_and(|it| it.is_system_prompt()) => {
            Side::SystemPrompt
        }
        Some(Kind::Pinned) => Side::System,
        Some(Kind::Assistant) if !is_first => Side::MoreOfReply,
        Some(Kind::Assistant) if has_calls => Side::Calls,
        Some(Kind::Assistant) => Side::Reply,
        Some(Kind::Results) if row.has(PartKind::Result) => Side::Results,
        _ if matches!(row.entry, Entry::MissingResult { .. }) => Side::Results,
        _ => Side::User,
    }
}

impl Arranger {
    fn add(&mut self, side: Side, entry: Entry) {
        if let (
            Some(Entry::Folded { calls, tokens }),
            Entry::Folded {
                calls: more,
                tokens: cost,
            },
        ) = (self.entries.last_mut(), &entry)
        {
            calls.extend(more);
            *tokens = tokens.saturating_add(cost - FOLDED_CALLS_TOKENS);
            return;
        }
        if self.departed || self.rules.profile.roles == Roles::Alternate {
            self.prepare_for(side);
        }
        let is_from_log = matches!(entry, Entry::Message { .. });
        self.push(side, entry);
        if matches!(side, Side::User | Side::Reply) {
            self.departed = !is_from_log;
        }
    }

    fn add_instruction(&mut self, row: &Row) {
        if let Some(header) = &row.header {
            let (seq, tokens) = (header.seq, instruction_tokens(&header.shape));
            self.departed = true;
            self.add(Side::User, Entry::Instruction { seq, tokens });
        }
    }

    /// Adds a filler if `side` may not come next.
    fn prepare_for(&mut self, side: Side) {
        let alternate = self.rules.profile.roles != Roles::Free;
        let has_cue = self.awaits_reply || (!alternate && self.previous == Side::Results);
        match side {
            Side::User if alternate && self.awaits_reply => self.fill(Side::Reply),
            Side::Reply | Side::Calls if !has_cue => self.fill(Side::User),
            _ => {}
        }
    }

    /// Whether a system message may come next, with these groups after it.
    fn takes_system(&self, rest: &[Group]) -> bool {
        let next = rest
            .iter()
            .flat_map(|group| &group.rows)
            .find(|row| !row.is_empty());
        let is_last = next.is_none() && self.rules.answering;
        let reply_follows = is_last || next.and_then(Row::kind) == Some(Kind::Assistant);
        match self.rules.profile.system {
            SystemPlace::Anywhere => true,
            SystemPlace::AfterUser => self.previous == Side::User && !is_last,
            SystemPlace::BeforeReply => {
                reply_follows && matches!(self.previous, Side::User | Side::Results)
            }
            SystemPlace::First => false,
        }
    }

    /// Makes way for what comes after the context: the model's reply, or the pending prompt.
    fn finish(mut self) -> Vec<Entry> {
        let must_alternate = self.rules.profile.roles == Roles::Alternate;
        if self.departed || (must_alternate && !self.rules.answering) {
            self.prepare_for(if self.rules.answering {
                Side::Reply
            } else {
                Side::User
            });
        }
        self.entries
    }

    fn fill(&mut self, side: Side) {
        let is_reply = side == Side::Reply;
        let tokens = if is_reply { REPLY_FILLER } else { USER_FILLER }.cost();
        self.push(side, Entry::Filler { is_reply, tokens });
    }

    fn push(&mut self, side: Side, entry: Entry) {
        self.entries.push(entry);
        match side {
            Side::MoreOfReply => return,
            Side::User => self.awaits_reply = true,
            Side::Reply => self.awaits_reply = false,
            _ => {}
        }
        self.previous = side;
    }
}
