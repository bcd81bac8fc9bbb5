//! Runs an engine's hooks over a history, and commits what they wrote.

mod findings;
mod headers;
mod health;
mod ids;
mod imports;
mod planning;
mod state;
mod timing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

pub use health::Quarantine;
pub use imports::{DISPATCHER, Effects, Extras, own_tools};
pub use planning::{Planned, checked_draft};

use super::history::History;
use super::situation::Situation;
use super::summaries::Summaries;
use crate::error::{Error, Result};
use crate::guard::{Fault, Finding, Rule};
use crate::runtime::{Engine, Runtime};
use crate::sandbox::wit::Range;
use crate::sandbox::{Call, Cause, Hook, Outcome, Usage};
use crate::store::StoreError;
use findings::Findings;
use health::Health;
use imports::Imports;
use state::EngineState;
use timing::Timing;

const INGEST_BATCH: u32 = 1_000;
/// An engine that is this many messages behind may take its time over them.
const FAR_BEHIND: u32 = 100;

/// A hook's value, or the finding that says why it gave none. That has been reported already.
pub type Hooked<T> = Result<T, Finding>;

/// What came of a hook, with the effects that wait for the host to accept it.
pub struct Answer<T> {
    pub value: Hooked<T>,
    pub effects: Effects,
    pub usage: Usage,
}

/// It lasts as long as its handle. Health, incidents and spend are kept with the session.
#[derive(Clone)]
pub struct Runner {
    /// The session's own engine. While it is quarantined, a situation names another.
    pub engine: Engine,
    pub summaries: Summaries,
    pub findings: Findings,
    pub health: Health,
    /// The most that any one call of each hook has used, and the fuel of all calls.
    pub usage: BTreeMap<Hook, Usage>,
    pub total_fuel: u64,
    pub timing: Timing,
    runtime: Runtime,
    state: Option<EngineState>,
    /// The history's count of reloads when `state` and `summaries` last agreed with it.
    reloads: u64,
}

