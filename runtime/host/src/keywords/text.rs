//! The text of a message that is searched.

use crate::message::Part;
use crate::message::json::{self, Span};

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
            }
            | Part::ServerCall {
                name, arguments, ..
            } => {
                text.extend([name, " "]);
                push_unescaped(arguments, &mut text);
            }
            Part::Other(json) | Part::ServerResult { text: json, .. } => {
                push_unescaped(json, &mut text)
            }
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
