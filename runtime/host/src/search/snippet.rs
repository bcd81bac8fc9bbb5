//! The piece of a message that a hit shows.

use std::ops::Range;

/// About how much of a message a hit shows.
pub const SNIPPET_BYTES: usize = 320;

/// The text around `focus` on one line, with an ellipsis at each end that was cut.
pub fn around(text: &str, focus: Range<usize>) -> String {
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
