//! Freeing the room of what is old, and of branches that no session can reach.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, params};
use serde_json::Value;

use super::logs::ResetLog;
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
    /// How many entries those sessions and conversations have in engines' shared memory.
    pub memories: u64,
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

        let (mut ended, mut last_to_go, mut memories) = (Vec::new(), Vec::new(), 0);
        for session in &sessions {
            memories += self.memory_count(&session.name, None)?;
        }
        for (name, present) in active {
            let mut logs = self.logs_across_resets(present)?;
            logs.pop();
            // A conversation without times goes only with a later one, and none after a recent one.
            let mut old = 0;
            for (place, log) in logs.iter().enumerate() {
                match self.read(|db| last_time(db, log.log))? {
                    Some(ms) if ms >= before_ms => break,
                    Some(_) => old = place + 1,
                    None => {}
                }
            }
            logs.truncate(old);
            let mut messages = 0;
            for log in &logs {
                messages += u64::from(log.length.saturating_sub(log.carried));
                memories += self.memory_count(&name, Some(log.conversation))?;
            }
            if let Some(last) = logs.last() {
                ended.push((name, messages));
                last_to_go.push(last.log);
            }
        }
        Ok(Prunable {
            sessions,
            ended,
            abandoned: self.read(abandoned_messages)?,
            memories,
            before_ms,
            last_to_go,
        })
    }

    /// Erases what was listed, but for sessions that have been used since. Returns their names.
    pub fn prune(&self, listed: &Prunable) -> Result<Vec<String>> {
        let names: HashSet<_> = listed.sessions.iter().map(|it| &it.name).collect();
        // A subagent is newer than its parent, so it comes off the end of this list first.
        let sql = "SELECT id, name FROM sessions ORDER BY id";
        let (mut idle, mut spared) = (self.read(|db| all(db, sql, []))?, Vec::new());
        idle.retain(|(_, name): &(SessionId, String)| names.contains(name));
        self.in_steps(|tx| {
            if let Some((id, name)) = idle.pop()
                && !tx.delete_if_idle(id, listed.before_ms)?
            {
                spared.push(name);
            }
            Ok(!idle.is_empty())
        })?;
        for &log in &listed.last_to_go {
            let ended = self.logs_across_resets(log)?;
            self.write(Durability::Derived, |tx| tx.let_go_of(&ended))?;
        }
        let sql = format!("{IN_USE} SELECT id FROM logs WHERE id NOT IN in_use ORDER BY id DESC");
        self.delete_logs(&sql)?;
        self.overwrite_soon()?;
        Ok(spared)
    }

    /// How many entries of shared memory a session has, or one of its conversations.
    fn memory_count(&self, name: &str, conversation: Option<i64>) -> Result<u64> {
        let sql = "SELECT count(*) FROM sessions JOIN memories ON session = sessions.id
                   WHERE name = ? AND conversation = ifnull(?, conversation)";
        let row = self.read(|db| first(db, sql, params![name, conversation]))?;
        Ok(row.map_or(0, |(count,): (u32,)| count.into()))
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

    /// Cuts a session's oldest conversations off from it, and deletes all of them but their logs.
    fn let_go_of(&self, ended: &[ResetLog]) -> Result<()> {
        let Some(last) = ended.last() else {
            return Ok(());
        };
        let sql = "SELECT session FROM logs WHERE id = ?";
        let Some((session,)) = first::<(SessionId,)>(self.0, sql, [last.log])? else {
            return Ok(());
        };
        let sql = "UPDATE logs SET previous = NULL, carried = 0, skipped = skipped + ?
                   WHERE session = ? AND previous = ?";
        self.run(sql, [last.resets + 1, session, last.log])?;
        for log in ended {
            self.delete_memories(session, Some(log.conversation))?;
        }
        // A summary from format 1 may be of any conversation, and is only a cached copy.
        let sql = "DELETE FROM summaries WHERE session = ?
                   AND (conversation = 0 OR conversation IN (SELECT value FROM json_each(?)))";
        let conversations = Value::from_iter(ended.iter().map(|it| it.conversation));
        self.run(sql, params![session, conversations.to_string()])
            .map(drop)
    }
}

/// The time of the newest message of a log that gives one.
fn last_time(db: &Connection, mut log: i64) -> Result<Option<i64>> {
    let sql = "SELECT (SELECT time_ms FROM headers WHERE row >= ?1 AND row < ?1 + min(length, ?2)
                       AND time_ms NOT NULL ORDER BY row DESC), iif(base < id, base, NULL), start
               FROM logs WHERE id = ?3";
    let mut end = u32::MAX;
    loop {
        match first(db, sql, params![row_id(log, 0), end, log])?.unwrap_or_default() {
            (None, Some(base), start) => (log, end) = (base, start),
            (time, ..) => return Ok(time),
        }
    }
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
