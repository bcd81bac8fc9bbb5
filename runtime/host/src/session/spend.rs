//! What a session has spent on models, added up over all its handles and processes.

use std::sync::Arc;

use parking_lot::Mutex;

use super::history::{Records, parse};
use crate::store::{Durability, Result, SessionId, Store};
use crate::summary::Ledger;

const RECORD: &str = "ledger";

#[derive(Default)]
pub struct Account {
    pub ledger: Arc<Mutex<Ledger>>,
    /// The ledger as the store last had it. The difference is this handle's to add.
    stored: Mutex<Ledger>,
}

impl Account {
    pub fn follow(&self, records: &Records) -> Result<()> {
        self.rebase(&mut self.stored.lock(), records.get(RECORD))
    }

    pub fn is_unsaved(&self) -> bool {
        // If it is locked, a save is under way that may have missed the newest spending.
        (self.stored.try_lock()).is_none_or(|stored| *stored != *self.ledger.lock())
    }

    pub fn save(&self, store: &Store, session: SessionId) -> Result<()> {
        let mut stored = self.stored.lock();
        if *stored != *self.ledger.lock() {
            *stored = store.write(Durability::Derived, |tx| {
                self.rebase(&mut stored, tx.memo(session, RECORD)?.as_deref())?;
                let ledger = self.ledger.lock().clone();
                tx.set_memo(session, RECORD, &serde_json::json!(ledger).to_string())?;
                Ok(ledger)
            })?;
        }
        Ok(())
    }

    fn rebase(&self, stored: &mut Ledger, row: Option<&str>) -> Result<()> {
        let newer = parse(row)?.unwrap_or_default();
        self.ledger.lock().rebase(stored, &newer);
        *stored = newer;
        Ok(())
    }
}
