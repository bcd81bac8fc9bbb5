//! What an engine can learn of messages without parsing their format: pieces, calls and speakers.
//!
//! A message that the user withheld yields nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use creel_core::header::Link;
use creel_core::passage::{Passage, Voice, passages};

use super::Log;
use crate::message::{Kind, Part};
use crate::sandbox::wit::{Call, CallResult, Excerpt, Form};
use crate::store::Result;

/// At most `bytes` of a message, from the first character at or after `offset`.
pub fn read_part(log: &Log, seq: u32, form: Form, offset: u32, bytes: u32) -> Result<Excerpt> {
    let message = log.message(seq)?;
    let text;
    let whole = match form {
        _ if message.content().withheld => "",
        Form::Json => message.json(),
        Form::Text => {
            text = plain_text(passages(seq, &message, None));
            &text
        }
    };
    Ok(piece(whole, offset, bytes))
}

/// At most `bytes` of a text, from the first character at or after `offset`.
pub fn piece(whole: &str, offset: u32, bytes: u32) -> Excerpt {
    let start = whole.ceil_char_boundary(offset as usize);
    Excerpt {
        text: head(&whole[start..], bytes),
        start: start as u32,
        total: whole.len() as u32,
    }
}

/// Who wrote a message, if it says.
pub fn speaker(log: &Log, seq: u32) -> Result<Option<String>> {
    let content = log.message(seq)?.content();
    Ok(content.speaker.filter(|_| !content.withheld))
}

/// The calls in a range with their results in that range, each cut to `bytes`.
pub fn calls(log: &Log, range: Range<u32>, bytes: u32) -> Result<Vec<Call>> {
    let mut calls = BTreeMap::new();
    for header in log.headers(range)? {
        if !matches!(header.shape.kind, Kind::Assistant | Kind::Results) || header.ends_turn() {
            continue;
        }
        let (seq, content) = (header.seq, log.message(header.seq)?.content());
        if content.withheld {
            continue;
        }
        let mut results = 0u16;
        for (place, part) in (0..=u16::MAX).zip(content.parts) {
            let nth = results;
            results = nth.saturating_add(matches!(part, Part::Result { .. }).into());
            match (part, header.links.get(usize::from(place))) {
                (
                    Part::Call {
                        name, arguments, ..
                    },
                    _,
                ) => {
                    let call = Call {
                        seq,
                        tool: name,
                        arguments: head(&arguments, bytes),
                        outcome: None,
                    };
                    calls.insert((seq, place), call);
                }
                (
                    Part::Result { text, is_error, .. },
                    Some(&(Link::Answers { seq: at, part } | Link::Updates { seq: at, part })),
                ) => {
                    if let Some(call) = calls.get_mut(&(at, part)) {
                        call.outcome = Some(CallResult {
                            seq,
                            nth,
                            text: head(&text, bytes),
                            failed: is_error,
                        });
                    }
                }
                _ => {}
            }
        }
    }
    Ok(calls.into_values().collect())
}

/// A message's passages in the `text` form.
pub fn plain_text(passages: Vec<Passage>) -> String {
    let line = |Passage { voice, text, .. }| match voice {
        Voice::Thinking => format!("[thinking] {text}"),
        Voice::Call => format!("[call] {text}"),
        Voice::Failure => format!("[error] {text}"),
        _ => text,
    };
    let lines: Vec<_> = passages.into_iter().map(line).collect();
    lines.join("\n")
}

fn head(text: &str, bytes: u32) -> String {
    text[..text.floor_char_boundary(bytes as usize)].into()
}
