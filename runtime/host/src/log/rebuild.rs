//! Deriving headers and index entries again, when another version of creel derived the stored ones.
//!
//! A log is rebuilt when it is first opened, a batch to a transaction. So memory stays bounded,
//! other sessions go on, and a rebuild that is killed resumes where it stopped.

use std::ops::Range;
use std::sync::Arc;

use creel_support::blocking::blocking;

use super::{Log, Prepared, Result};
use crate::store::Durability;

impl Log {
    /// Looks at the segments in these places.
    pub(super) fn rebuild_if_stale(&self, mut places: Range<usize>) -> Result<()> {
        // The oldest segment comes first, since each header depends on those before it.
        while !places.is_empty()
            && let Some((fresh, from)) = self.store.first_stale(&self.segments[places.clone()])?
        {
            places.start += fresh;
            let through_segment = Self {
                store: self.store.clone(),
                segments: self.segments[..=places.start].into(),
                pages: Arc::default(),
                versions: Arc::default(),
            };
            blocking(|| through_segment.rebuild_batch(from))?;
        }
        Ok(())
    }

    fn rebuild_batch(&self, from: u32) -> Result<()> {
        let batch = Prepared::batch(&mut self.keyed(from..self.len()))?;
        let (log, seqs) = (self.id(), from..from + batch.len() as u32);
        let digests = self
            .store
            .request_digests(&self.own_segment().with_seqs(seqs))?;
        let before = self.at_length(from);
        let rows = before.rows_answering(&Vec::from_iter(&batch), digests)?;
        (self.store).write(Durability::Rebuilt, |tx| tx.replace_stale(log, from, &rows))
    }
}
