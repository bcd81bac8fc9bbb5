//! The messages that a plan names, and those that must be sent though it left them out.

use std::sync::Arc;

use super::draft::{Draft, NewResult, Piece};
use super::finding::{Fault, Finding, Rule};
use super::group::{Group, GroupKind};
use super::layout::Author;
use super::row::Row;
use super::running_turn;
use crate::header::{Header, Link};
use crate::log::ReadLog;
use crate::message::{Edit, Kind};

pub(super) struct Selection {
    /// Ascending.
    pub messages: Vec<Selected>,
    pub request: Option<u32>,
}

pub(super) struct Selected {
    pub header: Arc<Header>,
    pub edit: Edit,
    /// How many of the plan's notes come before it.
    pub notes_before: usize,
}

impl Selection {
    /// Also returns the plan's notes, in order.
    pub fn new<L: ReadLog>(
        log: &L,
        draft: &Draft,
        answering: bool,
        findings: &mut Vec<Finding>,
    ) -> Result<(Self, Vec<Group>), L::Error> {
        let mut messages = Vec::with_capacity(draft.sent().map(|range| range.len()).sum());
        let mut notes = Vec::new();
        for piece in &draft.pieces {
            let (range, clip, replace) = match piece {
                Piece::Messages { range, clip } => (range.clone(), *clip, None),
                Piece::Replaced { seq, text, .. } => (*seq..seq + 1, None, Some(text)),
                Piece::Results { seq, texts } => {
                    let header = log.header(*seq)?;
                    let placed = |new: &NewResult| {
                        Some((header.shape.result_place(new.nth)?, new.text.clone()))
                    };
                    let edit = Edit {
                        results: texts.iter().filter_map(placed).collect(),
                        ..Edit::default()
                    };
                    messages.push(Selected {
                        header,
                        edit,
                        notes_before: notes.len(),
                    });
                    continue;
                }
                Piece::Note { text, covers, .. } => {
                    let row = Row::note(text, covers.clone(), Author::Engine);
                    notes.push(Group::of(GroupKind::Note(Author::Engine), row));
                    continue;
                }
                Piece::Notice => {
                    notes.push(Group::notice());
                    continue;
                }
            };
            messages.extend(log.headers(range)?.into_iter().map(|header| Selected {
                header,
                edit: Edit {
                    clip,
                    replace: replace.cloned(),
                    ..Edit::default()
                },
                notes_before: notes.len(),
            }));
        }
        let request = log.last()?.and_then(|last| last.request);
        let mut selection = Self {
            messages,
            request: request.filter(|_| answering),
        };
        for &seq in &draft.pruned.seqs {
            if let Ok(place) = selection.place(seq) {
                let clip = &mut selection.messages[place].edit.clip;
                *clip = Some(clip.unwrap_or(u32::MAX).min(draft.pruned.tokens));
            }
        }
        if let Some(seq) = selection.request.filter(|&seq| !selection.has(seq)) {
            findings.push(Finding::new(Rule::LostRequest, seq, Fault::Engine));
            selection.insert(log.header(seq)?, notes.len());
        }
        if let Some(request) = selection.request.filter(|_| !draft.is_baseline) {
            let hidden = running_turn::hidden(log, draft, request, |seq| selection.has(seq))?;
            for (group, rule) in hidden {
                findings.push(Finding::new(rule, group[0].seq, Fault::Engine));
                (group.into_iter()).for_each(|header| selection.insert(header, notes.len()));
            }
        }
        for seq in selection.calls_just_updated() {
            selection.insert(log.header(seq)?, notes.len());
        }
        Ok((selection, notes))
    }

    /// The selected message `seq`. `near` is the place of any selected message: where no message
    /// between the two is left out, which is nearly always, no search is needed.
    pub fn get(&self, seq: u32, near: usize) -> Option<&Selected> {
        let guess = (near + seq as usize).checked_sub(self.messages[near].header.seq as usize);
        let guessed = guess.and_then(|guess| self.messages.get(guess));
        (guessed.filter(|selected| selected.header.seq == seq))
            .or_else(|| Some(&self.messages[self.place(seq).ok()?]))
    }

    pub fn has(&self, seq: u32) -> bool {
        self.place(seq).is_ok()
    }

    pub fn newest_pinned_before(&self, seq: u32) -> Option<u32> {
        let (Ok(end) | Err(end)) = self.place(seq);
        let mut headers = self.messages[..end].iter().map(|selected| &selected.header);
        Some(
            headers
                .rfind(|header| header.shape.kind == Kind::Pinned)?
                .seq,
        )
    }

    /// The long-running calls whose real results have just come in. A result cannot be sent
    /// without its call, and the model has yet to read these.
    fn calls_just_updated(&self) -> Vec<u32> {
        let headers = self.messages.iter().rev().map(|selected| &selected.header);
        let unread = headers.take_while(|header| header.shape.kind != Kind::Assistant);
        let links = unread.flat_map(|header| &header.links);
        links
            .filter(|link| matches!(link, Link::Updates { .. }))
            .filter_map(|link| link.call())
            .collect()
    }

    /// Adds a message that the plan lacks. The plan has `notes` notes.
    fn insert(&mut self, header: Arc<Header>, notes: usize) {
        if let Err(place) = self.place(header.seq) {
            let notes_before = self
                .messages
                .get(place)
                .map_or(notes, |next| next.notes_before);
            let edit = Edit::default();
            self.messages.insert(
                place,
                Selected {
                    header,
                    edit,
                    notes_before,
                },
            );
        }
    }

    fn place(&self, seq: u32) -> Result<usize, usize> {
        let seq_of = |selected: &Selected| selected.header.seq;
        self.messages.binary_search_by_key(&seq, seq_of)
    }
}
