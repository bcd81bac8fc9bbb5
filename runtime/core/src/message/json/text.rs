//! Functions on JSON as text.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// The text of a JSON string, with U+FFFD for half a character. None for any other value.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.contains('\\') {
        return Some(inner.into());
    }
    let text = serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend(json)));
    text.ok().map(Cow::Owned)
}

/// A value as text: a string's own, and the JSON of anything else.
pub fn text(json: &str) -> Cow<'_, str> {
    string(json).unwrap_or_else(|| canonical(json).into())
}

/// The elements of a JSON array. None for any other value.
pub fn array(json: &str) -> Option<Vec<&str>> {
    if !json.starts_with('[') {
        return None;
    }
    let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

/// A text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Some JSON texts as an array.
pub fn list(elements: &[impl std::borrow::Borrow<str>]) -> String {
    // A whole request may be in it, so it is copied only once.
    let bytes: usize = elements.iter().map(|it| it.borrow().len() + 1).sum();
    let mut list = String::with_capacity(bytes + 2);
    list.push('[');
    for (index, element) in elements.iter().enumerate() {
        list.extend([if index == 0 { "" } else { "," }, element.borrow()]);
    }
    list + "]"
}

/// The JSON with each escaped lone surrogate made U+FFFD. JavaScript writes them when it cuts an
/// emoji in two, and providers refuse them.
pub fn mend(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => {
                next = at + 12
            }
            Some(0xd800..=0xdfff) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

/// A stretch of JSON text.
pub enum Span<'a> {
    /// A key or a string value, with its quotes.
    Quoted(&'a str),
    /// Everything between two of those.
    Bare(&'a str),
}

/// Splits valid JSON at the edges of its strings.
pub fn spans(mut json: &str) -> impl Iterator<Item = Span<'_>> {
    std::iter::from_fn(move || {
        let bytes = json.as_bytes();
        if *bytes.first()? != b'"' {
            let bare;
            (bare, json) = json.split_at(memchr::memchr(b'"', bytes).unwrap_or(bytes.len()));
            return Some(Span::Bare(bare));
        }
        let backslashes_before = |at| {
            bytes[..at]
                .iter()
                .rev()
                .take_while(|&&b| b == b'\\')
                .count()
        };
        let close = memchr::memchr_iter(b'"', bytes)
            .skip(1)
            .find(|&at| backslashes_before(at) % 2 == 0);
        let quoted;
        (quoted, json) = json.split_at(close.map_or(bytes.len(), |at| at + 1));
        Some(Span::Quoted(quoted))
    })
}

/// How a byte outside any string changes the depth of nesting.
fn nesting(byte: u8) -> isize {
    isize::from(matches!(byte, b'[' | b'{')) - isize::from(matches!(byte, b']' | b'}'))
}

/// Whether arrays and objects nest more than `limit` deep.
pub fn nests_deeper(json: &str, limit: usize) -> bool {
    let mut openers = memchr::memchr2_iter(b'[', b'{', json.as_bytes());
    if openers.nth(limit).is_none() {
        return false;
    }
    let mut depth = 0;
    spans(json).any(|span| match span {
        Span::Quoted(_) => false,
        Span::Bare(bare) => bare.bytes().any(|byte| {
            depth += nesting(byte);
            depth > limit as isize
        }),
    })
}

/// The JSON without white space between its tokens.
pub fn minify(json: &str) -> String {
    respell(json, Cow::Borrowed)
}

/// The JSON without line breaks: unchanged unless it was laid out over several lines.
pub fn one_line(json: &str) -> Cow<'_, str> {
    match memchr::memchr2(b'\n', b'\r', json.as_bytes()) {
        Some(_) => minify(json).into(),
        None => json.into(),
    }
}

/// The JSON as a provider is sent it, whatever the layout and the escapes of the file that held it.
pub fn canonical(json: &str) -> String {
    respell(json, |quoted| {
        let has_needless_escapes = quoted.contains("\\u") || quoted.contains("\\/");
        match has_needless_escapes.then(|| string(quoted)).flatten() {
            Some(text) => quote(&text).into(),
            None => quoted.into(),
        }
    })
}

fn respell<'a>(json: &'a str, spell: impl Fn(&'a str) -> Cow<'a, str>) -> String {
    let mut out = String::with_capacity(json.len());
    for span in spans(json) {
        match span {
            Span::Quoted(quoted) => out.push_str(&spell(quoted)),
            Span::Bare(bare) => out.extend(bare.split_ascii_whitespace()),
        }
    }
    out
}
