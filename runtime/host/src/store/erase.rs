//! Erasing sessions, in steps so short that other sessions go on meanwhile.
//!
//! Invariant: a session vanishes in one commit. Its logs are then ownerless, which hides them from
//! every reader, and stay listed until they are empty, so that a crash only delays the rest.

use std::time::{Duration, Instant};

use rusqlite::params;

use super::logs::DERIVED;
use super::{Durability, Result, SessionId, Store, Tx, all, first, row_id, schema};
use creel_support::blocking::blocking;

const ROWS_AT_ONCE: u32 = 2_000;
const CHECKPOINT_TRY: Duration = Duration::from_millis(50);
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    /// Erases a session, and the forks that read its messages.
    ///
    /// Its time follows their size alone, since their words stay in the search index, unreachable,
    /// until that part of it is next rewritten.
    pub fn discard(&self, name: &str) -> Result<()> {
        let (_, logs) = self.write(Durability::Synced, |tx| tx.disown(name))?;
        self.delete_logs(&logs)
    }

    /// Like [`discard`](Self::discard), but leaves no word in any file, of these sessions or of any
    /// that were erased before. Returns these sessions' names.
    pub fn forget(&self, name: &str) -> Result<Vec<String>> {
        let (names, _) = self.write(Durability::Synced, |tx| tx.disown(name))?;
        let sql = "SELECT id FROM logs WHERE session NOT IN (SELECT id FROM sessions)";
        self.delete_logs(&self.read(|db| all(db, sql, []))?)?;
        self.in_steps(|tx| tx.purge_index())?;
        blocking(|| self.empty_wal()).map(|()| names)
    }

    fn delete_logs(&self, logs: &[(i64,)]) -> Result<()> {
        let delete = |&(log,)| self.in_steps(|tx| tx.delete_newest_rows(log));
        logs.iter().try_for_each(delete)
    }

    /// Repeats a step while it says that there is more, and lets other writers in between.
    fn in_steps(&self, step: impl Fn(&Tx) -> Result<bool>) -> Result<()> {
        blocking(|| {
            while self.write(Durability::Derived, &step)? {
                std::thread::sleep(schema::LOCK_POLL * 2);
            }
            Ok(())
        })
    }

    /// Any reader or other checkpoint can stand in the way. Writers wait during a try, so there are
    /// many short ones.
    fn empty_wal(&self) -> Result<()> {
        let Some(path) = &self.0.path else {
            return Ok(());
        };
        let (db, started) = (schema::connect(path)?, Instant::now());
        db.busy_timeout(CHECKPOINT_TRY)?;
        while first(&db, "PRAGMA wal_checkpoint(TRUNCATE)", [])? != Some((false,)) {
            if started.elapsed() > CHECKPOINT_PATIENCE {
                tracing::warn!(
                    "another program is reading the store, so its write-ahead log keeps copies of \
                     the erased pages until the last one closes it"
                );
                break;
            }
            std::thread::sleep(CHECKPOINT_TRY / 5);
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// Deletes a session and its forks but for their messages. Returns their names and their logs.
    fn disown(&self, name: &str) -> Result<(Vec<String>, Vec<(i64,)>)> {
        let sql = "WITH RECURSIVE doomed (id) AS (
                       SELECT id FROM sessions WHERE name = ? UNION
                       SELECT fork.session FROM doomed
                       JOIN logs own ON own.session = doomed.id JOIN logs fork ON fork.base = own.id)
                   DELETE FROM sessions WHERE id IN doomed RETURNING id, name";
        let (mut names, mut logs) = (Vec::new(), Vec::new());
        for (id, name) in all::<(SessionId, String)>(self.0, sql, [name])? {
            self.run("DELETE FROM summaries WHERE session = ?", [id])?;
            logs.extend(all::<(i64,)>(
                self.0,
                "SELECT id FROM logs WHERE session = ?",
                [id],
            )?);
            names.push(name);
        }
        for &log in &logs {
            for table in DERIVED.into_iter().chain(["checkpoints"]) {
                self.run(&format!("DELETE FROM {table} WHERE log = ?"), log)?;
            }
        }
        Ok((names, logs))
    }

    /// The log goes with its last rows. True if it has more.
    fn delete_newest_rows(&self, log: i64) -> Result<bool> {
        let sql = "SELECT start, length FROM logs WHERE id = ?";
        let (start, length): (u32, u32) = first(self.0, sql, [log])?.unwrap_or_default();
        let kept = length.saturating_sub(ROWS_AT_ONCE).max(start);
        let rows = row_id(log, kept)..row_id(log, length);
        self.unindex(rows.clone())?;
        for table in ["headers", "bodies"] {
            let sql = format!("DELETE FROM {table} WHERE row >= ? AND row < ?");
            self.run(&sql, [rows.start, rows.end])?;
        }
        match kept > start {
            true => self.run(
                "UPDATE logs SET length = ? WHERE id = ?",
                params![kept, log],
            )?,
            false => self.run("DELETE FROM logs WHERE id = ?", [log])?,
        };
        Ok(kept > start)
    }
}
