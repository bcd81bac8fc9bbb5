//! One handle's copy of what the store holds of a session, and every write to it.
//!
//! Invariants: the copy is of one moment; a write that another handle has overtaken fails with a
//! conflict; only adding to a session puts it in the store, so a forgotten one stays forgotten.

mod adoption;
mod edit;
mod import;
mod marks;
mod matching;
mod records;
mod sections;
mod sent;
mod view;

use std::sync::Arc;

use creel_support::blocking::off_thread;

pub use adoption::adopter;
pub use import::Imported;
pub use matching::Source;
pub use records::{Record, Records, parse};
pub use sent::Sent;

use crate::error::Result;
use crate::guard::Draft;
use crate::log::Log;
use crate::store::{Checkpoint, Durability, Head, SessionId, Store, StoreError, Tx};

/// What a transaction does, apart from storing what was waiting for one.
pub trait Change<T>: FnOnce(&Tx) -> Result<T, StoreError> {}
impl<T, F: FnOnce(&Tx) -> Result<T, StoreError>> Change<T> for F {}

/// It lasts as long as its handle, and is read again whenever another handle has written.
#[derive(Clone)]
pub struct History {
    pub name: Arc<str>,
    pub log: Log,
    /// The summary that built-in compaction last left.
    pub checkpoint: Option<Checkpoint>,
    pub records: Records,
    /// How often this log was compacted.
    pub compactions: Record<u32>,
    pub bookmark: Record<Option<String>>,
    pub last_request: Record<Option<Sent>>,
    /// The last plan that the host accepted, and the locator of the engine that made it.
    pub accepted: Option<Arc<Draft>>,
    pub last_engine: Record<Option<String>>,
    /// How often the copy was read again. What others derive from it is good until this moves.
    pub reloads: u64,
    /// None while the session is not in the store.
    head: Option<Head>,
    /// The stored session that writes go to. A detached copy has none.
    id: Option<SessionId>,
    is_plan_unsaved: bool,
    /// Whether the last request began with another prefix than the one that the store knows of.
    is_prefix_unsaved: bool,
}

impl History {
    pub fn new(store: &Store, name: &str) -> Self {
        Self {
            name: name.into(),
            log: Log::empty(store),
            checkpoint: None,
            records: Records::default(),
            compactions: Record::of_log("compactions"),
            bookmark: Record::of_log("bookmark"),
            last_request: Record::of_log(sent::RECORD),
            accepted: None,
            last_engine: Record::of_session("engine"),
            reloads: 0,
            head: None,
            id: None,
            is_plan_unsaved: false,
            is_prefix_unsaved: false,
        }
    }

    pub fn store(&self) -> &Store {
        self.log.store()
    }

    /// The stored session that writes go to, if there is one.
    pub fn id(&self) -> Option<SessionId> {
        self.id
    }

    /// Cuts the copy off from its stored session, so that nothing done with it is kept.
    pub fn detach(&mut self) {
        self.id = None;
        self.reloads += 1;
    }

    /// Catches up with what other handles have written.
    pub fn refresh(&mut self) -> Result<()> {
        let head = self.store().head(&self.name)?;
        match head == self.head {
            true => self.sync_records(),
            false => self.load(head),
        }
    }

    /// Has the next refresh read everything again, whether or not the session seems to have moved.
    pub fn distrust(&mut self) {
        if let Some(head) = &mut self.head {
            head.revision = -1;
        }
    }

    /// Fails with a conflict if another handle has written since the last refresh.
    pub fn expect_current(&self) -> Result<()> {
        match self.store().head(&self.name)? == self.head {
            true => Ok(()),
            false => Err(StoreError::Conflict.into()),
        }
    }

    /// Puts the session in the store if it is not there.
    pub fn create(&mut self) -> Result<()> {
        if self.head.is_none() {
            self.store().write(Durability::Derived, |tx| {
                match tx.add_session(&self.name, None)? {
                    Some(id) => tx.start_log(id, None, 0).map(drop),
                    None => Ok(()),
                }
            })?;
            self.refresh()?;
        }
        Ok(())
    }

