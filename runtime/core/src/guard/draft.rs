//! A plan whose references are known to be good, with its text wrapped and counted.

use std::collections::HashMap;
use std::ops::Range;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::wrapper;
use crate::escape::escape_tags;
use crate::message::{Counted, MIN_CLIP};
use crate::plan::{self, Plan, Step};
use crate::secrets;

/// A plan that the host accepts.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Draft {
    pub(super) pieces: Vec<Piece>,
    pub(super) addition: Option<Counted>,
    /// What the host clips on top of the plan.
    pub pruned: Pruned,
    /// About how many tokens of the plan's text were [cut](super::cut_excess) before it was drafted.
    #[serde(default)]
    pub excess_tokens: u32,
    /// Whether it is only measured, to learn what every plan costs. The running turn is then not put
    /// back, since a plan may clip that.
    #[serde(skip)]
    pub is_baseline: bool,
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
        /// A hash of the step that the text was made from.
        #[serde(default)]
        source: u64,
    },
    /// One message with some of its results replaced, in order.
    Results { seq: u32, texts: Vec<NewResult> },
    Note {
        text: Counted,
        covers: Option<Range<u32>>,
        #[serde(default)]
        source: u64,
    },
    /// The host's word that it has left messages out.
    Notice,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct NewResult {
    /// Its place among the results of its message.
    pub nth: u16,
    pub text: Counted,
    source: u64,
}

/// Tool results that the host clips on top of any plan.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Pruned {
    /// The messages that hold them.
    pub seqs: Vec<u32>,
    /// What each is clipped to.
    pub tokens: u32,
}

/// Why a plan is refused.
#[derive(Debug, thiserror::Error)]
#[error("step {step} names messages {}..{}, {problem}", range.start, range.end)]
pub struct BadReference {
    step: usize,
    /// The messages that the step names.
    pub range: Range<u32>,
    problem: &'static str,
}

impl Draft {
    /// Checks a plan for a log of this length. Text that `earlier` has is not counted again.
    /// `days` gives the first and the last day of the messages that a new note covers.
    pub fn new(
        plan: &Plan,
        length: u32,
        earlier: Option<&Self>,
        days: impl Fn(Range<u32>) -> Option<[Date; 2]>,
    ) -> Result<Self, BadReference> {
        let known = Wrapped::of(earlier);
        let mut draft = Self {
            addition: (plan.system_prompt_addition.as_deref())
                .filter(|text| !text.trim().is_empty())
                .map(|text| match earlier.and_then(|it| it.addition.as_ref()) {
                    Some(same) if *same.text == *text => same.clone(),
                    _ => Counted::new(escape_tags(&secrets::mask(text))),
                }),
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
            let in_log = |plan::Range { start, end }| match start..end {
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
                Step::Replace(replacement) => {
                    let (seq, result) = (replacement.seq, replacement.result());
                    let text = result.map_or(&*replacement.text, |(_, text)| text);
                    let source = xxh3_64_with_seed(text.as_bytes(), !u64::from(seq));
                    let text = known.get_or(source, || wrapper::replacement(text, seq));
                    let piece = match (result, draft.pieces.last_mut()) {
                        (Some((nth, _)), Some(Piece::Results { seq: last, texts }))
                            if *last == seq && texts.last().is_some_and(|it| it.nth < nth) =>
                        {
                            texts.push(NewResult { nth, text, source });
                            continue;
                        }
                        (Some((nth, _)), _) => {
                            let texts = vec![NewResult { nth, text, source }];
                            Piece::Results { seq, texts }
                        }
                        (None, _) => Piece::Replaced { seq, text, source },
                    };
                    let end = seq.wrapping_add(1);
                    in_order(plan::Range { start: seq, end })?;
                    draft.pieces.push(piece);
                }
                Step::Note(note) => {
                    let covers = note.covers.map(in_log).transpose()?;
                    let covers = covers.filter(|range| !range.is_empty());
                    let ends = covers
                        .as_ref()
                        .map_or(0, |it| u64::from(it.start) << 32 | u64::from(it.end));
                    let source = xxh3_64_with_seed(note.text.as_bytes(), ends);
                    let text = known.get_or(source, || {
                        wrapper::note(&note.text, covers.as_ref(), covers.clone().and_then(&days))
                    });
                    draft.pieces.push(Piece::Note {
                        text,
                        covers,
                        source,
                    });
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
            &Piece::Replaced { seq, .. } | &Piece::Results { seq, .. } => Some(seq..seq + 1),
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

/// The texts of an earlier draft, by the hash of their steps. Most plans repeat their last one's
/// notes, and masking, escaping and counting those is the slow part.
struct Wrapped<'a>(HashMap<u64, &'a Counted>);

impl<'a> Wrapped<'a> {
    fn of(draft: Option<&'a Draft>) -> Self {
        let mut known = HashMap::new();
        for piece in draft.into_iter().flat_map(|draft| &draft.pieces) {
            match piece {
                Piece::Replaced { text, source, .. } | Piece::Note { text, source, .. } => {
                    known.insert(*source, text);
                }
                Piece::Results { texts, .. } => {
                    known.extend(texts.iter().map(|it| (it.source, &it.text)));
                }
                Piece::Messages { .. } | Piece::Notice => {}
            }
        }
        Self(known)
    }

    fn get_or(&self, source: u64, wrap: impl FnOnce() -> String) -> Counted {
        self.0
            .get(&source)
            .map_or_else(|| Counted::new(wrap()), |&known| known.clone())
    }
}
