//! Lays selected messages out so that every call is followed by exactly one result.

use std::sync::Arc;

use super::layout::{Entry, Place, Row};
use super::selection::Selection;
use super::{Draft, Fault, Finding, Rule};
use crate::log::{Header, Link, Log, REACH};
use crate::message::{Edit, Kind, MISSING_RESULT_TOKENS, PartKind};
use crate::store::Result;

pub(super) fn rows(
    log: &Log,
    draft: &Draft,
    answering: bool,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Row>> {
    let (selection, notes) = Selection::new(log, draft, answering, findings)?;
    let mut pinned = pinned_newest_first(log)?;
    let mut pairing = Pairing {
        log,
        rows: Vec::with_capacity(selection.messages.len() + notes.len() + pinned.len()),
        selection: &selection,
        answered: Vec::new(),
        findings,
    };

    let mut notes = notes.into_iter().enumerate().peekable();
    pairing.pin(&mut pinned, |header| header.before.groups == 0);
    for (place, selected) in selection.messages.iter().enumerate() {
        while let Some((_, note)) = notes.next_if(|(n, _)| *n < selected.notes_before) {
            pairing.rows.push(note);
        }
        pairing.pin(&mut pinned, |header| header.seq <= selected.header.seq);
        pairing.add(place)?;
    }
    pairing.pin(&mut pinned, |_| true);
    pairing.rows.extend(notes.map(|(_, note)| note));
    Ok(pairing.rows)
}

fn pinned_newest_first(log: &Log) -> Result<Vec<Arc<Header>>> {
    let (mut pinned, mut end) = (Vec::new(), log.len());
    while end > 0
        && let Some(seq) = log.header(end - 1)?.pinned
    {
        pinned.push(log.header(seq)?);
        end = seq;
    }
    Ok(pinned)
}

struct Pairing<'a> {
    log: &'a Log,
    selection: &'a Selection,
    rows: Vec<Row>,
    /// The calls of the reply at hand that have their result.
    answered: Vec<u16>,
    findings: &'a mut Vec<Finding>,
}

impl Pairing<'_> {
    fn report(&mut self, rule: Rule, seq: u32, fault: Fault) {
        self.findings.push(Finding::new(rule, seq, fault));
    }

    fn pin(&mut self, pinned: &mut Vec<Arc<Header>>, due: impl Fn(&Header) -> bool) {
        while let Some(header) = pinned.pop_if(|header| due(header)) {
            let row = Row::message(header, Edit::default(), Place::Pinned);
            self.rows.push(row);
        }
    }

    fn add(&mut self, place: usize) -> Result<()> {
        let selected = &self.selection.messages[place];
        let header = &selected.header;
        match header.shape.kind {
            Kind::Pinned | Kind::Hidden => {}
            Kind::Failed => self.report(Rule::FailedTurn, header.seq, Fault::Source),
            Kind::Results => self.add_strays(place),
            Kind::User | Kind::Context | Kind::Assistant => {
                let role = match self.selection.request == Some(header.seq) {
                    true => Place::Request,
                    false => Place::Leads,
                };
                let row = Row::message(header.clone(), selected.edit.clone(), role);
                self.rows.push(row);
                if header.shape.kind == Kind::Assistant {
                    self.add_results(place)?;
                }
            }
        }
        Ok(())
    }

    /// Follows a reply with the results of its calls, wherever in the log they are.
    fn add_results(&mut self, place: usize) -> Result<()> {
        let caller = &self.selection.messages[place].header;
        let calls = || {
            let parts = (0..=u16::MAX).zip(&caller.shape.parts);
            parts.filter_map(|(n, part)| (part.kind == PartKind::Call).then_some(n))
        };
        let wanted = calls().count();
        self.answered.clear();
        for seq in caller.seq + 1..self.log.len().min(caller.seq + 1 + REACH) {
            if self.answered.len() == wanted {
                return Ok(());
            }
            let header = match self.selection.get(seq, place) {
                Some(selected) => selected.header.clone(),
                None => self.log.header(seq)?,
            };
            let before = self.answered.len();
            self.answered
                .extend(header.links.iter().filter_map(|link| match *link {
                    Link::Answers { seq, part } if seq == caller.seq => Some(part),
                    _ => None,
                }));
            if self.answered.len() > before {
                self.add_result(place, header);
            }
        }

        self.answered.sort_unstable();
        for part in calls() {
            if self.answered.binary_search(&part).is_err() {
                self.report(Rule::UnansweredCall, caller.seq, Fault::Source);
                self.rows.push(Row {
                    entry: Entry::MissingResult {
                        seq: caller.seq,
                        part,
                        tokens: MISSING_RESULT_TOKENS,
                    },
                    header: None,
                    place: Place::Follows,
                });
            }
        }
        Ok(())
    }

    /// Adds the parts of `header` that answer the reply at `place`.
    fn add_result(&mut self, place: usize, header: Arc<Header>) {
        let caller = &self.selection.messages[place];
        let call = caller.header.seq;
        let selected = self.selection.get(header.seq, place);
        let in_place = header.group == call;

        let answers = |link| matches!(link, Link::Answers { seq, .. } if seq == call);
        let parts = (!header.links.iter().all(|&link| answers(link))).then(|| {
            let with_text = selected.is_some() && in_place;
            let text = header.parts_where(|link| with_text && link == Link::None);
            header.parts_where(answers).chain(text).collect::<Vec<_>>()
        });
        let reordered = parts.as_ref().is_some_and(|parts| !parts.is_sorted());

        match selected {
            None => self.report(Rule::UnansweredCall, call, blame(in_place)),
            Some(_) if reordered || !in_place => {
                self.report(Rule::MisplacedResult, header.seq, Fault::Source);
            }
            Some(result) if result.notes_before != caller.notes_before => {
                self.report(Rule::MisplacedResult, header.seq, Fault::Engine);
            }
            Some(_) => {}
        }
        let edit = Edit {
            parts: parts.filter(|parts| reordered || parts.len() < header.links.len()),
            // A result that is brought back is clipped as its call is.
            clip: selected.unwrap_or(caller).edit.clip,
            replace: selected.and_then(|selected| selected.edit.replace.clone()),
            clips_text: false,
        };
        self.rows.push(Row::message(header, edit, Place::Follows));
    }

    /// Deals with what is left of a message of results once the calls have taken theirs.
    fn add_strays(&mut self, place: usize) {
        let selected = &self.selection.messages[place];
        let header = &selected.header;
        let mut text_is_placed = false;
        for link in &header.links {
            match *link {
                Link::None | Link::Failed(_) => {}
                Link::Orphan => self.report(Rule::OrphanResult, header.seq, Fault::Source),
                Link::Duplicate => self.report(Rule::DuplicateResult, header.seq, Fault::Source),
                Link::Answers { seq, .. } => match self.selection.get(seq, place) {
                    Some(_) => text_is_placed |= seq == header.group,
                    None => self.report(Rule::OrphanResult, header.seq, blame(seq == header.group)),
                },
            }
        }
        let text: Vec<u16> = header.parts_where(|link| link == Link::None).collect();
        if !text_is_placed && !text.is_empty() {
            let edit = Edit {
                parts: Some(text),
                ..selected.edit.clone()
            };
            let row = Row::message(header.clone(), edit, Place::Leads);
            self.rows.push(row);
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
