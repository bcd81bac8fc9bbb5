//! What may stand between a credential's name and its value. Each function takes the text from the
//! start of a gap, looks at a bounded part of it, and returns the text from the value on.

use crate::values::near;

const MOST_WORDS: usize = 6;
/// A word with this many letters and digits in a row may be a credential itself.
const LONG_RUN: usize = 16;
const LONGEST_TYPE: usize = 40;

/// What the credential is for, as in "the password for the staging server is".
pub fn purpose(after_name: &str) -> Option<&str> {
    let mut openings = [" for ", " of ", " on ", " at "].into_iter();
    let mut rest = openings.find_map(|it| after_name.strip_prefix(it))?;
    for _ in 0..MOST_WORDS {
        let length = near(rest).find(|c| !crate::is_word_char(c) && !matches!(c, '@' | '\''))?;
        let (word, after) = rest.split_at(length);
        let mut runs = word.split(|c: char| !c.is_alphanumeric());
        if word.is_empty() || word.ends_with('.') || runs.any(|run| run.len() >= LONG_RUN) {
            return None;
        }
        let mut verbs = [" is: ", " is ", ": ", " = "].into_iter();
        if let Some(value) = verbs.find_map(|it| after.strip_prefix(it)) {
            return Some(value);
        }
        rest = after.strip_prefix(' ')?;
    }
    None
}

/// The comma of a call, as in `define('DB_PASSWORD', '…')`.
pub fn argument<'a>(before_name: &str, after_name: &'a str) -> Option<&'a str> {
    let mut commas = ["',", "\",", "\\\","].into_iter();
    let rest = commas.find_map(|it| after_name.strip_prefix(it))?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let is_first = ["('", "(\"", "(\\\""]
        .iter()
        .any(|it| before_name.ends_with(it));
    (is_first && is_quoted(rest)).then_some(rest)
}

/// The type of a declaration, as in `API_KEY: &str = "…"`.
pub fn annotation(after_colon: &str) -> Option<&str> {
    let in_type = |b: &u8| b.is_ascii_alphanumeric() || b"_&'<>[]|?. ".contains(b);
    let length = after_colon
        .bytes()
        .take(LONGEST_TYPE)
        .take_while(in_type)
        .count();
    let rest = after_colon[length..].strip_prefix("= ")?;
    is_quoted(rest).then_some(rest)
}

/// The opening of a block in YAML, as in `password: |`.
pub fn block(after_colon: &str) -> Option<&str> {
    let rest = after_colon.strip_prefix(['|', '>'])?;
    let rest = rest.strip_prefix(['-', '+']).unwrap_or(rest);
    let mut breaks = ["\n ", "\r\n ", "\\n "].into_iter();
    let line = breaks.find_map(|it| rest.strip_prefix(it))?;
    Some(line.trim_start_matches(' '))
}

fn is_quoted(text: &str) -> bool {
    text.starts_with(['"', '\'']) || text.starts_with("\\\"")
}
