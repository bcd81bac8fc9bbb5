//! What clients change in their history from one request to the next: the system prompt, and which
//! messages carry cache marks.
//!
//! Neither makes it another conversation, so the stored messages stay as they are. The client's
//! newest version of each such message is kept beside the log, and is read in its place.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Header, Log, Result};
use crate::message::{Kind, Message};
use crate::store::Body;

/// A log's versions, by the place of their message.
pub(super) type Versions = BTreeMap<u32, Version>;

#[derive(Clone)]
pub(super) struct Version {
    pub message: Message,
    /// Only a new system prompt needs a header of its own.
    pub header: Option<Arc<Header>>,
}

impl Log {
    /// The messages that are read in place of stored ones, oldest first.
    pub(crate) fn versions(&self) -> impl Iterator<Item = (u32, &Message)> {
        (self.versions.iter()).map(|(&seq, version)| (seq, &version.message))
    }

    pub(crate) fn has_version(&self, seq: u32) -> bool {
        self.versions.contains_key(&seq)
    }

    /// This log with exactly these versions.
    pub(crate) fn with_versions(&self, messages: BTreeMap<u32, Message>) -> Result<Self> {
        let mut versions = Versions::new();
        // Another handle may have added a message, and its version, since this snapshot was taken.
        for (seq, message) in messages.into_iter().filter(|(seq, _)| *seq < self.len()) {
            let current = self.header(seq)?;
            let is_unchanged = |old: &&Version| old.message == message;
            let header = match self.versions.get(&seq).filter(is_unchanged) {
                Some(old) => old.header.clone(),
                // The size in bytes stays, since the totals of later messages include it.
                None => (current.shape.kind == Kind::Pinned).then(|| {
                    Arc::new(Header {
                        shape: message.content().shape(),
                        fingerprint: message.fingerprint(),
                        ..Header::clone(&current)
                    })
                }),
            };
            versions.insert(seq, Version { message, header });
        }
        Ok(Self {
            versions: Arc::new(versions),
            ..self.clone()
        })
    }

    pub(super) fn with_stored_versions(&self) -> Result<Self> {
        let unpack = |(seq, body): (u32, Body)| Ok((seq, body.unpack()?));
        let stored = self.store.versions(self.id())?.into_iter();
        self.with_versions(stored.map(unpack).collect::<Result<_>>()?)
    }
}