impl Runner {
    pub fn new(runtime: &Runtime, session: &str, engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            summaries: Summaries::new(runtime, session),
            findings: Findings::new(session),
            health: Health::new(engine),
            usage: BTreeMap::new(),
            total_fuel: 0,
            timing: Timing::default(),
            runtime: runtime.clone(),
            state: None,
            reloads: 0,
        }
    }

    /// Gives a subagent's runner the model and the engine's record of its parent's.
    pub fn inherit(&mut self, parent: &Self) {
        self.summaries.summarizer = parent.summaries.summarizer.clone();
        *self.health.record = (*parent.health.record).clone();
    }

    pub fn sync(&mut self, history: &mut History) -> Result<()> {
        if self.reloads != history.reloads {
            self.summaries.follow(history)?;
            (self.state, self.reloads) = (None, history.reloads);
        }
        self.findings.incidents.sync(&mut history.records)?;
        Ok(self.health.record.sync(&mut history.records)?)
    }

    pub async fn engine_at_work(&self) -> Result<Engine> {
        match self.health.quarantine(self.runtime.now_ms()) {
            Some(_) => self.runtime.engine("legacy").await,
            None => Ok(self.engine.clone()),
        }
    }

    pub fn quarantine_if_due(&mut self) {
        let (session, engine) = (&self.findings.session, &self.engine);
        (self.health).quarantine_if_due(&self.runtime, session, engine.name());
    }

    pub fn report_overspend(&mut self) {
        if let Some(finding) = self.summaries.take_overspend() {
            self.findings.report(finding);
        }
    }

    /// The size of the engine's state, as of its last call.
    pub fn state_bytes(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.progress.bytes)
    }

    /// Bootstraps the engine and offers it the messages that it has not seen.
    pub async fn catch_up(
        &mut self,
        history: &mut History,
        situation: &Situation,
    ) -> Result<Hooked<()>> {
        let guest = &situation.engine.0.guest;
        loop {
            let state = self.state(history, situation)?;
            let (start, none) = (state.progress.cursor, Extras::default());
            let end = history.log.len().min(start.saturating_add(INGEST_BATCH));
            let (answer, cursor) = if !state.is_bootstrapped {
                let bootstrap = |call| guest.bootstrap(call);
                let call = self.call(history, situation, Hook::Bootstrap, none, bootstrap);
                (call.await?, start)
            } else if start < end {
                let ingest = |call| guest.ingest(call, Range { start, end });
                let call = self.call(history, situation, Hook::Ingest, none, ingest);
                (call.await?, end)
            } else {
                return Ok(Ok(()));
            };
            if answer.value.is_err() {
                return Ok(answer.value);
            }
            (self.commit(history, situation, answer.effects, Some(cursor))).await?;
        }
    }

    /// Brings the engine up to date, runs a hook that has nothing to say, and commits its writes.
    pub async fn tell<F: Future<Output = Outcome<()>>>(
        &mut self,
        history: &mut History,
        situation: &Situation,
        hook: Hook,
        run: impl FnOnce(Call) -> F,
    ) -> Result<Hooked<()>> {
        // There is no point in starting an engine, or feeding it, only to dispose of it.
        if hook != Hook::Dispose
            && let Err(failure) = self.catch_up(history, situation).await?
        {
            return Ok(Err(failure));
        }
        let answer = (self.call(history, situation, hook, Extras::default(), run)).await?;
        if answer.value.is_ok() {
            (self.commit(history, situation, answer.effects, None)).await?;
        }
        Ok(answer.value)
    }

    /// Calls `dispose`, if the engine has ever run on this log.
    pub async fn dispose(&mut self, history: &mut History, situation: &Situation) -> Result<()> {
        if self.state(history, situation)?.is_bootstrapped {
            let dispose = |call| situation.engine.0.guest.dispose(call);
            drop((self.tell(history, situation, Hook::Dispose, dispose)).await?);
        }
        Ok(())
    }

    /// Runs a hook, and reports what went wrong in it. The outer error is the host's own.
    pub async fn call<T, F: Future<Output = Outcome<T>>>(
        &mut self,
        history: &History,
        situation: &Situation,
        hook: Hook,
        mut extras: Extras,
        run: impl FnOnce(Call) -> F,
    ) -> Result<Answer<T>> {
        let state = self.state(history, situation)?.clone();
        let progress = state.progress;
        extras.writes.get_or_insert_with(|| state.unsaved.clone());
        let imports = Imports::new(
            history,
            situation,
            &self.summaries,
            state,
            self.timing.used,
            extras,
        );
        let (imports, engine) = (Arc::new(imports), &situation.engine);
        let start = Instant::now();
        let Outcome { result, usage } = run(Call {
            policy: engine.policy_for(&history.name, situation.model.as_deref()),
            host: imports.clone(),
        })
        .await;
        let peak = self.usage.entry(hook).or_default();
        *peak = peak.max(usage);
        self.total_fuel += usage.fuel;
        let limits = &engine.policy().limits;
        let was_slow = self.timing.is_slow(limits);
        let is_behind = history.log.len().saturating_sub(progress.cursor) >= FAR_BEHIND;
        let is_excused = (result.as_ref()).is_err_and(|it| self.timing.excuses(&it.cause, limits));
        let was_for_backlog = is_excused || is_behind && result.is_ok();
        self.timing.add(usage, start.elapsed(), was_for_backlog);
        self.report_overspend();

        let effects = imports.take_effects();
        let no_summary = Finding::new(Rule::FailedSummary, None, Fault::Host);
        let no_summary = |why: &str| no_summary.clone().because(format!("in `{hook}`: {why}"));
        if let Some(trouble) = &effects.model_trouble {
            self.findings.report(no_summary(trouble));
        }
        let value = match result {
            Ok(value) => Ok(value),
            Err(failure) => Err(match &failure.cause {
                Cause::Host(error) => match error.downcast_ref() {
                    Some(StoreError::Conflict) => return Err(StoreError::Conflict.into()),
                    _ => return Err(Error::Host(error.clone())),
                },
                Cause::Unavailable(why) => {
                    no_summary(effects.model_trouble.as_ref().unwrap_or(why))
                }
                cause if is_excused || matches!(cause, Cause::NoMemory { .. }) => {
                    let finding = Finding::new(Rule::FailedCall, None, Fault::Host);
                    let finding = finding.because(&failure);
                    self.findings.report(finding.clone());
                    finding
                }
                _ => {
                    let finding = Finding::new(Rule::FailedCall, None, Fault::Engine);
                    self.blame(engine, hook, finding.because(&failure))
                }
            }),
        };
        // A failure that is not the engine's fault must not hide how long the engine took over it.
        let is_blamed = value.as_ref().is_err_and(Finding::blames_engine);
        if !is_blamed && !was_slow && self.timing.is_slow(limits) {
            let detail = format!(
                "by the end of `{hook}` it had taken over a quarter of the `wallTimeMs` limit of {}",
                limits.wall_time_ms
            );
            let finding = Finding::new(Rule::SlowCall, None, Fault::Engine);
            self.blame(engine, hook, finding.because(detail));
        }
        // A plan may still be refused, so its success is recorded where that is known.
        if value.is_ok() && hook != Hook::Assemble {
            self.credit(engine, hook);
        }
        Ok(Answer {
            value,
            effects,
            usage,
        })
    }

    /// Keeps an accepted hook's writes and starts the summaries that it asked for.
    pub async fn commit(
        &mut self,
        history: &mut History,
        situation: &Situation,
        effects: Effects,
        cursor: Option<u32>,
    ) -> Result<()> {
        let state = self.state(history, situation)?.clone();
        // If this future is dropped in mid-write, the next call must ask the store how it went.
        self.state = None;
        self.state = Some(state.commit(history, effects.writes, cursor).await?);
        let policy = situation.engine.policy();
        (self.summaries).prepare(&history.log, effects.prepared, policy);
        Ok(())
    }

    /// Counts an accepted answer for the engine, unless it has been slow in this request.
    fn credit(&mut self, engine: &Engine, hook: Hook) {
        if !self.timing.is_slow(&engine.policy().limits) {
            self.health.succeeded(engine, hook);
        }
    }

    fn blame(&mut self, engine: &Engine, hook: Hook, finding: Finding) -> Finding {
        self.health.failed(engine, hook, &finding);
        self.findings.report(finding.clone());
        finding
    }

    fn state(&mut self, history: &History, situation: &Situation) -> Result<&EngineState> {
        let key = &situation.engine.0.state_key;
        let state = match self.state.take() {
            Some(state) if state.key == *key => state,
            _ => EngineState::load(history, key)?,
        };
        Ok(self.state.insert(state))
    }
}
