//! Continuing a log from a known place, for an embedder that is shown the whole history each time.

use super::Session;
use super::summaries::PAYER;
use crate::error::{Error, Result};
use crate::log::Keyed;
use crate::store::{Durability, StoreError};

impl Session {
    /// Adds messages straight after [`log`](Self::log), or fails with [`StoreError::Conflict`] if
    /// another handle has changed that. Unlike [`append`](Self::append) it keeps no cache marks and
    /// does not wait for the disk: the messages outlast a killed process, but not a power cut.
    pub fn extend(&mut self, messages: Vec<Keyed>) -> Result<()> {
        let length = self.log().len();
        self.create()?;
        if self.log().len() != length {
            return Err(StoreError::Conflict.into());
        }
        let added = self.history.extend(messages);
        self.sync_parts().and(added).map(drop)
    }

    /// Starts a session that continues the first `length` messages of [`log`](Self::log), with the
    /// engine's state of that time. No message is copied. Unlike a subagent, it is forgotten only
    /// by its own name, or with the `parent` that is given. If it continues any message, it also
    /// shares that parent's limits on spending.
    pub fn fork(&self, name: &str, length: u32, parent: Option<&Session>) -> Result<Session> {
        self.history.check_place(length)?;
        let payer = parent.filter(|_| length > 0);
        let payer = payer.map(|it| it.runner.summaries.payer_memo());
        let parent = parent.map(|it| it.history.id().ok_or(StoreError::Conflict));
        let parent = parent.transpose()?;
        let added = self.history.store().write(Durability::Derived, |tx| {
            let added = tx.add_session(name, parent)?;
            if let (Some(id), Some(payer)) = (added, &payer) {
                tx.set_memo(id, PAYER, payer)?;
            }
            let branch = |id| tx.branch(id, self.log().segments(), length);
            added.map(branch).transpose()
        })?;
        added.ok_or_else(|| Error::SessionExists(name.into()))?;
        self.open_heir(name)
    }

    /// Opens a session that was just started from this one, with what this one has learnt.
    pub(super) fn open_heir(&self, name: &str) -> Result<Session> {
        let mut session = self.runtime.session(name, self.engine())?;
        session.runner.inherit(&self.runner);
        session.budget.inherit(&self.budget);
        *session.history.last_engine = Some(self.engine().locator().into());
        Ok(session)
    }
}
