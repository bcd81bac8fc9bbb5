//! What the host remembers about a session between requests: named JSON values, and the last plan.
//!
//! Each value is a row of its own, so handles that change different ones never undo each other.

use rusqlite::{Connection, params};

use super::{Result, SessionId, Store, Tx, all, first};

impl Store {
    /// Every memo of a session, as its name and its JSON.
    pub fn memos(&self, session: SessionId) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, value FROM memos WHERE session = ?";
        self.read(|db| all(db, sql, [session]))
    }

    /// One memo of a session.
    pub fn memo(&self, session: SessionId, name: &str) -> Result<Option<String>> {
        self.read(|db| memo(db, session, name))
    }

    /// The last plan that was accepted for a log, as JSON.
    pub fn plan(&self, log: i64) -> Result<Option<String>> {
        let row =
            self.read(|db| first(db, "SELECT plan FROM accepted_plans WHERE log = ?", [log]))?;
        Ok(row.map(|(plan,)| plan))
    }
}

impl Tx<'_> {
    /// One memo as this transaction sees it, for a change that depends on the old value.
    pub fn memo(&self, session: SessionId, name: &str) -> Result<Option<String>> {
        memo(self.0, session, name)
    }

    /// Nothing is stored for a session that has been erased.
    pub fn set_memo(&self, session: SessionId, name: &str, json: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO memos SELECT id, ?2, ?3 FROM sessions WHERE id = ?1";
        self.run(sql, params![session, name, json]).map(drop)
    }

    /// Nothing is stored for a log that its session has left, or whose session has been erased.
    pub fn set_plan(&self, log: i64, plan: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO accepted_plans SELECT logs.id, ?2 FROM logs
                   JOIN sessions ON sessions.id = session WHERE logs.id = ?1 AND log = ?1";
        self.run(sql, params![log, plan]).map(drop)
    }
}

fn memo(db: &Connection, session: SessionId, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM memos WHERE session = ? AND name = ?";
    Ok(first(db, sql, params![session, name])?.map(|(json,)| json))
}
