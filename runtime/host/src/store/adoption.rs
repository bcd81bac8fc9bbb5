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
    /// Gives a session the logs and the subagents of `other`, which ceases to exist.
    pub fn take_logs(&self, session: SessionId, other: SessionId) -> Result<()> {
        for sql in [
            "UPDATE logs SET session = ? WHERE session = ?",
            "UPDATE sessions SET parent = ? WHERE parent = ?",
        ] {
            self.run(sql, [session, other])?;
        }
        self.delete_session(other)
    }

    /// Has a log and those before it precede a session's `first` conversation. The transcript has
    /// none of their resets, so the session's count of those stays as it is.
    pub fn put_before(&self, ended: &ResetLog, session: SessionId, first: &ResetLog) -> Result<()> {
        let sql = "UPDATE logs SET previous = ?, skipped = skipped - ?
                   WHERE session = ? AND conversation = ?";
        let values = [ended.log, ended.resets + 1, session, first.conversation];
        self.run(sql, values).map(drop)
    }

    /// Gives a log the place of `old`, which may be itself, among its session's conversations, and
    /// records how it lies against the transcript: see [`ResetLog`].
    pub fn align_log(&self, log: i64, old: i64, more_resets: i64, prelude: u32) -> Result<()> {
        let sql = "UPDATE logs SET prelude = ?4, (previous, conversation, skipped) = (
                       SELECT previous, conversation, skipped + ?3 FROM logs WHERE id = ?2)
                   WHERE id = ?1";
        self.run(sql, params![log, old, more_resets, prelude])
            .map(drop)
    }
}
