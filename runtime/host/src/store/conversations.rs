//! The conversations in the store: what each session held between two resets.

use super::{Result, SessionId, Store, all};

/// What decides whether a session is in a scope, and where its messages are.
pub(crate) struct SessionRow {
    pub id: SessionId,
    pub name: String,
    pub parent: Option<SessionId>,
    log: i64,
}

/// What one session held between two resets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    /// The name of its session.
    pub session: String,
    /// How many resets the session has had since. 0 for its present conversation.
    pub resets_ago: u32,
    /// The id of the log with which it began, which a rewind does not change.
    pub(crate) id: u32,
    /// Its last log.
    pub(crate) log: i64,
    pub(crate) length: u32,
    /// How many of its last messages the next conversation repeats.
    pub(crate) repeated: u32,
}

impl Store {
    /// Every session. Those that changed last come first.
    pub fn session_rows(&self) -> Result<Vec<SessionRow>> {
        let sql = "SELECT id, name, parent, log FROM sessions ORDER BY updated_ms DESC, id DESC";
        self.query_sessions(sql, [])
    }

    /// A session and those above it, the nearest first. Empty if it is not stored.
    pub fn ancestry(&self, name: &str) -> Result<Vec<SessionRow>> {
        let sql = "WITH RECURSIVE up AS (
                       SELECT * FROM sessions WHERE name = ? UNION
                       SELECT sessions.* FROM up JOIN sessions ON sessions.id = up.parent)
                   SELECT id, name, parent, log FROM up";
        self.query_sessions(sql, [name])
    }

    fn query_sessions(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<SessionRow>> {
        let row = |(id, name, parent, log)| SessionRow {
            id,
            name,
            parent,
            log,
        };
        let rows = self.read(|db| all(db, sql, params))?;
        Ok(rows.into_iter().map(row).collect())
    }

    /// The conversations of these sessions that have messages, each session's newest first.
    pub fn conversations(&self, sessions: &[SessionRow]) -> Result<Vec<Conversation>> {
        let mut conversations = Vec::new();
        for session in sessions {
            let (logs, mut repeated) = (self.logs_across_resets(session.log)?, 0);
            for (resets_ago, log) in (0..).zip(logs.into_iter().rev()) {
                conversations.extend((log.length > 0).then(|| Conversation {
                    session: session.name.clone(),
                    resets_ago,
                    id: log.conversation as u32,
                    log: log.log,
                    length: log.length,
                    repeated,
                }));
                repeated = log.carried;
            }
        }
        Ok(conversations)
    }
}
