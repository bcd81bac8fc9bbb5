//! The cache of summaries. It is kept by session, so that forgetting one takes its summaries along.

use rusqlite::params;

use super::{Durability, Result, SessionId, Store, first};

/// This is room for thousands of summaries in each session. Without a bound, an engine could fill
/// the disk by asking for more.
const CACHE_BYTES: i64 = 16 << 20;
/// What a summary costs beyond its text.
const ROW_BYTES: usize = 128;

impl Store {
    pub fn summary(&self, session: SessionId, key: &[u8]) -> Result<Option<String>> {
        let sql = "SELECT summary FROM summaries WHERE session = ? AND key = ?";
        let row = self.read(|db| first(db, sql, params![session, key]))?;
        Ok(row.map(|(summary,)| summary))
    }

    /// Does nothing if the session was forgotten while the summary was being written.
    pub fn add_summary(
        &self,
        (session, conversation): (SessionId, i64),
        key: &[u8],
        summary: &str,
    ) -> Result<()> {
        let insert = "INSERT OR REPLACE INTO summaries
                      SELECT id, ?2, ?3 + (SELECT ifnull(max(through), 0) FROM summaries
                                           WHERE session = ?1), ?4, ?5
                      FROM sessions WHERE id = ?1 RETURNING through";
        let bytes = (summary.len() + ROW_BYTES) as i64;
        self.write(Durability::Derived, |tx| {
            if let Some((through,)) = first::<(i64,)>(
                tx.0,
                insert,
                params![session, key, bytes, summary, conversation],
            )? {
                let evict = "DELETE FROM summaries WHERE session = ? AND through < ?";
                tx.run(evict, [session, through - CACHE_BYTES])?;
            }
            Ok(())
        })
    }
}