    /// Whether anything waits to be stored.
    pub fn is_unsaved(&self) -> bool {
        self.id.is_some() && (self.is_plan_unsaved || !self.records.unsaved.is_empty())
    }

    /// Like [`is_unsaved`](Self::is_unsaved), but a request that only continues the last one can
    /// wait for its reply. That spares most requests a write.
    pub fn needs_saving(&self) -> bool {
        let has_news = self.records.unsaved.keys().any(|name| name != sent::RECORD);
        self.is_unsaved() && (has_news || self.is_plan_unsaved || self.is_prefix_unsaved)
    }

    /// Runs one transaction, which also stores what was waiting.
    pub fn write<T>(&mut self, durability: Durability, change: impl Change<T>) -> Result<T> {
        let written = self.transaction(durability, change)?()?;
        Ok(self.finish(written))
    }

    /// Like [`write`](Self::write), but other tasks run while it waits for the disk or a lock.
    pub async fn write_async<T: Send + 'static>(
        &mut self,
        change: impl Change<T> + Send + 'static,
    ) -> Result<T> {
        let transaction = self.transaction(Durability::Derived, change)?;
        let written = match self.store().is_in_memory() {
            true => transaction()?,
            false => off_thread(transaction).await?,
        };
        Ok(self.finish(written))
    }

    /// Passes changes of its own records on, or takes over newer ones.
    pub fn sync_records(&mut self) -> Result<()> {
        self.compactions.sync(&mut self.records)?;
        self.bookmark.sync(&mut self.records)?;
        self.last_request.sync(&mut self.records)?;
        Ok(self.last_engine.sync(&mut self.records)?)
    }

    fn load(&mut self, head: Option<Head>) -> Result<()> {
        self.sync_records()?;
        let store = self.store().clone();
        let (mut rows, mut plan, mut checkpoint) = (Vec::new(), None, None);
        let mut log = Log::empty(&store);
        if let Some(head) = head {
            (rows, plan) = (store.memos(head.id)?, store.plan(head.log)?);
            // Format 1 could store a model's refusal as a summary. The history is still there.
            checkpoint = (store.checkpoint(head.log)?)
                .filter(|it| !(it.unscreened && crate::summary::is_refusal(&it.summary)))
                .map(Checkpoint::screened);
            // The log is read last, so that nothing else can point past its end.
            log = self.log.reopen(head.log)?;
        }
        self.accepted = parse(plan.as_deref())?;
        let id = head.map(|head| head.id);
        if std::mem::replace(&mut self.id, id) != id {
            self.records = Records::default();
        }
        self.records.reload(rows);
        self.records.log = head.map(|head| head.log);
        (self.head, self.log, self.checkpoint) = (head, log, checkpoint);
        self.is_plan_unsaved = false;
        self.reloads += 1;
        self.sync_records()
    }

    /// A write that borrows nothing of this copy. It gives the session's new revision too.
    fn transaction<T, C: Change<T>>(
        &mut self,
        durability: Durability,
        change: C,
    ) -> Result<impl FnOnce() -> Result<(T, i64), StoreError> + use<T, C>> {
        self.sync_records()?;
        let (id, log) = (self.id.ok_or(StoreError::Conflict)?, self.log.id());
        let (store, rows) = (self.store().clone(), self.records.unsaved.clone());
        let plan = self.accepted.clone().filter(|_| self.is_plan_unsaved);
        Ok(move || {
            store.write(durability, |tx| {
                let revision = tx.touch(id)?;
                for (name, json) in &rows {
                    tx.set_memo(id, name, json)?;
                }
                if let Some(plan) = plan {
                    let json = serde_json::to_string(&plan).map_err(StoreError::damaged)?;
                    tx.set_plan(log, &json)?;
                }
                Ok((change(tx)?, revision))
            })
        })
    }

    fn finish<T>(&mut self, (value, revision): (T, i64)) -> T {
        self.records.mark_saved();
        (self.is_plan_unsaved, self.is_prefix_unsaved) = (false, false);
        // After a gap, another handle has written too, and the next refresh must see that.
        if let Some(head) = self.head.as_mut().filter(|it| it.revision + 1 == revision) {
            head.revision = revision;
        }
        value
    }
}
