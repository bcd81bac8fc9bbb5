//! The cache of summaries. It is kept by session, so that forgetting one takes its summaries along.

use rusqlite::params;

use super::{Durability, Result, SessionId, Store, first};

impl Store {
    pub fn summary(&self, session: SessionId, key: &[u8]) -> Result<Option<String>> {
        let sql = "SELECT summary FROM summaries WHERE session = ? AND key = ?";
        let row = self.read(|db| first(db, sql, params![session, key]))?;
        Ok(row.map(|(summary,)| summary))
    }

    /// Does nothing if the session was forgotten while the summary was being written.
    pub fn add_summary(&self, session: SessionId, key: &[u8], summary: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO summaries SELECT id, ?, ? FROM sessions WHERE id = ?";
        self.write(Durability::Derived, |tx| {
            tx.run(sql, params![key, summary, session]).map(drop)
        })
    }
}
