//! Calling an engine's hooks, and committing what they wrote.

use std::sync::Arc;

use super::compact::Announcer;
use super::host::{Effects, Imports};
use super::{Request, Session, afresh};
use crate::error::{Error, Result};
use crate::guard::{Fault, Finding, Rule};
use crate::runtime::Engine;
use crate::sandbox::wit::Range;
use crate::sandbox::{Call, Cause, Hook, Outcome, Usage};
use crate::store::{Durability, Progress, StoreError, Writes};

const INGEST_BATCH: u32 = 1_000;
/// An engine that stored nothing has nothing to lose by seeing messages again after a crash, so its
/// cursor may run this far ahead of the store, which saves a write on every request.
const UNSAVED_CURSOR: u32 = 256;

/// How far the engine at work has got with this log.
#[derive(Clone)]
pub(super) struct Standing {
    state_key: String,
    progress: Progress,
    saved_cursor: u32,
}

/// What a call sees beyond the log and the stored state.
#[derive(Default)]
pub(super) struct Setting {
    /// Writes that are not committed yet.
    pub writes: Option<Writes>,
    /// The budget, and whether the model is to answer the log's newest request.
    pub turn: Option<(u32, bool)>,
    pub announcer: Option<Announcer>,
}

/// A hook's value, with the effects that wait for the host to accept it.
pub(super) struct Answer<T> {
    pub value: T,
    pub effects: Effects,
    pub usage: Usage,
}

impl Session {
    /// Tells the engine that a reply and its results are in the log, so that it can prepare.
    pub async fn after_turn(&mut self, request: impl Into<Request>) -> Result<()> {
        let request = request.into();
        afresh!(self, self.after_turn_once(self.budget(&request)).await)
    }

    /// Waits for summaries that are being written in the background, and saves what they cost.
    pub async fn settle(&mut self) -> Result<()> {
        self.summaries.settle().await;
        self.save()
    }

    /// Calls the engine's `dispose` and saves. Returns the findings that no context has carried.
    pub async fn close(&mut self) -> Result<Vec<Finding>> {
        // A session that was forgotten meanwhile must not come back for this.
        if self.store().head(&self.name)?.is_some() {
            afresh!(self, self.dispose().await)?;
            self.save()?;
        }
        Ok(self.take_findings())
    }

    async fn after_turn_once(&mut self, budget: u32) -> Result<()> {
        let engine = self.engine_at_work().await?;
        if self.catch_up(&engine).await? {
            let turn = self.turn(budget, None)?;
            self.notify(&engine, Hook::AfterTurn, |call| {
                engine.0.guest.after_turn(call, &turn)
            })
            .await?;
        }
        Ok(())
    }

    async fn dispose(&mut self) -> Result<()> {
        let engine = self.engine_at_work().await?;
        if self.standing(&engine)?.progress.version > 0 {
            self.notify(&engine, Hook::Dispose, |call| engine.0.guest.dispose(call))
                .await?;
        }
        Ok(())
    }

    /// Bootstraps the engine and offers it what it has not seen. False if it failed.
    pub(super) async fn catch_up(&mut self, engine: &Engine) -> Result<bool> {
        let guest = &engine.0.guest;
        if self.standing(engine)?.progress.version == 0
            && !self
                .notify(engine, Hook::Bootstrap, |call| guest.bootstrap(call))
                .await?
        {
            return Ok(false);
        }
        loop {
            let start = self.standing(engine)?.progress.cursor;
            let end = self.log.len().min(start.saturating_add(INGEST_BATCH));
            if start >= end {
                return Ok(true);
            }
            let ingest = |call| guest.ingest(call, Range { start, end });
            let Some(answer) = self
                .call(engine, Hook::Ingest, Setting::default(), ingest)
                .await?
            else {
                return Ok(false);
            };
            self.commit(engine, answer.effects, Some(end))?;
        }
    }

