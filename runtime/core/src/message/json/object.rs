//! A JSON object whose values stay as the text that they came in.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::text::{array, quote, string, text};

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

    /// A member as [`text`](super::text()) reads it. Empty if it is absent.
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
