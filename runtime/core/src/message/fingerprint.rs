//! A hash of a message that stays the same when a client sends it again in another spelling.
//!
//! Fingerprints are stored, so the hash is made of explicit bytes alone and must never change.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::json;

/// Marks that clients move from one message to the next as a conversation grows.
const CACHE_MARKS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

/// Hashes a message in one pass over its JSON.
pub fn of(message: &str) -> u64 {
    let hash = |seed: u8, bytes: &[u8]| xxh3_64_with_seed(bytes, seed.into());
    fingerprint_with(message, &hash)
}

/// A message's fingerprint by another function of a seed and some bytes, such as a keyed one.
pub fn fingerprint_with(message: &str, hash: &dyn Fn(u8, &[u8]) -> u64) -> u64 {
    let (message, level) = (json::mend(message), Level::Structure);
    let hashed =
        Hasher { level, hash }.deserialize(&mut serde_json::Deserializer::from_str(&message));
    // Only a number too large for a float gets a valid message here.
    hashed.map_or_else(
        |_| hash(0, json::canonical(&message).as_bytes()),
        |value| value.hash,
    )
}

/// What a JSON value is to its message.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The message, one of its blocks or calls, or a list of those.
    Structure,
    /// Anything else, such as a call's arguments, in which every member counts.
    Data,
}

#[derive(Clone, Copy)]
struct Hashed {
    hash: u64,
    /// For a block that holds nothing but text, the hash of that text.
    only_text: Option<u64>,
}

#[derive(Clone, Copy)]
struct Hasher<'a> {
    level: Level,
    hash: &'a dyn Fn(u8, &[u8]) -> u64,
}

impl Hasher<'_> {
    /// The seed keeps apart values of different types that have the same bytes.
    fn hashed(self, seed: u8, bytes: &[u8]) -> Hashed {
        Hashed {
            hash: (self.hash)(seed, bytes),
            only_text: None,
        }
    }

    fn string(self, text: &str) -> u64 {
        self.hashed(b's', text.as_bytes()).hash
    }

    fn combined(self, seed: u8, hashes: impl Iterator<Item = u64>) -> Hashed {
        self.hashed(seed, &Vec::from_iter(hashes.flat_map(u64::to_le_bytes)))
    }
}

impl<'de> DeserializeSeed<'de> for Hasher<'_> {
    type Value = Hashed;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Hashed, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Hasher<'_> {
    type Value = Hashed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Hashed, E> {
        Ok(self.hashed(b'0', &[]))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Hashed, E> {
        Ok(self.hashed(b'b', &[value.into()]))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Hashed, E> {
        Ok(self.hashed(b'i', &i128::from(value).to_le_bytes()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Hashed, E> {
        Ok(self.hashed(b'i', &i128::from(value).to_le_bytes()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Hashed, E> {
        // Python writes `1.0` where JavaScript writes `1`.
        Ok(match value as i128 {
            whole if whole as f64 == value => self.hashed(b'i', &whole.to_le_bytes()),
            _ => self.hashed(b'f', &value.to_le_bytes()),
        })
    }

    fn visit_str<E>(self, value: &str) -> Result<Hashed, E> {
        Ok(self.hashed(b's', value.as_bytes()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Hashed, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = list.next_element_seed(self)? {
            elements.push(element);
        }
        Ok(match elements[..] {
            // A client turns a string into one text block to have somewhere to put a cache mark.
            [
                Hashed {
                    only_text: Some(hash),
                    ..
                },
            ] => Hashed {
                hash,
                only_text: None,
            },
            _ => self.combined(b'[', elements.iter().map(|element| element.hash)),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Hashed, A::Error> {
        let is_structure = self.level == Level::Structure;
        let mut members = std::collections::BTreeMap::new();
        while let Some(key) = map.next_key::<String>()? {
            let level = match &*key {
                key if is_structure && CACHE_MARKS.contains(&key) => {
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
                "content" | "output" | "tool_calls" => self.level,
                _ => Level::Data,
            };
            members.insert(key, map.next_value_seed(Self { level, ..self })?.hash);
        }
        if is_structure {
            // One client writes a field that it does not use as null, and the next leaves it out.
            members.retain(|_, &mut hash| hash != self.hashed(b'0', &[]).hash);
        }
        let is_text = |block_type: &u64| {
            ["text", "input_text", "output_text"]
                .map(|name| self.string(name))
                .contains(block_type)
        };
        let is_only_text =
            is_structure && members.len() == 2 && members.get("type").is_some_and(is_text);
        Ok(Hashed {
            only_text: members.get("text").copied().filter(|_| is_only_text),
            ..self.combined(
                b'{',
                members
                    .iter()
                    .flat_map(|(key, &hash)| [self.string(key), hash]),
            )
        })
    }
}
