//! Erasing sessions, in steps so short that other sessions go on meanwhile.
//!
//! A session vanishes in one commit. Its logs then have no owner, and stay listed until they are
//! empty, so the next erasure finishes one that a crash cut short.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rusqlite::params;

use super::logs::ENGINE_TABLES;
use super::{Durability, Result, SessionId, Store, StoreError, Tx, all, connection, first, row_id};
use creel_support::blocking::blocking;

/// The tables that hold text of a log's beside its messages, even once a reset has ended it.
const HISTORY_TABLES: [&str; 2] = ["checkpoints", "versions"];
const ROWS_AT_ONCE: u32 = 128;
/// From this many messages on, a pass over all keys is cheaper than finding theirs one by one.
const WORTH_A_SWEEP: i64 = 5_000;
/// How long one transaction goes on before it lets other writers in.
const LOCK_TIME: Duration = Duration::from_millis(40);
/// The session with a name, and its subagents at any depth.
pub(super) const FAMILY: &str = "family (id, name) AS (
                                     SELECT id, name FROM sessions WHERE name = ? UNION
                                     SELECT child.id, child.name FROM sessions child
                                     JOIN family ON child.parent = family.id)";
/// Selects an unfinished erasure. Its session is gone, so nobody can look up its profile's suffix.
const ASKED: &str = "asked = ?1 OR (substr(asked, 1, length(asked) - 8) = ?1 || '@')";
/// How long `forget` waits for readers of the erased pages.
const LONG_WAIT: Duration = Duration::from_secs(5);
/// How long other erasures do, before they leave the waiting to a background thread.
const SHORT_WAIT: Duration = Duration::from_millis(250);

impl Store {
    /// Erases a subagent that is over. Its own subagents pass to its parent, and the messages that
    /// they inherited from it stay for as long as they do.
    pub fn discard(&self, name: &str) -> Result<()> {
        self.write(Durability::Synced, |tx| {
            let sql = "SELECT id, parent FROM sessions WHERE name = ?";
            let Some((id, parent)) = first::<(_, Option<SessionId>)>(tx.0, sql, [name])? else {
                return Ok(());
            };
            let sql = "UPDATE sessions SET parent = ? WHERE parent = ?";
            tx.run(sql, params![parent, id])?;
            tx.delete_session(id)
        })?;
        self.delete_ownerless_logs()?;
        self.overwrite_soon()
    }

    /// Erases a session and its subagents at any depth, and returns their names once no file holds
    /// anything of them. After an error or a crash, a second call returns the same names.
    pub fn forget(&self, name: &str) -> Result<Vec<String>> {
        let forgotten = self.write(Durability::Synced, |tx| tx.delete_family(name))?;
        self.delete_ownerless_logs()?;
        if !self.overwrite(LONG_WAIT)? {
            return Err(StoreError::StillReadable { forgotten });
        }
        if !forgotten.is_empty() {
            let sql = format!("DELETE FROM forgetting WHERE {ASKED}");
            self.write(Durability::Derived, |tx| tx.run(&sql, [name]))?;
            // A name can be private too: OpenClaw puts phone numbers in them.
            self.overwrite_soon()?;
        }
        Ok(forgotten)
    }

    fn delete_ownerless_logs(&self) -> Result<()> {
        self.delete_logs(
            "SELECT id FROM logs WHERE session NOT IN (SELECT id FROM sessions) ORDER BY id DESC",
        )
    }

    /// Deletes the logs that a query lists, but for the messages that others inherit. It must list
    /// the newest first: a log is newer than its base, so each base is freed before its turn comes.
    pub(super) fn delete_logs(&self, query: &str) -> Result<()> {
        let logs = self.read(|db| all(db, query, []))?.into_iter();
        let mut logs = VecDeque::from_iter(logs.map(|(log,): (i64,)| log));
        self.sweep_keys(&logs)?;
        self.in_steps(|tx| {
            if let Some(&log) = logs.front() {
                let rows = tx.delete_newest_rows(log)?;
                logs.pop_front_if(|_| rows < ROWS_AT_ONCE);
            }
            Ok(!logs.is_empty())
        })
    }

    /// If these logs have many messages, deletes their keys ahead of them, in one pass. Keys are
    /// random, so in the order of the messages each step would rewrite most of their table.
    fn sweep_keys(&self, logs: &VecDeque<i64>) -> Result<()> {
        if logs.is_empty() {
            return Ok(());
        }
        let sql = "WITH RECURSIVE
                       listed (id) AS (SELECT value FROM json_each(?)),
                       inherited (id) AS (
                           SELECT base FROM logs WHERE base NOT NULL AND id NOT IN listed UNION
                           SELECT base FROM inherited JOIN logs USING (id) WHERE base NOT NULL)
                   SELECT id, length - start FROM logs WHERE id IN listed AND id NOT IN inherited";
        let listed = serde_json::json!(logs).to_string();
        let whole = self.read(|db| all::<(i64, i64)>(db, sql, [listed]))?;
        if whole.iter().map(|(_, rows)| rows).sum::<i64>() < WORTH_A_SWEEP {
            return Ok(());
        }
        let whole: HashSet<_> = whole.into_iter().map(|(log, _)| log).collect();
        let mut last = (String::new(), 0);
        self.in_steps(|tx| {
            let sql =
                "SELECT key, row FROM keys WHERE (key, row) > (?, ?) ORDER BY key, row LIMIT ?";
            let mut page = all::<(String, i64)>(tx.0, sql, params![last.0, last.1, ROWS_AT_ONCE])?;
            for (key, row) in page.iter().filter(|(_, row)| whole.contains(&(row >> 32))) {
                tx.run(
                    "DELETE FROM keys WHERE key = ? AND row = ?",
                    params![key, row],
                )?;
            }
            Ok(page.pop().map(|newest| last = newest).is_some())
        })
    }

