//! Deriving headers and index entries again, when another version of creel derived the stored ones.
//!
//! A log is rebuilt when it is first opened, a batch to a transaction. So memory stays bounded,
//! other sessions go on, and a rebuild that is killed resumes where it stopped.

use std::sync::Arc;

use creel_support::blocking::blocking;

use super::{Log, Prepared, Result, Segment};
use crate::store::Durability;

impl Log {
    pub(crate) fn rebuild_if_stale(&self) -> Result<()> {
        // The oldest segment comes first, since each header depends on those before it.
        while let Some((place, from)) = self.store.first_stale(&self.segments)? {
            let through_segment = Self {
                store: self.store.clone(),
                segments: self.segments[..=place].into(),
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
        let digests = self.store.request_digests(&Segment { log, seqs })?;
        let before = self.at_length(from);
        let rows = before.rows_answering(&Vec::from_iter(&batch), digests)?;
        (self.store).write(Durability::Rebuilt, |tx| tx.replace_stale(log, from, &rows))
    }
}
