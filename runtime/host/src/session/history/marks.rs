//! Which messages carry a cache mark now.
//!
//! A client moves its marks on with every request, and a provider refuses a request with more than
//! four. So a context has only the marks of the log's versions, and those of the system prompt.

use std::collections::BTreeMap;
use std::ops::Range;

use super::History;
use crate::error::Result;
use crate::message::Message;
use crate::store::{Body, Durability, StoreError};

const MOST_MARKS: usize = 4;

/// The marked messages among some that a caller has just sent.
pub(super) struct Marked {
    /// The places of all that it sent.
    sent: Range<u32>,
    messages: Vec<(u32, Message)>,
}

impl Marked {
    pub fn starting_at(seq: u32) -> Self {
        Self {
            sent: seq..seq,
            messages: Vec::new(),
        }
    }

    /// Takes in the next message.
    pub fn see(&mut self, message: &Message) {
        if message.cache_marks() > 0 {
            self.messages.push((self.sent.end, message.clone()));
        }
        // Only the first ones, which may be system prompts, and the last ones can be used.
        if self.messages.len() > 2 * MOST_MARKS {
            self.messages.remove(MOST_MARKS);
        }
        self.sent.end += 1;
    }
}

impl History {
    /// Replaces the versions of the messages that were just sent. Nothing is written if none changed.
    pub(super) fn update_versions(
        &mut self,
        marked: Marked,
        system_prompts: BTreeMap<u32, Message>,
    ) -> Result<()> {
        let old: BTreeMap<_, _> = self
            .log
            .versions()
            .map(|(seq, it)| (seq, it.clone()))
            .collect();
        let mut new = old.clone();
        new.retain(|seq, _| !marked.sent.contains(seq));
        // Marks from earlier calls leave room for one that the client may have on its tools.
        let sent_marks = marked.messages.iter().map(|(_, it)| it.cache_marks());
        let room = sent_marks.sum::<usize>().clamp(MOST_MARKS - 1, MOST_MARKS);
        new.extend(system_prompts.into_iter().chain(marked.messages));
        self.keep_newest_marks(&mut new, room)?;
        if new == old {
            return Ok(());
        }

        let gone = old.keys().filter(|seq| !new.contains_key(seq));
        let changed = new.iter().filter(|&(seq, it)| old.get(seq) != Some(it));
        let rows = (gone.map(|&seq| Ok((seq, None))))
            .chain(changed.map(|(&seq, message)| Ok((seq, Some(Body::pack(message)?)))))
            .collect::<Result<Vec<_>, StoreError>>()?;
        let (log, length) = (self.log.id(), self.log.len());
        self.write(Durability::Derived, |tx| {
            tx.expect_end(log, length)?;
            (rows.iter()).try_for_each(|(seq, body)| tx.set_version(log, *seq, body.as_ref()))
        })?;
        self.log = self.log.with_versions(new)?;
        Ok(())
    }

    /// Drops the oldest marked versions until there is room. System prompts always stay.
    fn keep_newest_marks(&self, versions: &mut BTreeMap<u32, Message>, room: usize) -> Result<()> {
        let mut marks: usize = versions.values().map(Message::cache_marks).sum();
        for seq in Vec::from_iter(versions.keys().copied()) {
            if marks > room && !self.log.header(seq)?.is_system_prompt() {
                marks -= versions.remove(&seq).map_or(0, |it| it.cache_marks());
            }
        }
        Ok(())
    }
}
