//! The text of a message that is searched, and the piece of it that a hit shows.

use std::ops::Range;

use crate::message::Part;
use crate::message::json::{self, Span};

/// About how much of a message a hit shows.
pub const SNIPPET_BYTES: usize = 320;

/// The parts' text, a line apart. Arguments read as they were meant, without JSON's escapes.
pub fn of<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    let mut text = String::new();
    for part in parts {
        if !text.is_empty() {
            text.push('\n');
        }
        match part {
            Part::Call {
                name, arguments, ..
            } => {
                text.extend([name, " "]);
                push_unescaped(arguments, &mut text);
            }
            Part::Other(json) => push_unescaped(json, &mut text),
            _ => text.push_str(part.text()),
        }
    }
    text
}

fn push_unescaped(json: &str, text: &mut String) {
    for span in json::spans(json) {
        match span {
            Span::Bare(bare) => text.push_str(bare),
            Span::Quoted(quoted) => match json::string(quoted) {
                Some(inner) => text.extend(["\"", &inner, "\""]),
                None => text.push_str(quoted),
            },
        }
    }
}

/// The text around `focus` on one line, with an ellipsis at each end that was cut.
pub fn snippet(text: &str, focus: Range<usize>) -> String {
    let lead = SNIPPET_BYTES.saturating_sub(focus.len()) / 2;
    let start = focus
        .start
        .saturating_sub(lead)
        .min(text.len().saturating_sub(SNIPPET_BYTES));
    let mut start = text.ceil_char_boundary(start);
    let mut end = text.floor_char_boundary(start + SNIPPET_BYTES);
    // Whole words, where there are spaces to cut at.
    if start > 0 && start < focus.start {
        start += text[start..focus.start]
            .find(char::is_whitespace)
            .unwrap_or(0);
    }
    if end < text.len() && focus.end < end {
        let space = text[focus.end..end].rfind(char::is_whitespace);
        end = space.map_or(end, |space| focus.end + space);
    }
    let words: Vec<_> = text[start..end].split_whitespace().collect();
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    [
        ellipsis(start > 0),
        &words.join(" "),
        ellipsis(end < text.len()),
    ]
    .concat()
}
