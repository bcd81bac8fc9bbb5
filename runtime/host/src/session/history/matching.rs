//! Matching the log to a history that the caller holds. Every way of doing that ends here.
//!
//! Messages are compared by the fingerprints in their headers, so no stored message is unpacked.
//! A new system prompt or a moved cache mark is no difference, and only leaves a version behind.

use std::collections::BTreeMap;
use std::iter::Peekable;

use super::History;
use super::marks::Marked;
use crate::error::Result;
use crate::log::{Header, Keyed, Log};
use crate::message::{Kind, Message};
use crate::store::Durability;

/// How many stored keys are read at a time.
const KEYS_AT_ONCE: u32 = 256;

/// Where the caller's history comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A running conversation, whose new replies answer the last request.
    Live,
    /// A transcript that may be older than the log.
    Import,
    /// A transcript that the log must equal, even if that makes the log shorter.
    Mirror,
}

/// The start of the caller's history, as far as the log has it.
pub(super) struct Shared {
    /// The place of the first message that the log lacks.
    pub end: u32,
    /// The system prompts before that place that the caller has changed.
    system_prompts: BTreeMap<u32, Message>,
}

impl History {
    /// Makes the log hold these messages from place `from` on, and returns how many were added.
    pub fn sync(
        &mut self,
        from: u32,
        messages: impl Iterator<Item = Result<Keyed>> + Send,
        source: Source,
    ) -> Result<u32> {
        self.check_place(from)?;
        let mut marked = Marked::starting_at(from);
        let watch = |keyed: &Result<Keyed>| keyed.iter().for_each(|it| marked.see(&it.message));
        let mut messages = messages.inspect(watch).peekable();
        let shared = skip_shared(&self.log, from, &mut messages)?;
        if messages.peek().is_some() || source == Source::Mirror {
            self.branch(shared.end)?;
        }
        let digest = match source {
            Source::Live => self.request_digest(),
            Source::Import | Source::Mirror => 0,
        };
        let added = self.push_all(messages, digest, Durability::Synced)?;
        self.update_versions(marked, shared.system_prompts)?;
        Ok(added)
    }
}

/// Takes from `messages` those that the log has, in order, from place `from` on.
pub(super) fn skip_shared(
    log: &Log,
    from: u32,
    messages: &mut Peekable<impl Iterator<Item = Result<Keyed>>>,
) -> Result<Shared> {
    let mut system_prompts = BTreeMap::new();
    let (mut seq, mut keys, mut first_key) = (from, Vec::new(), from);
    while let Some(Ok(Keyed { message, key })) = messages.peek().filter(|_| seq < log.len()) {
        let header = log.header(seq)?;
        if key.is_some() && seq >= first_key + keys.len() as u32 {
            (keys, first_key) = (log.keys(seq..seq.saturating_add(KEYS_AT_ONCE))?, seq);
        }
        let stored_key = || keys[(seq - first_key) as usize].as_ref();
        let has_other_key =
            (key.as_ref()).is_some_and(|key| stored_key().is_some_and(|it| it != key));
        let is_same = !has_other_key && header.fingerprint == message.fingerprint();
        if replaces_system_prompt(&header, message) {
            // The fingerprint leaves out cache marks, but they change the size.
            if !is_same || log.has_version(seq) || header.bytes as usize != message.json().len() {
                system_prompts.insert(seq, message.clone());
            }
        } else if !is_same {
            break;
        }
        messages.next();
        seq += 1;
    }
    // A message that cannot be read must not pass for one that differs.
    messages.next_if(Result::is_err).transpose()?;
    Ok(Shared {
        end: seq,
        system_prompts,
    })
}

fn replaces_system_prompt(stored: &Header, message: &Message) -> bool {
    stored.is_system_prompt() && message.content().kind == Kind::Pinned
}
