//! Freeing the room of what is old, and of branches that no session can reach.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, params};

use super::{Durability, Result, SessionId, SessionSummary, Store, Tx, all, first, row_id};

/// The logs of the sessions that exist, back through their resets.
const IN_USE: &str = "WITH RECURSIVE in_use (id) AS (
                          SELECT log FROM sessions UNION
                          SELECT previous FROM logs JOIN in_use USING (id) WHERE previous NOT NULL)";

/// What a prune would erase.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prunable {
    /// The sessions that have not changed since the time, and have no subagent that has.
    pub sessions: Vec<SessionSummary>,
    /// The other sessions in which a reset has ended conversations whose last message is from
    /// before the time, each with how many messages those have.
    pub ended: Vec<(String, u64)>,
    /// How many messages are in branches that a rewind or a rewrite has left, whatever their age.
    pub abandoned: u64,
    before_ms: i64,
    /// For each of `ended`, its newest log that is to go.
    last_to_go: Vec<i64>,
}

impl Store {
    pub fn prunable(&self, before_ms: i64) -> Result<Prunable> {
        let sql = "WITH RECURSIVE active (id, parent, name) AS (
                       SELECT id, parent, name FROM sessions WHERE updated_ms >= ? UNION
                       SELECT up.id, up.parent, up.name FROM sessions up
                       JOIN active ON up.id = active.parent)
                   SELECT name, (SELECT log FROM sessions WHERE id = active.id) FROM active";
        let mut sessions = self.sessions(None)?;
        let mut active: Vec<(String, i64)> = self.read(|db| all(db, sql, [before_ms]))?;
        active.sort();
        sessions.retain(|it| (active.binary_search_by_key(&&it.name, |(name, _)| name)).is_err());

        let (mut ended, mut last_to_go) = (Vec::new(), Vec::new());
        for (name, present) in active {
            let (mut messages, mut old) = (0, None);
            for log in self.logs_across_resets(present)? {
                let (length, last_ms) = self.read(|db| extent(db, log.log))?;
                messages += u64::from(length.saturating_sub(log.carried));
                if log.log != present && last_ms.is_some_and(|ms| ms < before_ms) {
                    old = Some((log.log, messages));
                }
            }
            if let Some((log, messages)) = old {
                ended.push((name, messages));
                last_to_go.push(log);
            }
        }
        Ok(Prunable {
            sessions,
            ended,
            abandoned: self.read(abandoned_messages)?,
            before_ms,
            last_to_go,
        })
    }

    /// Erases what was listed, but for sessions that have been used since. Returns their names.
    pub fn prune(&self, listed: &Prunable) -> Result<Vec<String>> {
        let mut spared: HashSet<_> = listed.sessions.iter().map(|it| it.name.clone()).collect();
        // A subagent is newer than its parent, so this order lets it go first.
        let sql = "SELECT id, name FROM sessions ORDER BY id DESC";
        for (id, name) in self.read(|db| all::<(SessionId, String)>(db, sql, []))? {
            let delete = |tx: &Tx| tx.delete_if_idle(id, listed.before_ms);
            if spared.contains(&name) && self.write(Durability::Derived, delete)? {
                spared.remove(&name);
            }
        }
        for &log in &listed.last_to_go {
            if let Some(last) = self.logs_across_resets(log)?.pop() {
                let sql = "UPDATE logs SET previous = NULL, carried = 0, skipped = skipped + ?
                           WHERE previous = ?";
                self.write(Durability::Derived, |tx| {
                    tx.run(sql, [last.resets + 1, log])
                })?;
            }
        }
        let sql = format!("{IN_USE} SELECT id FROM logs WHERE id NOT IN in_use ORDER BY id DESC");
        self.delete_logs(&sql)?;
        self.overwrite_soon()?;
        Ok(spared.into_iter().collect())
    }
}

impl Tx<'_> {
    fn delete_if_idle(&self, id: SessionId, before_ms: i64) -> Result<bool> {
        let sql = "SELECT id FROM sessions WHERE id = ?1 AND updated_ms >= ?2 OR parent = ?1";
        let is_idle = first::<(SessionId,)>(self.0, sql, params![id, before_ms])?.is_none();
        if is_idle {
            self.delete_session(id)?;
        }
        Ok(is_idle)
    }
}

/// The length of a log, and the time of the newest message of its own that gives one.
fn extent(db: &Connection, log: i64) -> Result<(u32, Option<i64>)> {
    let sql = "SELECT length, (SELECT time_ms FROM headers
                               WHERE row >= ? AND row < ? AND time_ms NOT NULL ORDER BY row DESC)
               FROM logs WHERE id = ?";
    let row = first(db, sql, [row_id(log, 0), row_id(log + 1, 0), log])?;
    Ok(row.unwrap_or_default())
}

/// How many messages no log that is in use holds or inherits.
fn abandoned_messages(db: &Connection) -> Result<u64> {
    let sql =
        format!("{IN_USE} SELECT id, base, start, length, id IN in_use FROM logs ORDER BY id DESC");
    let (mut inherited, mut abandoned) = (HashMap::new(), 0);
    for (id, base, start, length, is_in_use) in
        all::<(i64, Option<i64>, u32, u32, _)>(db, &sql, [])?
    {
        let kept = inherited.get(&id).copied();
        let kept = if is_in_use { Some(length) } else { kept };
        abandoned += u64::from(length.saturating_sub(kept.unwrap_or(start)));
        if let (Some(base), Some(_)) = (base, kept) {
            let most = inherited.entry(base).or_insert(start);
            *most = start.max(*most);
        }
    }
    Ok(abandoned)
}
