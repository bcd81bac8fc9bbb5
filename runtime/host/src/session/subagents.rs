//! Subagents. The host decides what a child sees; the engine is only told.

use super::{Session, afresh};
use crate::error::{Error, Result};
use crate::sandbox::Hook;
use crate::sandbox::wit::{EndReason, SpawnMode};
use crate::store::Durability;

impl Session {
    /// Starts a subagent's session. A fork continues this log as it is now, with the engine's
    /// state; an isolated child starts empty. If the engine objects, nothing is left of it.
    pub async fn spawn(&mut self, child: &str, mode: SpawnMode) -> Result<Session> {
        self.refresh()?;
        let (parent, log) = (self.head.id, &self.log);
        let created = self.store().write(Durability::Synced, |tx| {
            let Some(id) = tx.add_session(child, Some(parent))? else {
                return Ok(false);
            };
            match mode {
                SpawnMode::Fork => tx.branch(id, log.segments(), log.len())?,
                SpawnMode::Isolated => drop(tx.start_log(id, None, 0)?),
            }
            Ok(true)
        })?;
        if !created {
            return Err(Error::SessionExists(child.into()));
        }

        let mut session = self.runtime.session(child, &self.engine)?;
        session.summaries.summarizer = self.summaries.summarizer.clone();
        session.memo.health = self.memo.health.clone();
        session.memo.limits = self.memo.limits.clone();
        session.memo.engine = Some(self.engine.locator().into());
        if let Err(error) = afresh!(session, session.prepare_spawn(mode).await) {
            self.cancel_spawn(child)?;
            return Err(error);
        }
        session.save()?;
        Ok(session)
    }

    /// Undoes a spawn whose subagent never ran.
    pub fn cancel_spawn(&mut self, child: &str) -> Result<()> {
        self.check_subagent(child)?;
        Ok(self.store().discard(child)?)
    }

    /// Tells the engine that a subagent is over, and erases the child's session. One that merely
    /// completed may be spoken to again, so it stays until it ends for another reason.
    pub async fn end_subagent(&mut self, child: &str, reason: EndReason) -> Result<()> {
        self.check_subagent(child)?;
        afresh!(self, self.tell_ended(child, reason).await)?;
        match reason {
            EndReason::Completed => {}
            _ => self.store().discard(child)?,
        }
        Ok(())
    }

    async fn prepare_spawn(&mut self, mode: SpawnMode) -> Result<()> {
        let engine = self.engine_at_work().await?;
        let prepare = |call| engine.0.guest.prepare_subagent_spawn(call, mode);
        let prepared = self.catch_up(&engine).await?
            && self
                .notify(&engine, Hook::PrepareSubagentSpawn, prepare)
                .await?;
        match self.findings.pop_if(|_| !prepared) {
            Some(failure) => Err(Error::Engine(failure)),
            None => Ok(()),
        }
    }

    async fn tell_ended(&mut self, child: &str, reason: EndReason) -> Result<()> {
        let engine = self.engine_at_work().await?;
        if self.catch_up(&engine).await? {
            let ended = |call| engine.0.guest.on_subagent_ended(call, child, reason);
            self.notify(&engine, Hook::OnSubagentEnded, ended).await?;
        }
        Ok(())
    }

    fn check_subagent(&self, child: &str) -> Result<()> {
        match self.runtime.summary(child)?.parent.as_deref() == Some(self.name()) {
            true => Ok(()),
            false => Err(Error::NotASubagent(child.into())),
        }
    }
}
