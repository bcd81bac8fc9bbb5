//! The conversations in the store: what each session held between two resets.

use std::collections::HashMap;
use std::ops::Range;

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
    /// The messages to search, so that none is found twice: not those that a fork inherited, nor
    /// those that the next conversation repeats.
    pub(crate) own: Range<u32>,
}

impl Store {
    /// All sessions, or the one with this name. Those that changed last come first.
    pub fn session_rows(&self, name: Option<&str>) -> Result<Vec<SessionRow>> {
        let sql = "SELECT id, name, parent, log FROM sessions WHERE ?1 IS NULL OR name = ?1
                   ORDER BY updated_ms DESC, id DESC";
        let row = |(id, name, parent, log)| SessionRow {
            id,
            name,
            parent,
            log,
        };
        let rows = self.read(|db| all(db, sql, [name]))?;
        Ok(rows.into_iter().map(row).collect())
    }

    /// The conversations of these sessions that have messages, each session's newest first.
    pub fn conversations(&self, sessions: &[SessionRow]) -> Result<Vec<Conversation>> {
        let mut conversations = Vec::new();
        for session in sessions {
            // The branches of one conversation all follow the same reset.
            let sql = "SELECT id, previous, carried, length, min(id) OVER branches,
                              min(start) OVER branches
                       FROM logs WHERE session = ? WINDOW branches AS (PARTITION BY previous)";
            type Row = (i64, Option<i64>, u32, u32, u32, u32);
            let rows = self.read(|db| all::<Row>(db, sql, [session.id]))?;
            let mut logs: HashMap<_, _> = rows.into_iter().map(|row| (row.0, row)).collect();
            let (mut next, mut resets_ago, mut repeated) = (Some(session.log), 0, 0);
            while let Some(row) = next.and_then(|log| logs.remove(&log)) {
                let (log, previous, carried, length, id, start) = row;
                conversations.extend((length > 0).then(|| Conversation {
                    session: session.name.clone(),
                    resets_ago,
                    id,
                    log,
                    length,
                    own: start..length.saturating_sub(repeated),
                }));
                (next, resets_ago, repeated) = (previous, resets_ago + 1, carried);
            }
        }
        Ok(conversations)
    }
}
