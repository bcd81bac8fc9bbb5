//! A call in a few words, for where it is too long to show.

use super::Part;
use super::json::{self, Object};
use crate::{secrets, tokens};

/// The most tokens that the arguments take in a brief.
const ROOM: u32 = 40;
/// No longer argument could fit in that room.
const LONGEST_BYTES: usize = 400;
/// How much of a long argument is searched for secrets before its start is quoted.
const SEARCHED_BYTES: usize = 2_000;

impl Part {
    /// A call's tool and its short arguments, such as a path, on one line. If none is short, it
    /// says how they begin. Empty for any other part.
    pub fn brief(&self) -> String {
        let (Part::Call {
            name, arguments, ..
        }
        | Part::ServerCall {
            name, arguments, ..
        }) = self
        else {
            return String::new();
        };
        let name = tokens::head(name, ROOM);
        let Object(members) = Object::lenient(arguments);
        let short = short_arguments(&members);
        if !short.is_empty() || arguments == "{}" {
            return format!("{name}{short}");
        }
        let longest = members
            .iter()
            .map(|(_, value)| value)
            .max_by_key(|value| value.len());
        let text = longest
            .and_then(|value| json::string(value))
            .unwrap_or(arguments.into());
        let start = secrets::mask(&text[..text.floor_char_boundary(SEARCHED_BYTES)]);
        format!(
            "{name}, starting {}",
            json::quote(tokens::head(&start, ROOM / 2))
        )
    }
}

fn short_arguments(members: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let pairs = members
        .iter()
        .map(|(key, value)| (key.as_ref(), value.as_ref()));
    let mut short: Vec<_> = pairs
        .filter(|(key, value)| key.len() + value.len() <= LONGEST_BYTES && !value.contains("\\n"))
        .collect();
    // Paths and ids have no spaces, and say the most about a call.
    short.sort_by_key(|(_, value)| value.contains(' '));
    let (mut line, mut room) = (String::new(), ROOM);
    for (key, value) in short {
        let pair = format!(" {key}={value}");
        let pair = secrets::mask(&pair);
        if let Some(cost) = tokens::count_within(&pair, room) {
            line += &pair;
            room -= cost;
        }
    }
    // One argument may name the secret that the next one holds.
    secrets::mask(&line).into_owned()
}
