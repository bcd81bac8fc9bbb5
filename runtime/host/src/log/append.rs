//! Turning messages into rows. The slow work is done here, before any lock is taken.

use std::iter::repeat;

use rayon::prelude::*;

use super::{Log, Result};
use crate::keywords::Keywords;
use crate::message::{Message, PartKind};
use crate::store::{Body, NewRow, NewRows, StoreError};
use creel_core::linker::{Linker, Unlinked};
use creel_support::blocking::blocking;

/// A message, with the embedder's own name for it.
#[derive(Clone, Debug)]
pub struct Keyed {
    /// The message.
    pub message: Message,
    /// Makes appending it idempotent: a key that the log has is not appended again.
    pub key: Option<String>,
}

impl From<Message> for Keyed {
    fn from(message: Message) -> Self {
        Self { message, key: None }
    }
}

/// A message that has been parsed, counted and compressed.
pub(crate) struct Prepared {
    pub source: Keyed,
    unlinked: Unlinked,
    body: Body,
    pub(super) keywords: Keywords,
}

/// Below this, waking other threads costs more than it saves.
const PARALLEL_BYTES: usize = 32 << 10;
const BATCH_BYTES: usize = 1 << 20;

impl Prepared {
    pub fn all(messages: Vec<Keyed>) -> Result<Vec<Self>> {
        let bytes: usize = messages.iter().map(|it| it.message.json().len()).sum();
        if bytes < PARALLEL_BYTES {
            return messages.into_iter().map(Self::new).collect();
        }
        blocking(|| messages.into_par_iter().map(Self::new).collect())
    }

    /// As many of the messages as one transaction takes without holding others up.
    pub fn batch<E: From<StoreError>>(
        messages: &mut impl Iterator<Item = Result<Keyed, E>>,
    ) -> Result<Vec<Self>, E> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(keyed) = messages.next().transpose()?
        {
            bytes += keyed.message.json().len() + 256;
            batch.push(keyed);
        }
        Ok(Self::all(batch)?)
    }

    fn new(source: Keyed) -> Result<Self> {
        let content = source.message.content();
        Ok(Self {
            unlinked: Unlinked {
                format: source.message.format(),
                shape: content.shape(),
                bytes: source.message.json().len() as u32,
                fingerprint: source.message.fingerprint(),
            },
            body: Body::pack(&source.message)?,
            keywords: Keywords::of(&content),
            source,
        })
    }
}

impl Log {
    /// The rows that would continue this log. Replies are marked as answering `request`.
    pub(crate) fn rows<'a>(&self, new: &[&'a Prepared], request: u64) -> Result<NewRows<'a>> {
        self.rows_answering(new, repeat(request))
    }

    /// Like [`rows`](Self::rows), with the digest of a request for each message.
    pub(super) fn rows_answering<'a>(
        &self,
        new: &[&'a Prepared],
        requests: impl IntoIterator<Item = u64>,
    ) -> Result<NewRows<'a>> {
        let parts = new.iter().flat_map(|message| &message.unlinked.shape.parts);
        let results = parts.filter(|part| part.kind == PartKind::Result);
        let mut ids: Vec<_> = results.map(|result| result.id).collect();
        ids.sort_unstable();
        let mut linker = Linker::resume(self, &ids)?;
        let row = |(prepared, request): (&&'a Prepared, u64)| {
            let header = linker.link(prepared.unlinked.clone(), request);
            NewRow::new(prepared.source.key.as_deref(), &prepared.body, header)
        };
        Ok(NewRows {
            messages: new.iter().zip(requests).map(row).collect::<Result<_>>()?,
            blocks: self.blocks_completed_by(new)?,
        })
    }
}
