//! The keys under which a client's messages are stored.
//!
//! A message's key is a hash of it and of all that came before it. So only a request that holds the
//! whole of a history can name its end, and one look-up says how much of a request is known.
//!
//! The model's use of the engine's tools is hidden from the client, and may tell of the system
//! prompt. Two clients with different prompts can send one history, get the same words back and
//! even go on alike. So the keys of that use, and of the next few turns, hold the setup too.
//!
//! Keys are stored, so the bytes that go into one must not change.

use creel::message::{Kind, Part};
use creel::{Format, Message};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::proxy::body::Body;

/// A message that a client sent.
const SENT: &str = "sent:";
/// The end of a reply in which the model used the engine's tools.
const SHOWN: &str = "shown:";
/// The end of a reply that was stored as its session closed, before any client had sent it back.
const CLOSING: &str = "closing:";

/// Stands for a history, up to some message.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Chain(u128);

/// Stands for what a request has beside its history: system prompt, tools and session name.
#[derive(Clone, Copy, PartialEq)]
pub struct Setup(u64);

impl Setup {
    pub fn of(body: &Body, name: Option<&str>) -> Self {
        let mut hasher = Xxh3Default::new();
        for preamble in &body.preambles {
            hasher.update(&preamble.digest.to_le_bytes());
        }
        hasher.update(name.unwrap_or_default().as_bytes());
        Self(hasher.digest())
    }
}

impl Chain {
    /// The empty history, of anyone or of one owner.
    pub fn new(format: Format, owner: Option<&str>) -> Self {
        let start = format!("{format} {}", owner.unwrap_or_default());
        Self(xxh3_128(start.as_bytes()))
    }

    /// For messages of no format and no owner, given by their digests, the history of none of
    /// them, of the first, of the first two, and so on.
    pub fn of_each_start(digests: impl Iterator<Item = u64>) -> Vec<Self> {
        let mut chains = vec![Self(0)];
        for (length, digest) in digests.enumerate() {
            chains.push(chains[length].then(digest));
        }
        chains
    }

    /// The history with one more message.
    pub fn then(self, digest: u64) -> Self {
        let mut bytes = [0; 24];
        bytes[..16].copy_from_slice(&self.0.to_le_bytes());
        bytes[16..].copy_from_slice(&digest.to_le_bytes());
        Self(xxh3_128(&bytes))
    }

    /// The history as only a request in this setup can name it.
    pub fn under(self, setup: Setup) -> Self {
        self.then(setup.0)
    }

    /// The key of the history's last message.
    pub fn key(self) -> String {
        format!("{SENT}{:032x}", self.0)
    }

    /// The key of a reply to this prompt that no client has sent back yet.
    pub fn key_of_closing(self, reply: &[Message]) -> String {
        let end = reply
            .iter()
            .map(Message::fingerprint)
            .fold(self, Self::then);
        format!("{CLOSING}{:032x}", end.0)
    }

    /// The key of a reply to this prompt in which the model used the engine's tools. The log has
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

/// Whether a message is of a reply that a client has sent back, or whose hidden part it may yet need.
pub fn is_of_wanted_reply(key: &str, kind: Kind) -> bool {
    is_of_shown(key) || (key.starts_with(SENT) && kind == Kind::Assistant)
}
