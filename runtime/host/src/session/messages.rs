//! The calls that change which messages a session holds. They block until the disk has them.

use super::history::Source;
use super::{Imported, RESTARTS, Session, history::History};
use crate::error::{Error, Result};
use crate::log::{Keyed, Prepared};
use crate::store::{Checkpoint, StoreError};
use crate::transcript::Outline;

impl Session {
    /// Adds messages to the log, all or none. They are on disk when this returns. One whose key the
    /// log has already is skipped. Returns how many were added.
    pub fn append(&mut self, messages: impl IntoIterator<Item = impl Into<Keyed>>) -> Result<u32> {
        let prepared = Prepared::all(messages.into_iter().map(Into::into).collect())?;
        // A conflict means that another writer got on, so trying again cannot go on for ever.
        self.add(usize::MAX, |history| history.append(&prepared))
    }

    /// Makes the log hold these messages from place `from` on. Those that it has there already are
    /// skipped, and at the first that differs it branches. Returns how many were added.
    ///
    /// A changed system prompt or a moved cache mark is no difference. Contexts get the newest.
    pub fn sync(&mut self, from: u32, messages: &[Keyed]) -> Result<u32> {
        self.add(RESTARTS, |history| {
            history.sync(from, messages.iter().cloned().map(Ok), Source::Live)
        })
    }

    /// Adds what the log lacks of a transcript, so that importing again doubles nothing. A log that
    /// is ahead of the transcript is left alone, and one with another beginning is an error.
    pub fn import(&mut self, transcript: impl Into<Outline>) -> Result<Imported> {
        let mut outline = transcript.into();
        let imported = self.add(RESTARTS, |history| history.import(&mut outline))?;
        self.save().map(|()| imported)
    }

    /// Makes the log equal to the end of a transcript that has the last word, cutting the log back
    /// or branching it if need be.
    pub fn mirror(&mut self, transcript: impl Into<Outline>) -> Result<Imported> {
        let mut outline = transcript.into();
        let imported = self.add(RESTARTS, |history| history.mirror(&mut outline))?;
        self.save().map(|()| imported)
    }

    /// Records that the embedder's compactor has replaced all before `first_kept` with a summary.
    pub fn record_checkpoint(&mut self, summary: impl Into<String>, first_kept: u32) -> Result<()> {
        let checkpoint = Checkpoint {
            summary: summary.into(),
            first_kept,
            ..Checkpoint::default()
        };
        self.refresh()?;
        self.history.check_place(first_kept)?;
        self.add(RESTARTS, |history| {
            history.check_place(first_kept)?;
            history.add_checkpoint(history.log.len(), checkpoint.clone())
        })?;
        self.save()
    }

    /// Branches the log at `length` messages. The rest stay in the store, out of every context.
    pub fn rewind(&mut self, length: u32) -> Result<()> {
        self.edit(RESTARTS, |session| session.history.branch(length))
    }

    /// Starts an empty log. The old one stays in the store, out of every context and search.
    pub fn reset(&mut self) -> Result<()> {
        self.reset_keeping(0)
    }

    /// Starts a new log with copies of the last `kept` messages.
    pub fn reset_keeping(&mut self, kept: u32) -> Result<()> {
        self.refresh()?;
        self.budget.lift_restrictions();
        self.edit(RESTARTS, |session| session.history.reset(kept))
    }

    /// An edit that puts the session in the store first, if it is not there.
    fn add<T>(
        &mut self,
        restarts: usize,
        mut change: impl FnMut(&mut History) -> Result<T>,
    ) -> Result<T> {
        self.edit(restarts, |session| {
            session.create()?;
            change(&mut session.history)
        })
    }

    /// Makes a change to the session as the store has it, again if another handle got there first.
    fn edit<T>(
        &mut self,
        mut restarts: usize,
        mut change: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        loop {
            match self.refresh().and_then(|()| change(self)) {
                Err(Error::Store(StoreError::Conflict)) if restarts > 0 => restarts -= 1,
                result => return self.sync_parts().and(result),
            }
        }
    }
}
