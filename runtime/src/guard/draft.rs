//! A plan whose references are known to be good, with its text wrapped and counted.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::wrapper;
use crate::blocking::blocking_if;
use crate::message::{Counted, MIN_CLIP};
use crate::sandbox::wit::{self, Plan, Step};

/// A plan that the host accepts.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Draft {
    pub(super) pieces: Vec<Piece>,
    pub(super) addition: Option<Counted>,
    pub pruned: Pruned,
    /// The length of the log that it was made for.
    length: u32,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) enum Piece {
    Messages {
        range: Range<u32>,
        clip: Option<u32>,
    },
    Replaced {
        seq: u32,
        text: Counted,
    },
    Note {
        text: Counted,
        covers: Option<Range<u32>>,
    },
    /// The host's word that it has left messages out.
    Notice,
}

/// Tool results that the host clips on top of any plan.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Pruned {
    pub seqs: Vec<u32>,
    pub tokens: u32,
}

/// Why a plan is refused.
#[derive(Debug, thiserror::Error)]
#[error("step {step} names messages {}..{}, {problem}", range.start, range.end)]
pub(crate) struct BadReference {
    step: usize,
    pub range: Range<u32>,
    problem: &'static str,
}

impl Draft {
    /// Checks a plan for a log of this length. Text that `earlier` has is not counted again.
    pub fn new(plan: &Plan, length: u32, earlier: Option<&Self>) -> Result<Self, BadReference> {
        let bytes = plan.steps.iter().map(|step| match step {
            Step::Note(wit::Note { text, .. }) | Step::Replace(wit::Replacement { text, .. }) => {
                text.len() + 100
            }
            Step::Keep(_) | Step::Clip(_) => 0,
        });
        let slow = bytes.sum::<usize>() > 128 << 10;
        blocking_if(slow, || Self::checked(plan, length, &Counts::of(earlier)))
    }

    fn checked(plan: &Plan, length: u32, counts: &Counts) -> Result<Self, BadReference> {
        let mut draft = Self {
            addition: (plan.system_prompt_addition.as_deref())
                .filter(|text| !text.trim().is_empty())
                .map(|text| counts.count(&wrapper::defang(text))),
            length,
            ..Self::default()
        };
        let mut next = 0;
        for (index, step) in plan.steps.iter().enumerate() {
            let refuse = |range, problem| BadReference {
                step: index,
                range,
                problem,
            };
            let in_log = |wit::Range { start, end }| match start..end {
                range if start > end => Err(refuse(range, "which run backwards")),
                range if end > length => Err(refuse(range, "past the end of the log")),
                range => Ok(range),
            };
            let mut in_order = |range| match in_log(range)? {
                range if range.is_empty() => Ok(range),
                range if range.start < next => Err(refuse(range, "repeated or out of order")),
                range => {
                    next = range.end;
                    Ok(range)
                }
            };
            match step {
                Step::Keep(range) => draft.push(in_order(*range)?, None),
                Step::Clip(clip) => {
                    draft.push(in_order(clip.range)?, Some(clip.tokens.max(MIN_CLIP)));
                }
                &Step::Replace(wit::Replacement { seq, ref text }) => {
                    let end = seq.wrapping_add(1);
                    in_order(wit::Range { start: seq, end })?;
                    let text = counts.count(&wrapper::replacement(text, seq));
                    draft.pieces.push(Piece::Replaced { seq, text });
                }
                Step::Note(note) => {
                    let covers = note.covers.map(in_log).transpose()?;
                    let covers = covers.filter(|range| !range.is_empty());
                    let text = counts.count(&wrapper::note(&note.text, covers.as_ref()));
                    draft.pieces.push(Piece::Note { text, covers });
                }
            }
        }
        Ok(draft)
    }

    /// The same, and then every message that the log has gained since.
    pub fn extended(&self, length: u32) -> Self {
        let mut draft = self.clone();
        draft.push(self.length..length, None);
        draft.length = length.max(self.length);
        draft
    }

    /// The length of the log that it was made for.
    pub fn length(&self) -> u32 {
        self.length
    }

    /// The messages that it sends in some form, in ascending ranges.
    pub fn sent(&self) -> impl Iterator<Item = Range<u32>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Messages { range, .. } => Some(range.clone()),
            &Piece::Replaced { seq, .. } => Some(seq..seq + 1),
            Piece::Note { .. } | Piece::Notice => None,
        })
    }

    pub(super) fn push(&mut self, new: Range<u32>, new_clip: Option<u32>) {
        match self.pieces.last_mut() {
            _ if new.is_empty() => {}
            Some(Piece::Messages { range, clip })
                if range.end == new.start && *clip == new_clip =>
            {
                range.end = new.end;
            }
            _ => self.pieces.push(Piece::Messages {
                range: new,
                clip: new_clip,
            }),
        }
    }
}

/// Texts already counted. Most plans repeat their last one's notes, and counting is the slow part.
struct Counts<'a>(HashMap<u64, &'a Counted>);

impl<'a> Counts<'a> {
    fn of(draft: Option<&'a Draft>) -> Self {
        let texts = draft.into_iter().flat_map(|draft| {
            let pieces = draft.pieces.iter().filter_map(|piece| match piece {
                Piece::Replaced { text, .. } | Piece::Note { text, .. } => Some(text),
                Piece::Messages { .. } | Piece::Notice => None,
            });
            pieces.chain(&draft.addition)
        });
        let keyed = texts.map(|known| (xxh3_64(known.text.as_bytes()), known));
        Self(keyed.collect())
    }

    fn count(&self, text: &str) -> Counted {
        match self.0.get(&xxh3_64(text.as_bytes())) {
            Some(&known) if *known.text == *text => known.clone(),
            _ => Counted::new(text),
        }
    }
}
