//! Which sessions hold a message. There may be several, since a fork shares those of its source.

use super::erase::FAMILY;
use super::{Result, Store, all, first};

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
    /// The sessions outside this one's family that share messages with it, each with how many. Those
    /// that share most come first.
    pub fn sharers(&self, name: &str) -> Result<Vec<(String, u32)>> {
        // `up` is what the family's logs hold or continue, and `down` adds what continues that.
        let sql = format!(
            "WITH RECURSIVE {FAMILY},
                 up (log, shared) AS (
                     SELECT logs.id, length FROM family JOIN logs ON session = family.id UNION
                     SELECT base, start FROM up JOIN logs ON id = log WHERE base NOT NULL),
                 down (log, shared) AS (
                     SELECT log, max(shared) FROM up GROUP BY log UNION
                     SELECT id, min(shared, start) FROM down JOIN logs ON base = log
                     WHERE id NOT IN (SELECT log FROM up))
             SELECT name, max(shared) AS most FROM down
             JOIN logs ON logs.id = down.log JOIN sessions ON sessions.id = session
             WHERE session NOT IN (SELECT id FROM family) GROUP BY name ORDER BY most DESC, name"
        );
        self.read(|db| all(db, &sql, [name]))
    }

    /// The session that has the message with this key. Of several, it is the one with the fewest
    /// messages after it, and then the one changed last.
    pub fn holder(&self, key: &str, bookmark: Option<&str>) -> Result<Option<Holder>> {
        let sql = "WITH RECURSIVE heirs (log, seq) AS (
                       SELECT row >> 32, row & 0xffffffff FROM keys WHERE key = ?1 UNION ALL
                       SELECT id, seq FROM heirs CROSS JOIN logs
                       WHERE base = heirs.log AND start > seq AND id > base)
                   SELECT name, seq, length FROM heirs
                   CROSS JOIN logs ON logs.id = heirs.log
                   CROSS JOIN sessions ON sessions.id = session AND sessions.log = logs.id
                   WHERE ?2 IS NULL OR ?2 = (
                       SELECT value ->> 'value' FROM memos
                       WHERE memos.session = sessions.id AND memos.name = 'bookmark')
                   ORDER BY length - seq, updated_ms DESC LIMIT 1";
        let row = self.read(|db| first(db, sql, (key, bookmark)))?;
        Ok(row.map(|(session, seq, length)| Holder {
            session,
            seq,
            length,
        }))
    }
}
