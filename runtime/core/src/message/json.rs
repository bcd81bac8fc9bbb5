//! JSON read and edited in place.
//!
//! Values stay as the text that they came in, so an edit keeps every other member's spelling and
//! order, and reading a field costs no more than skipping the rest.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// An object's members in order, each value as JSON text.
#[derive(Clone, Default)]
pub struct Object<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// The object, or an error if `json` is anything else.
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The object, or an empty one if `json` is anything else.
    pub fn lenient(json: &'a str) -> Self {
        Self::parse(json).unwrap_or_default()
    }

    /// A member's JSON, null included. Of repeated keys the last counts, as in JavaScript.
    pub fn member(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        Some(value)
    }

    /// A member's JSON, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.member(key).filter(|&json| json != "null")
    }

    /// A member's text, if it is a string.
    pub fn string(&self, key: &str) -> Option<Cow<'_, str>> {
        string(self.get(key)?)
    }

    /// A member as [`text`] reads it. Empty if it is absent.
    pub fn text(&self, key: &str) -> Cow<'_, str> {
        self.get(key).map(text).unwrap_or_default()
    }

    /// The text of the first of these members that has any.
    pub fn first_text(&self, keys: &[&str]) -> Cow<'_, str> {
        let mut texts = keys.iter().map(|key| self.text(key));
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// A member's text, unless it is absent or only white space.
    pub fn unless_blank(&self, key: &str) -> Option<Cow<'_, str>> {
        Some(self.text(key)).filter(|text| !text.trim_start().is_empty())
    }

    /// The length of a member's JSON, which is 0 if it is absent.
    pub fn length(&self, key: &str) -> usize {
        self.get(key).map_or(0, str::len)
    }

    /// Whether any of these members is present and not null.
    pub fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.get(key).is_some())
    }

    /// Whether a member is this string.
    pub fn is(&self, key: &str, text: &str) -> bool {
        self.string(key).is_some_and(|value| value == text)
    }

    /// Whether a member is `true`.
    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    /// A member that is an object. Empty if it is anything else.
    pub fn object(&self, key: &str) -> Object<'_> {
        self.get(key).map(Object::lenient).unwrap_or_default()
    }

    /// The elements of a member that is an array. Empty if it is anything else.
    pub fn array(&self, key: &str) -> Vec<&str> {
        self.get(key).and_then(array).unwrap_or_default()
    }

    /// Sets a member to some JSON text, in its old place if it had one.
    pub fn set(&mut self, key: &'a str, json: impl Into<Cow<'a, str>>) {
        let at = self.0.iter().position(|(name, _)| name == key);
        self.remove(key);
        let at = at.unwrap_or(self.0.len());
        self.0.insert(at, (key.into(), json.into()));
    }

    /// Removes every member with this key.
    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.0.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            write!(f, "{comma}{}:{value}", quote(key))?;
        }
        f.write_str("}")
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Object<'de>, M::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    members.push((string(key.get()).unwrap_or_default(), value.get().into()));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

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
    format!("[{}]", elements.join(","))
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
pub(super) fn nests_deeper(json: &str, limit: usize) -> bool {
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
