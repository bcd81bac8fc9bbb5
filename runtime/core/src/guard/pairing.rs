//! Sorts the selected messages into groups, so that every call is followed by exactly one result.

use std::sync::Arc;

use smallvec::SmallVec;

use super::draft::Draft;
use super::finding::{Fault, Finding, Rule};
use super::group::{Group, GroupKind, Rows};
use super::layout::Entry;
use super::requirements::Requirements;
use super::row::Row;
use super::selection::Selection;
use super::system;
use crate::header::{Header, Link, REACH};
use crate::log::ReadLog;
use crate::message::{Edit, Kind, MISSING_RESULT_TOKENS, PartKind};

pub(super) fn groups<L: ReadLog>(
    log: &L,
    draft: &Draft,
    rules: Requirements,
) -> Result<(Vec<Group>, Vec<Finding>), L::Error> {
    let mut findings = Vec::new();
    let (selection, notes) = Selection::new(log, draft, rules.answering, &mut findings)?;
    let mut system = system::groups(log, &selection, rules.budget)?;
    let mut pairing = Pairing {
        log,
        rules,
        groups: Vec::with_capacity(selection.messages.len() + notes.len() + system.len()),
        selection: &selection,
        replies: Vec::with_capacity(selection.messages.len()),
        findings,
    };
    let mut notes = notes.into_iter().enumerate().peekable();
    pairing.add_system(&mut system, Header::is_system_prompt);
    for (place, selected) in selection.messages.iter().enumerate() {
        while let Some((_, note)) = notes.next_if(|(n, _)| *n < selected.notes_before) {
            pairing.groups.push(note);
        }
        pairing.add_system(&mut system, |header| header.seq <= selected.header.seq);
        pairing.add(place)?;
    }
    pairing.add_system(&mut system, |_| true);
    pairing.groups.extend(notes.map(|(_, note)| note));
    Ok((pairing.groups, pairing.findings))
}

struct Pairing<'a, L> {
    log: &'a L,
    rules: Requirements,
    selection: &'a Selection,
    groups: Vec<Group>,
    /// The messages of each reply so far, ascending.
    replies: Vec<Reply>,
    findings: Vec<Finding>,
}

/// The first and the last message of a reply.
#[derive(Clone, Copy)]
struct Reply {
    first: u32,
    last: u32,
}

impl Reply {
    fn is_answered_by(self, link: Link) -> bool {
        matches!(link, Link::Answers { seq, .. } if (self.first..=self.last).contains(&seq))
    }
}

