//! Subagents. The host decides what a child sees; the engine is only told.

use creel_support::blocking::off_thread;

use super::runner::Hooked;
use super::summaries::PAYER;
use super::{Session, with_restarts};
use crate::error::{Error, Result};
use crate::sandbox::Hook;
use crate::sandbox::wit::{EndReason, SpawnMode};
use crate::store::{Durability, StoreError};

impl Session {
    /// Starts a subagent's session. A fork continues this log as it is now, with the engine's
    /// state; an isolated child starts empty. If the engine objects, nothing is left of it.
    pub async fn spawn(&mut self, child: &str, mode: SpawnMode) -> Result<Session> {
        self.refresh()?;
        self.create()?;
        let parent = self.history.id().ok_or(StoreError::Conflict)?;
        let (log, name) = (self.log().clone(), child.to_owned());
        let payer = self.runner.summaries.payer_memo();
        let add = move || {
            log.store().write(Durability::Synced, |tx| {
                let Some(id) = tx.add_session(&name, Some(parent))? else {
                    return Ok(false);
                };
                match mode {
                    SpawnMode::Fork => {
                        tx.set_memo(id, PAYER, &payer)?;
                        tx.branch(id, log.segments(), log.len())?
                    }
                    SpawnMode::Isolated => tx.start_log(id, None, 0)?,
                };
                Ok(true)
            })
        };
        if !off_thread(add).await? {
            return Err(Error::SessionExists(child.into()));
        }

        let mut session = self.open_heir(child)?;
        let prepared = with_restarts!(session, session.prepare_spawn(mode).await);
        let prepared = session.conclude(prepared).await;
        if let Err(error) = prepared.and_then(|told| told.map_err(Error::Engine)) {
            self.cancel_spawn(child)?;
            return Err(error);
        }
        Ok(session)
    }

    /// Undoes a spawn whose subagent never ran.
    pub fn cancel_spawn(&mut self, child: &str) -> Result<()> {
        self.check_subagent(child)?;
        Ok(self.history.store().discard(child)?)
    }

    /// Tells the engine that a subagent is over, and erases the child's session. One that merely
    /// completed may be spoken to again, so it stays until it ends for another reason.
    pub async fn end_subagent(&mut self, child: &str, reason: EndReason) -> Result<()> {
        self.check_subagent(child)?;
        let told = with_restarts!(self, self.tell_ended(child, reason).await);
        self.conclude(told).await?;
        if reason != EndReason::Completed {
            let (store, child) = (self.history.store().clone(), child.to_owned());
            off_thread(move || store.discard(&child)).await?;
            self.runtime.0.rendered.clear();
        }
        Ok(())
    }

    async fn prepare_spawn(&mut self, mode: SpawnMode) -> Result<Hooked<()>> {
        let situation = self.situation(&self.like_last_request()).await?;
        let (guest, hook) = (&situation.engine.0.guest, Hook::PrepareSubagentSpawn);
        let prepare = |call| guest.prepare_subagent_spawn(call, mode);
        (self
            .runner
            .tell(&mut self.history, &situation, hook, prepare))
        .await
    }

    async fn tell_ended(&mut self, child: &str, reason: EndReason) -> Result<()> {
        let situation = self.situation(&self.like_last_request()).await?;
        let (guest, hook) = (&situation.engine.0.guest, Hook::OnSubagentEnded);
        let ended = |call| guest.on_subagent_ended(call, child, reason);
        let told = self.runner.tell(&mut self.history, &situation, hook, ended);
        told.await.map(drop)
    }

    fn check_subagent(&self, child: &str) -> Result<()> {
        match self.runtime.summary(child)?.parent.as_deref() == Some(self.name()) {
            true => Ok(()),
            false => Err(Error::NotASubagent(child.into())),
        }
    }
}
