//! Which session holds the message that has a key.

use super::{Result, Store, first};

/// A session whose present log has a certain message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holder {
    /// Its name.
    pub session: String,
    /// The message's place in its log.
    pub seq: u32,
    /// The length of that log.
    pub length: u32,
}

impl Store {
    /// Of several, the one with the fewest messages after it, and then the one changed last.
    pub fn holder(&self, key: &str) -> Result<Option<Holder>> {
        let sql = "WITH RECURSIVE heirs (log, seq) AS (
                       SELECT row >> 32, row & 0xffffffff FROM bodies WHERE key = ? UNION ALL
                       SELECT id, seq FROM heirs CROSS JOIN logs
                       WHERE base = heirs.log AND start > seq AND id > base)
                   SELECT name, seq, length FROM heirs
                   CROSS JOIN logs ON logs.id = heirs.log
                   CROSS JOIN sessions ON sessions.id = session AND sessions.log = logs.id
                   ORDER BY length - seq, updated_ms DESC LIMIT 1";
        let row = self.read(|db| first(db, sql, [key]))?;
        Ok(row.map(|(session, seq, length)| Holder {
            session,
            seq,
            length,
        }))
    }
}