    /// Repeats a short step while it says that there is more, and lets other writers in between.
    pub(super) fn in_steps(&self, mut step: impl FnMut(&Tx) -> Result<bool>) -> Result<()> {
        let mut for_a_while = |tx: &Tx| {
            // A page that is wiped and then refilled is written once, and not twice.
            tx.0.execute_batch("PRAGMA cache_size = -32000")?;
            let started = Instant::now();
            while step(tx)? {
                if started.elapsed() > LOCK_TIME {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        blocking(|| {
            while self.write(Durability::Derived, &mut for_a_while)? {
                std::thread::sleep(connection::LOCK_POLL * 2);
            }
            Ok(self
                .0
                .writer
                .lock()
                .execute_batch("PRAGMA cache_size = -2000")?)
        })
    }

    pub(super) fn overwrite_soon(&self) -> Result<()> {
        self.overwrite(SHORT_WAIT).map(drop)
    }

    /// Gets the old versions of deleted pages out of the files. If a reader still uses them after
    /// `patience`, this returns false, and a thread keeps trying while the store is open.
    fn overwrite(&self, patience: Duration) -> Result<bool> {
        let Some(path) = self.0.path.clone() else {
            return Ok(true);
        };
        let done = blocking(|| connection::empty_wal(&path, patience))?;
        if !done && self.0.overwrites_owed.fetch_add(1, SeqCst) == 0 {
            let store = Arc::downgrade(&self.0);
            std::thread::Builder::new().spawn(move || {
                while let Some(store) = store.upgrade() {
                    let owed = store.overwrites_owed.load(SeqCst);
                    if matches!(connection::empty_wal(&path, Duration::ZERO), Ok(true))
                        && store.overwrites_owed.fetch_sub(owed, SeqCst) == owed
                    {
                        return;
                    }
                    drop(store);
                    std::thread::sleep(SHORT_WAIT);
                }
            })?;
        }
        Ok(done)
    }
}

impl Tx<'_> {
    /// Returns the names of the sessions that this call or an unfinished earlier one deleted.
    fn delete_family(&self, name: &str) -> Result<Vec<String>> {
        let sql = format!("WITH RECURSIVE {FAMILY} SELECT id, name FROM family ORDER BY id");
        for (id, member) in all::<(SessionId, String)>(self.0, &sql, [name])? {
            self.delete_session(id)?;
            let sql = "INSERT OR IGNORE INTO forgetting VALUES (?, ?)";
            self.run(sql, [name, &member])?;
        }
        let sql = format!("SELECT name FROM forgetting WHERE {ASKED} ORDER BY rowid");
        let names = all(self.0, &sql, [name])?;
        Ok(names.into_iter().map(|(name,)| name).collect())
    }

    /// Deletes all of a session but its logs and their messages, which may be many.
    pub(super) fn delete_session(&self, id: SessionId) -> Result<()> {
        self.delete_memories(id, None)?;
        for table in ENGINE_TABLES.into_iter().chain(HISTORY_TABLES) {
            let logs = "SELECT id FROM logs WHERE session = ?";
            self.run(&format!("DELETE FROM {table} WHERE log IN ({logs})"), [id])?;
        }
        self.run("DELETE FROM summaries WHERE session = ?", [id])?;
        self.run("DELETE FROM memos WHERE session = ?", [id])?;
        self.run("DELETE FROM sessions WHERE id = ?", [id])
            .map(drop)
    }

    /// Deletes the newest messages of a log that no other log continues from, and the log itself
    /// once it is empty. Returns how many messages that was.
    fn delete_newest_rows(&self, log: i64) -> Result<u32> {
        let sql = "SELECT start, length, (SELECT max(start) FROM logs WHERE base = ?1)
                   FROM logs WHERE id = ?1";
        let Some((start, length, inherited)) =
            first::<(u32, u32, Option<u32>)>(self.0, sql, [log])?
        else {
            return Ok(0);
        };
        for table in HISTORY_TABLES {
            self.run(&format!("DELETE FROM {table} WHERE log = ?"), [log])?;
        }
        let kept = (length.saturating_sub(ROWS_AT_ONCE)).max(inherited.unwrap_or(start));
        if kept < length {
            let rows = row_id(log, kept)..row_id(log, length);
            self.unindex(rows.clone())?;
            let sql = "DELETE FROM keys WHERE (key, row) IN
                       (SELECT key, row FROM bodies WHERE row >= ? AND row < ? AND key NOT NULL)";
            self.run(sql, [rows.start, rows.end])?;
            for table in ["headers", "bodies"] {
                let sql = format!("DELETE FROM {table} WHERE row >= ? AND row < ?");
                self.run(&sql, [rows.start, rows.end])?;
            }
            let sql = "UPDATE logs SET length = ? WHERE id = ?";
            self.run(sql, params![kept, log])?;
        }
        if kept == start {
            self.run("DELETE FROM logs WHERE id = ?", [log])?;
        }
        Ok(length.saturating_sub(kept))
    }
}
