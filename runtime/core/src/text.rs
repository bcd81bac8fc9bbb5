//! Untrusted text on its way to a terminal.

use std::borrow::Cow;

/// The text with every character that could steer a terminal replaced by U+FFFD.
///
/// Line feeds and tabs stay, and carriage returns are dropped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .filter(|&c| c != '\r')
        .map(|c| if steers(c) { '\u{fffd}' } else { c })
        .collect()
}

/// Like [`printable`], on one line, so that the text cannot pass for a line of ours.
pub fn printable_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Like [`printable_line`], for the text or a quoted attribute of XML or HTML.
pub fn markup(text: &str) -> String {
    printable_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(crate) fn steers(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // A terminal shows nothing for tag characters, and a model reads them as ASCII.
    let hides = matches!(c, '\u{e0000}'..='\u{e007f}');
    reorders || hides || (c.is_control() && c != '\n' && c != '\t')
}
