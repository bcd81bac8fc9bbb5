//! Named sessions, and which log each is on.

use rusqlite::params;
use serde::Serialize;

use super::{Result, Store, StoreError, Tx, all, first};
use creel_support::clock::now_ms;

pub(crate) type SessionId = i64;

/// Which log a session is on, and how often it has changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Head {
    pub id: SessionId,
    pub log: i64,
    pub revision: i64,
}

/// One line of the list of sessions.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionSummary {
    /// Its name.
    pub name: String,
    /// For a subagent, the session that spawned it, or the nearest ancestor that has not ended.
    pub parent: Option<String>,
    /// The length of its present log.
    pub messages: u32,
    /// The engine that it last ran with.
    pub engine: Option<String>,
    /// When it last changed, in milliseconds since 1970.
    pub updated_ms: i64,
    /// For an import that waits for its chat in one OpenClaw profile, that profile's suffix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported_for: Option<String>,
}

impl Store {
    pub fn head(&self, name: &str) -> Result<Option<Head>> {
        let sql = "SELECT id, log, revision FROM sessions WHERE name = ?";
        let row = self.read_briefly(|db| first(db, sql, [name]))?;
        Ok(row.map(|(id, log, revision)| Head { id, log, revision }))
    }

    /// All sessions, or the one with this name.
    pub fn sessions(&self, name: Option<&str>) -> Result<Vec<SessionSummary>> {
        let sql = "SELECT s.name, p.name, length, memos.value ->> '$', s.updated_ms,
                       (SELECT value ->> '$' FROM memos WHERE session = s.id AND name = 'profile')
                   FROM sessions s JOIN logs ON logs.id = s.log
                   LEFT JOIN sessions p ON p.id = s.parent
                   LEFT JOIN memos ON memos.session = s.id AND memos.name = 'engine'
                   WHERE ?1 IS NULL OR s.name = ?1 ORDER BY s.name";
        let summary = |(name, parent, messages, engine, updated_ms, imported_for)| SessionSummary {
            name,
            parent,
            messages,
            engine,
            updated_ms,
            imported_for,
        };
        let rows = self.read(|db| all(db, sql, [name]))?;
        Ok(rows.into_iter().map(summary).collect())
    }
}

impl Tx<'_> {
    /// Adds a session, which the caller must give a log. None if the name is taken.
    pub fn add_session(&self, name: &str, parent: Option<SessionId>) -> Result<Option<SessionId>> {
        // A subagent of a session that was just forgotten would escape being forgotten with it.
        if let Some(parent) = parent {
            let sql = "SELECT id FROM sessions WHERE id = ?";
            first::<(SessionId,)>(self.0, sql, [parent])?.ok_or(StoreError::Conflict)?;
        }
        let sql = "INSERT INTO sessions (name, parent, updated_ms) VALUES (?, ?, ?)
                   ON CONFLICT DO NOTHING RETURNING id";
        let row = first(self.0, sql, params![name, parent, now_ms() as i64])?;
        Ok(row.map(|(id,)| id))
    }

    /// Marks the session as changed. Returns its new revision.
    pub fn touch(&self, id: SessionId) -> Result<i64> {
        let sql = "UPDATE sessions SET revision = revision + 1, updated_ms = ?
                   WHERE id = ? RETURNING revision";
        let row = first(self.0, sql, params![now_ms() as i64, id])?;
        row.map(|(revision,)| revision).ok_or(StoreError::Conflict)
    }
}