impl<L: ReadLog> Pairing<'_, L> {
    fn report(&mut self, rule: Rule, seq: u32, fault: Fault) {
        self.findings.push(Finding::new(rule, seq, fault));
    }

    fn add_system(&mut self, newest_first: &mut Vec<Group>, due: impl Fn(&Header) -> bool) {
        while let Some(group) = newest_first.pop_if(|group| group.header().is_some_and(&due)) {
            self.groups.push(group);
        }
    }

    fn add(&mut self, place: usize) -> Result<(), L::Error> {
        let selected = &self.selection.messages[place];
        let header = &selected.header;
        match header.shape.kind {
            Kind::Failed => self.report(Rule::FailedTurn, header.seq, Fault::Source),
            Kind::Results => self.add_strays(place),
            Kind::Assistant if self.sent_reply(header.seq).is_none() => self.add_reply(place)?,
            Kind::User | Kind::Context => {
                let kind = match self.selection.request == Some(header.seq) {
                    true => GroupKind::Request,
                    false => GroupKind::History,
                };
                let row = Row::message(header.clone(), selected.edit.clone());
                self.groups.push(Group::of(kind, row));
            }
            _ => {}
        }
        Ok(())
    }

    fn sent_reply(&self, seq: u32) -> Option<Reply> {
        let at = self.replies.partition_point(|reply| reply.last < seq);
        self.replies
            .get(at)
            .copied()
            .filter(|reply| reply.first <= seq)
    }

    /// A message that may not be selected, with its edit. One that is brought back is clipped as
    /// the message at `place` is.
    fn lookup(&self, seq: u32, place: usize) -> Result<(Arc<Header>, Edit), L::Error> {
        Ok(match self.selection.get(seq, place) {
            Some(selected) => (selected.header.clone(), selected.edit.clone()),
            None => {
                let clip = self.selection.messages[place].edit.clip;
                (
                    self.log.header(seq)?,
                    Edit {
                        clip,
                        ..Edit::default()
                    },
                )
            }
        })
    }

    /// Adds the whole of the reply that has a piece at `place`, and its results.
    fn add_reply(&mut self, place: usize) -> Result<(), L::Error> {
        let piece = &self.selection.messages[place].header;
        let (mut rows, mut fold_at) = (Rows::new(), None::<u32>);
        let mut reply = Reply {
            first: piece.group,
            last: piece.group,
        };
        let end = if piece.format.joins_replies() {
            self.log.length()
        } else {
            piece.seq + 1
        };
        for seq in reply.first..end {
            let (header, edit) = self.lookup(seq, place)?;
            if header.group != reply.first || header.shape.kind == Kind::Results {
                break;
            }
            if header.shape.kind == Kind::Assistant {
                fold_at = fold_at.max(edit.clip);
                reply.last = seq;
                rows.push(Row::message(header, edit));
            }
        }
        self.replies.push(reply);
        self.add_results(&mut rows, reply, place)?;
        let mut group = Group {
            rows,
            kind: GroupKind::History,
        };
        if let Some(limit) = fold_at {
            group.fold(limit, self.rules.profile.thinking);
        }
        self.groups.push(group);
        Ok(())
    }

    /// Follows a reply with the results of its calls, wherever in the log they are.
    fn add_results(&mut self, rows: &mut Rows, reply: Reply, place: usize) -> Result<(), L::Error> {
        let mut calls = SmallVec::<[_; 4]>::new();
        for row in &*rows {
            let parts = row.parts().filter(|(_, part)| part.kind == PartKind::Call);
            calls.extend(
                parts.filter_map(|(part, _)| Some(((row.header.as_ref()?.seq, part), false))),
            );
        }
        let (mut unanswered, mut group_end) = (calls.len(), reply.last);
        for seq in reply.last + 1..self.log.length() {
            if unanswered == 0 || seq > group_end + REACH {
                break;
            }
            let (header, edit) = self.lookup(seq, place)?;
            if header.group == reply.first {
                group_end = seq;
            }
            let before = unanswered;
            for &link in &header.links {
                if let Link::Answers { seq, part } = link
                    && let Ok(at) = calls.binary_search(&((seq, part), false))
                {
                    calls[at].1 = true;
                    unanswered -= 1;
                }
            }
            if unanswered < before {
                rows.push(self.result(header, edit, reply, place));
            }
        }
        for ((seq, part), _) in calls.into_iter().filter(|&(_, is_answered)| !is_answered) {
            self.report(Rule::UnansweredCall, seq, Fault::Source);
            let tokens = MISSING_RESULT_TOKENS;
            rows.push(Entry::MissingResult { seq, part, tokens }.into());
        }
        Ok(())
    }

    /// The parts of `header` that answer a reply, which has a piece at `place`.
    fn result(&mut self, header: Arc<Header>, edit: Edit, reply: Reply, place: usize) -> Row {
        let selected = self.selection.get(header.seq, place);
        let in_place = header.group == reply.first;
        let answers = |link| reply.is_answered_by(link);
        let parts = (!header.links.iter().all(|&link| answers(link))).then(|| {
            let with_rest = selected.is_some() && in_place;
            let is_update = |link| with_rest && matches!(link, Link::Updates { .. });
            let results = header.parts_where(|link| answers(link) || is_update(link));
            let text = header.parts_where(|link| with_rest && link == Link::None);
            results.chain(text).collect::<Vec<_>>()
        });
        let reordered = parts.as_ref().is_some_and(|parts| !parts.is_sorted());
        match selected {
            None => self.report(Rule::UnansweredCall, reply.first, blame(in_place)),
            Some(_) if reordered || !in_place => {
                self.report(Rule::MisplacedResult, header.seq, Fault::Source);
            }
            Some(result) if result.notes_before != self.selection.messages[place].notes_before => {
                self.report(Rule::MisplacedResult, header.seq, Fault::Engine);
            }
            Some(_) => {}
        }
        let parts = parts.filter(|parts| reordered || parts.len() < header.links.len());
        Row::message(header, Edit { parts, ..edit })
    }

    /// Deals with what is left of a message of results once the calls have taken theirs.
    fn add_strays(&mut self, place: usize) {
        let selected = &self.selection.messages[place];
        let header = &selected.header;
        let mut rest_is_placed = false;
        for link in &header.links {
            match *link {
                Link::Orphan => self.report(Rule::OrphanResult, header.seq, Fault::Source),
                Link::Duplicate => self.report(Rule::DuplicateResult, header.seq, Fault::Source),
                Link::Answers { seq, .. } => match self.sent_reply(seq) {
                    Some(reply) => rest_is_placed |= reply.first == header.group,
                    None => self.report(Rule::OrphanResult, header.seq, blame(seq >= header.group)),
                },
                _ => {}
            }
        }
        let rest: Vec<u16> = header.parts_where(Link::stays_in_place).collect();
        if !rest_is_placed && !rest.is_empty() {
            let parts = (rest.len() < header.links.len()).then_some(rest);
            let row = Row::message(
                header.clone(),
                Edit {
                    parts,
                    ..selected.edit.clone()
                },
            );
            self.groups.push(Group::of(GroupKind::History, row));
        }
    }
}

/// An engine that cuts between groups cannot help parting a call from a result that came late.
fn blame(result_was_in_place: bool) -> Fault {
    match result_was_in_place {
        true => Fault::Engine,
        false => Fault::Source,
    }
}
