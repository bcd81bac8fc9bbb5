//! Moving the logs of one session into another, as when a chat takes over what was imported for it.

use rusqlite::params;

use super::logs::ResetLog;
use super::{Result, SessionId, Store, Tx, all};

impl Store {
    /// Each session that has a memo of this name, by its name, with the memo's JSON.
    pub fn sessions_with_memo(&self, memo: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT sessions.name, value FROM sessions
                   CROSS JOIN memos ON session = id AND memos.name = ?";
        self.read(|db| all(db, sql, [memo]))
    }
}

impl Tx<'_> {
    /// Gives a session the logs of `other`, which ceases to exist. They come after those that the
    /// session's resets have ended, and its present log is abandoned.
    pub fn take_logs(&self, session: SessionId, other: SessionId, logs: &[ResetLog]) -> Result<()> {
        let sql = "UPDATE logs SET previous = (
                       SELECT previous FROM logs WHERE id = (SELECT log FROM sessions WHERE id = ?1))
                   WHERE id = ?2";
        self.run(sql, [session, logs[0].log])?;
        let sql = "UPDATE logs SET session = ? WHERE session = ?";
        self.run(sql, [session, other])?;
        let sql = "UPDATE sessions SET parent = ? WHERE parent = ?";
        self.run(sql, [session, other])?;
        self.move_to(session, logs[logs.len() - 1].log)?;
        self.delete_session(other)
    }

    /// Passes what was kept for a session's abandoned conversation to its present one.
    pub fn pass_on_conversation(&self, session: SessionId, abandoned: i64) -> Result<()> {
        for table in ["memories", "summaries"] {
            let sql = format!(
                "UPDATE {table} SET conversation = (
                     SELECT conversation FROM logs WHERE id = (SELECT log FROM sessions WHERE id = ?1))
                 WHERE session = ?1 AND conversation = ?2"
            );
            self.run(&sql, [session, abandoned])?;
        }
        Ok(())
    }

    /// Records how a log lies against its transcript: see [`ResetLog`].
    pub fn align_log(&self, log: i64, more_resets: i64, prelude: u32) -> Result<()> {
        let sql = "UPDATE logs SET skipped = skipped + ?, prelude = ? WHERE id = ?";
        self.run(sql, params![more_resets, prelude, log]).map(drop)
    }
}
