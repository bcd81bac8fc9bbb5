//! The few messages of each log that a client last sent in another form than the stored one.

use rusqlite::params;

use super::{Body, Result, SessionId, Store, Tx, all};

impl Store {
    pub fn versions(&self, log: i64) -> Result<Vec<(u32, Body)>> {
        let sql = "SELECT seq, body FROM versions WHERE log = ?";
        let rows = self.read(|db| all::<(_, _)>(db, sql, [log]))?.into_iter();
        Ok(rows.map(|(seq, body)| (seq, Body(body))).collect())
    }
}

impl Tx<'_> {
    /// None removes the version.
    pub fn set_version(&self, log: i64, seq: u32, body: Option<&Body>) -> Result<()> {
        let sql = match body {
            Some(_) => "INSERT OR REPLACE INTO versions VALUES (?, ?, ?)",
            None => "DELETE FROM versions WHERE log = ?1 AND seq = ?2 AND ?3 IS NULL",
        };
        let body = body.map(|body| &body.0);
        self.run(sql, params![log, seq, body]).map(drop)
    }

    /// Gives a branch the versions of its first `at` messages. They are copied for a fork, and
    /// moved when the session itself leaves the old log.
    pub(super) fn pass_versions(
        &self,
        session: SessionId,
        from: i64,
        to: i64,
        at: u32,
    ) -> Result<()> {
        let sql =
            "INSERT INTO versions SELECT ?, seq, body FROM versions WHERE log = ? AND seq < ?";
        self.run(sql, params![to, from, at])?;
        let sql = "DELETE FROM versions WHERE log = (SELECT log FROM sessions WHERE id = ?)";
        self.run(sql, [session]).map(drop)
    }
}
