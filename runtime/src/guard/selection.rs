//! The messages that a plan names, with the request put back if it left that out.

use std::sync::Arc;

use super::draft::{Draft, Piece};
use super::layout::{Author, Row};
use super::{Fault, Finding, Rule};
use crate::log::{Header, Log};
use crate::message::Edit;
use crate::store::Result;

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
    pub fn new(
        log: &Log,
        draft: &Draft,
        answering: bool,
        findings: &mut Vec<Finding>,
    ) -> Result<(Self, Vec<Row>)> {
        let (mut messages, mut notes) = (Vec::new(), Vec::new());
        for piece in &draft.pieces {
            let (range, clip, replace) = match piece {
                Piece::Messages { range, clip } => (range.clone(), *clip, None),
                Piece::Replaced { seq, text } => (*seq..seq + 1, None, Some(text)),
                Piece::Note { text, covers } => {
                    notes.push(Row::note(text, covers.clone(), Author::Engine));
                    continue;
                }
                Piece::Notice => {
                    notes.push(Row::notice());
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
        if let Some(seq) = selection.request
            && let Err(place) = selection.place(seq)
        {
            findings.push(Finding::new(Rule::LostRequest, seq, Fault::Engine));
            let next = selection.messages.get(place);
            let request = Selected {
                header: log.header(seq)?,
                edit: Edit::default(),
                notes_before: next.map_or(notes.len(), |next| next.notes_before),
            };
            selection.messages.insert(place, request);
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

    fn place(&self, seq: u32) -> Result<usize, usize> {
        let seq_of = |selected: &Selected| selected.header.seq;
        self.messages.binary_search_by_key(&seq, seq_of)
    }
}
