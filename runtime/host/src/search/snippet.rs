//! The piece of a message that a hit shows.

use std::ops::Range;

use creel_core::secrets::{self, MARK};

/// About how much of a message a hit shows.
pub const SNIPPET_BYTES: usize = 320;

/// The text around `focus`, without credentials. They are masked first, because a cut could take
/// away the context by which one is recognised.
pub fn around(text: &str, focus: Range<usize>) -> String {
    let (mut masked, mut copied, mut start) = (String::new(), 0, focus.start);
    for secret in secrets::find(text) {
        masked.push_str(&text[copied..secret.start]);
        if secret.start <= focus.start {
            let after = focus.start.checked_sub(secret.end);
            start = masked.len() + after.map_or(0, |after| MARK.len() + after);
        }
        masked.push_str(MARK);
        copied = secret.end;
    }
    masked.push_str(&text[copied..]);
    cut(
        &masked,
        start..masked.floor_char_boundary(start + focus.len()),
    )
}

/// The text around `focus` on one line, with an ellipsis at each end that was cut.
fn cut(text: &str, focus: Range<usize>) -> String {
    let lead = SNIPPET_BYTES.saturating_sub(focus.len()) / 2;
    let start = focus
        .start
        .saturating_sub(lead)
        .min(text.len().saturating_sub(SNIPPET_BYTES));
    let mut start = text.ceil_char_boundary(start);
    let mut end = text.floor_char_boundary(start + SNIPPET_BYTES);
    // Words are kept whole, where there are spaces to cut at.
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
