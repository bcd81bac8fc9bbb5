//! The labels that tell a model whose text it is reading.

use std::ops::Range;

use jiff::civil::Date;

use super::layout::{CallOutcome, FoldedCall};
use crate::escape::escape_tags;
use crate::message::{Edit, MESSAGE_OVERHEAD, Shape};
use crate::text::printable_line;
use crate::{secrets, tokens};

/// Fixed words of the host's. Their tokens are known ahead, so the guard need not count them.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub text: &'static str,
    pub tokens: u32,
}

pub const NOTICE: Fixed = Fixed {
    text: "<creel-notice>Older messages were left out to fit the context window.</creel-notice>",
    tokens: 22,
};
pub const FEWER_ATTACHMENTS: Fixed = Fixed {
    text: "<creel-notice>The first attachments above were left out, as there were too many.</creel-notice>",
    tokens: 24,
};
pub const USER_FILLER: Fixed = Fixed {
    text: "<creel-notice>The conversation continues.</creel-notice>",
    tokens: 14,
};
pub const REPLY_FILLER: Fixed = Fixed {
    text: "Noted.",
    tokens: 3,
};

/// What a notice of folded calls costs without its lines.
pub const FOLDED_CALLS_TOKENS: u32 = MESSAGE_OVERHEAD + 22;
/// What a system message costs more as a notice, at most.
const INSTRUCTION_TOKENS: u32 = 24;

impl Fixed {
    /// What it costs as a message.
    pub const fn cost(self) -> u32 {
        self.tokens + MESSAGE_OVERHEAD
    }
}

pub(super) fn note(text: &str, covers: Option<&Range<u32>>, days: Option<[Date; 2]>) -> String {
    let covers = covers.map_or_else(String::new, |range| {
        format!(r#" messages="{}-{}""#, range.start, range.end - 1)
    });
    let days = match days {
        Some([first, last]) if first == last => format!(r#" days="{first}""#),
        Some([first, last]) => format!(r#" days="{first} to {last}""#),
        None => String::new(),
    };
    wrap("creel-note", &(covers + &days), text)
}

pub(super) fn replacement(text: &str, seq: u32) -> String {
    wrap("creel-replacement", &format!(r#" message="{seq}""#), text)
}

fn wrap(tag: &str, attributes: &str, text: &str) -> String {
    let text = secrets::mask(text);
    let text = escape_tags(&text);
    format!("<{tag} by=\"the context engine, not the user\"{attributes}>\n{text}\n</{tag}>")
}

pub fn folded_calls(lines: &str) -> String {
    format!("<creel-notice>Tool calls made here, too long to show:\n{lines}</creel-notice>")
}

/// One line of a notice of folded calls, with at most `brief_tokens` of the call's brief.
pub fn folded_call(call: &FoldedCall, brief: &str, brief_tokens: u32) -> String {
    let outcome = match call.outcome {
        CallOutcome::Succeeded => "succeeded",
        CallOutcome::Failed => "failed",
        CallOutcome::Unknown => "no result",
    };
    let brief = printable_line(brief);
    let brief = escape_tags(&brief);
    let result = call
        .result
        .map_or_else(String::new, |seq| format!(", see {seq}"));
    format!(
        "message {}: {} ({outcome}{result})\n",
        call.seq,
        tokens::head(&brief, brief_tokens)
    )
}

/// The most that such a line costs, if it names no later message than `seq`.
pub fn folded_call_tokens(seq: u32, brief_tokens: u32) -> u32 {
    // The tokenizer takes digits three at a time.
    let number = seq.checked_ilog10().unwrap_or(0) / 3 + 1;
    brief_tokens + 2 * number + 11
}

/// A system message as a notice that costs at most `tokens`.
pub fn instruction(text: &str, tokens: u32) -> String {
    let wrap =
        |text: &str| format!("<creel-notice>A system message said:\n{text}\n</creel-notice>");
    let room = tokens.saturating_sub(MESSAGE_OVERHEAD + tokens::count(&wrap("")) + 2);
    wrap(tokens::head(&escape_tags(text), room))
}

/// The most that a system message costs as a notice.
pub fn instruction_tokens(shape: &Shape) -> u32 {
    let line_breaks = shape.parts.len() as u32;
    (shape.tokens(&Edit::default())).saturating_add(INSTRUCTION_TOKENS + line_breaks)
}

#[test]
fn a_notes_wrapper_costs_under_the_fifty_tokens_that_engines_are_promised() {
    let days = [Date::constant(2026, 10, 28), Date::constant(2027, 11, 29)];
    let wrapped = note("", Some(&(1_234_567..7_654_321)), Some(days));
    assert!(tokens::count(&wrapped) < 50, "{}", tokens::count(&wrapped));
}

#[test]
fn fixed_words_cost_what_the_guard_charges_for_them() {
    let fixed = [NOTICE, FEWER_ATTACHMENTS, USER_FILLER, REPLY_FILLER];
    assert_eq!(
        fixed.map(|it| tokens::count(it.text)),
        fixed.map(|it| it.tokens)
    );
    assert_eq!(
        tokens::count(&folded_calls("")) + MESSAGE_OVERHEAD,
        FOLDED_CALLS_TOKENS
    );
}