    /// Runs a hook that has nothing to say, and commits its writes. False if it failed.
    pub(super) async fn notify<F: Future<Output = Outcome<()>>>(
        &mut self,
        engine: &Engine,
        hook: Hook,
        run: impl FnOnce(Call) -> F,
    ) -> Result<bool> {
        let Some(answer) = self.call(engine, hook, Setting::default(), run).await? else {
            return Ok(false);
        };
        self.commit(engine, answer.effects, None)?;
        Ok(true)
    }

    /// Runs a hook. If it fails, that is reported and there is no answer.
    pub(super) async fn call<T, F: Future<Output = Outcome<T>>>(
        &mut self,
        engine: &Engine,
        hook: Hook,
        mut setting: Setting,
        run: impl FnOnce(Call) -> F,
    ) -> Result<Option<Answer<T>>> {
        let progress = self.standing(engine)?.progress;
        setting.writes = setting.writes.or_else(|| self.scratch.clone());
        let imports = Arc::new(Imports::new(self, engine, progress, setting));
        let Outcome { result, usage } = run(Call {
            policy: engine.0.policy.clone(),
            host: imports.clone(),
        })
        .await;
        let peak = self.usage.entry(hook).or_default();
        *peak = peak.max(usage);
        self.total_fuel += usage.fuel;

        let effects = imports.take_effects();
        if let Some(trouble) = &effects.model_trouble {
            let detail = format!("in `{hook}`: {trouble}");
            self.report(Finding::new(Rule::FailedSummary, None, Fault::Host).because(detail));
        }
        let failure = match result {
            Ok(value) => {
                // A plan may still be refused, so its success is recorded where that is known.
                if hook != Hook::Assemble {
                    self.succeeded(engine, hook);
                }
                return Ok(Some(Answer {
                    value,
                    effects,
                    usage,
                }));
            }
            Err(failure) => failure,
        };
        match &failure.cause {
            Cause::Host(error) => {
                return Err(match error.downcast_ref() {
                    Some(StoreError::Conflict) => StoreError::Conflict.into(),
                    _ => Error::Host(error.clone()),
                });
            }
            Cause::Unavailable(_) => {}
            _ => {
                let finding = Finding::new(Rule::FailedCall, None, Fault::Engine);
                self.failed(engine, hook, finding.because(&failure))?;
            }
        }
        Ok(None)
    }

    /// Stores an accepted hook's writes and starts the summaries that it asked for.
    pub(super) fn commit(
        &mut self,
        engine: &Engine,
        effects: Effects,
        cursor: Option<u32>,
    ) -> Result<()> {
        let mut standing = self.standing(engine)?.clone();
        let progress = &mut standing.progress;
        progress.cursor = cursor.unwrap_or(progress.cursor);
        if let Some(scratch) = &mut self.scratch {
            *scratch = effects.writes;
        } else {
            if !effects.writes.values.is_empty()
                || progress.version == 0
                || progress.cursor - standing.saved_cursor >= UNSAVED_CURSOR
            {
                let (owner, at) = ((self.head.log, &*engine.0.state_key), self.log.len());
                self.write(Durability::Derived, |tx| {
                    *progress = tx.commit_state(owner, at, *progress, &effects.writes)?;
                    Ok(())
                })?;
                standing.saved_cursor = standing.progress.cursor;
            }
            self.summaries
                .prepare(&self.log, effects.prepared, engine.policy());
        }
        self.standing = Some(standing);
        Ok(())
    }

    fn standing(&mut self, engine: &Engine) -> Result<&Standing> {
        let state_key = &engine.0.state_key;
        let standing = match self.standing.take() {
            Some(standing) if standing.state_key == *state_key => standing,
            _ => {
                let progress = self.store().progress(self.head.log, state_key)?;
                if self.store().head(&self.name)? != Some(self.head) {
                    // This state may speak of messages that this handle has not seen.
                    return Err(StoreError::Conflict.into());
                }
                Standing {
                    state_key: state_key.clone(),
                    progress,
                    saved_cursor: progress.cursor,
                }
            }
        };
        Ok(self.standing.insert(standing))
    }
}
