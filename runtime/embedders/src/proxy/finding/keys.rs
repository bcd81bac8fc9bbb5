//! The keys under which a client's messages are stored.
//!
//! A message's key is a hash of it and of all that came before it. So only a request that holds the
//! whole of a history can name its end, and one look-up says how much of a request is known.
//!
//! Keys are stored, so the bytes that go into one must not change.

use creel::message::Part;
use creel::{Format, Message};
use xxhash_rust::xxh3::Xxh3Default;
use xxhash_rust::xxh3::xxh3_128;

const SENT: &str = "sent:";
const SHOWN: &str = "shown:";

/// Stands for a history, up to some message.
#[derive(Clone, Copy)]
pub struct Chain(u128);

impl Chain {
    pub fn new(format: Format) -> Self {
        Self(format as u128)
    }

    /// The history with one more message.
    pub fn then(self, fingerprint: u64) -> Self {
        let mut bytes = [0; 24];
        bytes[..16].copy_from_slice(&self.0.to_le_bytes());
        bytes[16..].copy_from_slice(&fingerprint.to_le_bytes());
        Self(xxh3_128(&bytes))
    }

    /// The key of the history's last message.
    pub fn key(self) -> String {
        format!("{SENT}{:032x}", self.0)
    }

    /// The key of a reply to this history in which the model used the engine's tools. The log has
    /// all that the model wrote and read, and the client has one reply without the `hidden` tools'
    /// calls. Clients respell a reply, so only its words and the ids of its calls count.
    pub fn key_of_shown(self, reply: &[Message], hidden: impl Fn(&str) -> bool) -> String {
        let (mut words, mut calls) = (Xxh3Default::new(), String::new());
        words.update(&self.0.to_le_bytes());
        for part in reply.iter().flat_map(|message| message.content().parts) {
            match part {
                Part::Text(text) => {
                    (text.split_whitespace()).for_each(|word| words.update(word.as_bytes()));
                }
                Part::Call { id, name, .. } if !hidden(&name) => calls.extend(["\n", &id]),
                _ => {}
            }
        }
        words.update(calls.as_bytes());
        format!("{SHOWN}{:032x}", words.digest128())
    }
}

/// Whether a key ends a reply in which the model used the engine's tools.
pub fn is_of_shown(key: &str) -> bool {
    key.starts_with(SHOWN)
}
