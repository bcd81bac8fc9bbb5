//! What a session has spent on models, added up over all its handles and processes.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Ledger;
use crate::store::{Durability, Result, SessionId, Store, StoreError};

const MEMO: &str = "ledger";

/// The accounts in use, so that the handles and forks in one process see each other's spending at once.
#[derive(Default)]
pub struct Accounts(Mutex<HashMap<SessionId, Weak<Account>>>);

#[derive(Default)]
pub struct Account {
    pub ledger: Arc<Mutex<Ledger>>,
    /// None if it belongs to no stored session.
    pub session: Option<SessionId>,
    /// The ledger as the store last had it. The difference is this process's to add.
    stored: Mutex<Ledger>,
}

impl Accounts {
    pub fn of(&self, session: SessionId) -> Arc<Account> {
        let mut open = self.0.lock();
        open.get(&session)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                open.retain(|_, account| account.strong_count() > 0);
                let account = Arc::new(Account {
                    session: Some(session),
                    ..Account::default()
                });
                open.insert(session, Arc::downgrade(&account));
                account
            })
    }
}

impl Account {
    /// Takes in what other processes have spent.
    pub fn reload(&self, store: &Store) -> Result<()> {
        // If it is locked, a save or a reload is under way that does the same.
        match (self.session, self.stored.try_lock()) {
            (Some(session), Some(mut stored)) => {
                self.rebase(&mut stored, store.memo(session, MEMO)?)
            }
            _ => Ok(()),
        }
    }

    pub fn is_unsaved(&self) -> bool {
        // If it is locked, a save is under way that may have missed the newest spending.
        (self.stored.try_lock()).is_none_or(|stored| *stored != *self.ledger.lock())
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        let mut stored = self.stored.lock();
        if let Some(session) = self.session
            && *stored != *self.ledger.lock()
        {
            *stored = store.write(Durability::Derived, |tx| {
                self.rebase(&mut stored, tx.memo(session, MEMO)?)?;
                let ledger = self.ledger.lock().clone();
                tx.set_memo(session, MEMO, &serde_json::json!(ledger).to_string())?;
                Ok(ledger)
            })?;
        }
        Ok(())
    }

    /// The row of a session that was erased is gone, and its forks go on with what they knew.
    fn rebase(&self, stored: &mut Ledger, row: Option<String>) -> Result<()> {
        if let Some(row) = row {
            let newer = serde_json::from_str(&row).map_err(StoreError::damaged)?;
            self.ledger.lock().rebase(stored, &newer);
            *stored = newer;
        }
        Ok(())
    }
}
