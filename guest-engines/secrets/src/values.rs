//! Where a value ends, and whether it could be a credential and not code, a path or a placeholder.

use std::ops::Range;

/// A value is judged by this many bytes, which keeps the whole search linear.
const NEAR_BYTES: usize = 256;

/// Values that say something about a credential without being one.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "any", "await", "bool", "boolean", "bytes", "disabled", "empty", "enabled", "false", "function",
    "hidden", "incorrect", "invalid", "missing", "never", "new", "nil", "none", "null", "number",
    "object", "optional", "redacted", "required", "str", "string", "text", "true", "uint8array",
    "undefined", "unknown", "unset", "yes",
];

/// What follows a name or a flag.
pub struct Value<'a> {
    text: &'a str,
    from: usize,
    /// The quote that closes it, with the backslash that JSON text puts before one.
    quote: Option<&'a str>,
    /// The value, or its first bytes if it is long.
    pub start: &'a str,
}

impl<'a> Value<'a> {
    /// The value that begins at this byte, inside its quotes if it has any.
    pub fn at(text: &'a str, at: usize) -> Option<Self> {
        let rest = &text[at..];
        let quotes = ["\"", "'", "`", "\\\"", "**"];
        let quote = quotes.into_iter().find(|quote| rest.starts_with(quote));
        let from = at + quote.map_or(0, str::len);
        let near = near(&text[from..]);
        // In `input("Password: ")` the quote closes a string, and opens none.
        if near.starts_with([' ', ')', ',', ';', '}', ']']) {
            return None;
        }
        let start = &near[..length(near, quote)];
        (!start.is_empty()).then_some(Self {
            text,
            from,
            quote,
            start,
        })
    }

    pub fn is_quoted(&self) -> bool {
        self.quote.is_some()
    }

    /// What comes after it.
    pub fn rest(&self) -> &'a str {
        &self.text[self.from + self.start.len()..]
    }

    /// All of it, however long.
    pub fn range(&self) -> Range<usize> {
        self.from..self.from + length(&self.text[self.from..], self.quote)
    }
}

fn length(text: &str, quote: Option<&str>) -> usize {
    let Some(quote) = quote else {
        return unquoted_length(text);
    };
    let mut escaped = false;
    let end = text.char_indices().find(|&(at, c)| {
        let ends = c == '\n' || (!escaped && text[at..].starts_with(quote));
        escaped = c == '\\' && !escaped;
        ends
    });
    end.map_or(text.len(), |(at, _)| at)
}

/// A password may hold any punctuation, so a separator ends one only where another setting follows.
fn unquoted_length(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| match c {
        '"' | '\'' | '`' | '\\' => true,
        '&' | ';' | ',' => {
            let next = &text[at + 1..];
            next[run(next, crate::is_word_char)..].starts_with(['=', ':'])
        }
        '<' => text[at..].starts_with("</"),
        _ => c.is_whitespace() || c.is_control() || c >= '\u{e00}',
    };
    let end = text.char_indices().find(ends);
    let value = &text[..end.map_or(text.len(), |(at, _)| at)];
    let value = value.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '>']);
    value.len()
}

/// As much of a text as is looked at before deciding.
pub fn near(text: &str) -> &str {
    &text[..text.floor_char_boundary(NEAR_BYTES)]
}

/// The length of the run of such characters that a text starts with.
pub fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// Whether it stands for a credential that is kept elsewhere, or for none.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| name.starts_with(['{', '(']) || is_plain_name(name);
    value.len() < 3
        || value.starts_with(['[', '<', '{', '(', '…'])
        || value.contains(&crate::MARK[..crate::MARK.len() - 1])
        || value.strip_prefix('$').is_some_and(is_variable)
        || (value.starts_with('%') && is_variable(value.trim_matches('%')))
        || value
            .chars()
            .all(|c| matches!(c, '*' | 'x' | 'X' | '.' | '•'))
        || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether it is a path or a URL: the place of a credential, and not the credential.
pub fn is_location(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|it| value.starts_with(it));
    (is_path && !value.split('/').any(is_scrambled)) || value.contains("://")
}

/// Whether it is an expression, such as `get_token(user)`, `Option<String>` or `config.apiKey`.
pub fn is_code(value: &str) -> bool {
    let has_operator = value.starts_with(['&', '*']);
    let value = value.trim_start_matches(['&', '*', '!', '@', '$']);
    if has_operator && !is_more_than_words(value) {
        return true;
    }
    let in_path = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | ':' | '?');
    let (path, rest) = value.split_at(run(value, in_path));
    let is_name =
        |name: &str| !name.starts_with(|c: char| c.is_ascii_digit()) && !is_scrambled(name);
    let continues = rest.starts_with(['(', '[', '<']) || rest.starts_with("->");
    let is_member = matches!(rest, "" | "!") && path.trim_end_matches('?').contains(['.', ':']);
    (continues || is_member) && path.split(['.', ':']).all(is_name)
}

/// Whether it is written like the name of a variable, and not like `Tr0ub4dor`.
fn is_plain_name(text: &str) -> bool {
    let is_constant = |b: u8| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_';
    text.bytes().all(is_constant) || !is_more_than_words(text)
}

/// Whether it has a digit, or punctuation that words and names do not.
pub fn is_more_than_words(value: &str) -> bool {
    let value = value.trim_matches(['!', '?']);
    value.contains(|c: char| c.is_ascii_digit() || "!#$%&*+=?@^~".contains(c))
}

/// Whether a text starts with words run together, as in `purplemonkeydishwasher`, and its clause
/// ends there. The long words of prose are told by their endings.
pub fn is_passphrase(text: &str) -> bool {
    #[rustfmt::skip]
    const ENDINGS: &[&str] = &[
        "al", "ant", "ary", "ate", "ble", "ct", "ed", "ent", "ic", "ing", "ion", "ive", "less",
        "ly", "ory", "ous", "ten",
    ];
    let length = text.bytes().take_while(u8::is_ascii_lowercase).count();
    let (word, rest) = text.split_at(length);
    length >= 12
        && (rest.is_empty() || rest.starts_with([',', '.', ';', '\n', '\r']))
        && !ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Whether letters, capitals and digits take turns as they do in a random string.
pub fn is_scrambled(value: &str) -> bool {
    let turns = value.as_bytes().windows(2).filter(|pair| {
        let is_alphanumeric = pair.iter().all(u8::is_ascii_alphanumeric);
        let is_hump = pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        is_alphanumeric && (is_hump || pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
    });
    let turns = turns.count();
    turns >= 4 && turns * 5 >= value.len()
}
