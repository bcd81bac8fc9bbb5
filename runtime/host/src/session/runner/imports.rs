//! What a guest's imports reach: one snapshot of one log, and one engine's state.

mod memory;
mod scope;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use creel_core::passage::passages;
use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::super::history::History;
use super::super::situation::Situation;
use super::super::summaries::{Summaries, out_of_time};
use super::headers::guest_header;
use super::ids;
use super::state::EngineState;
use crate::guard::{self, Draft};
use crate::log::{Log, excerpts};
use crate::runtime::Engine;
use crate::sandbox::wit::{self, CompletionRequest, Grant, ModelError, SummaryRequest};
use crate::sandbox::{self, Cause, Host, Searched, TimeUsed};
use crate::scope::Reach;
use crate::search;
use crate::store::{StoreError, Writes};
use crate::summary::{Meter, SummaryError};

/// The name of the one tool through which an embedder with fixed tool names offers all of them.
pub const DISPATCHER: &str = "creel_recall";
/// A commit holds the lock that every session writes under, so it must be short.
const KEYS_WRITTEN: usize = 10_000;
/// What an engine reads in place of a message that the user withheld.
const WITHHELD: &str = r#"{"role":"custom","content":[],"excludeFromContext":true}"#;

/// The tools whose calls and results a search passes over, lest it find its own answers.
pub fn own_tools(engine: &Engine) -> Vec<String> {
    let names = engine.tools().iter().map(|tool| tool.name.as_str());
    names.chain([DISPATCHER]).map(Into::into).collect()
}

pub struct Imports {
    log: Log,
    session: Arc<str>,
    /// What the session's scope reaches, which is looked up on first use.
    reach: OnceLock<Reach>,
    rewrite: Option<wit::Range>,
    situation: Situation,
    /// The engine's state as the call began.
    state: EngineState,
    accepted: Option<Arc<Draft>>,
    summaries: Summaries,
    meter: Arc<Meter>,
    time_used: TimeUsed,
    on_wait: Option<Box<dyn Fn() + Send + Sync>>,
    /// How many answers of a model the call is waiting for.
    waits: AtomicUsize,
    effects: Mutex<Effects>,
}

/// What only some calls have.
#[derive(Default)]
pub struct Extras {
    /// Writes that are not committed yet, and that the call should see.
    pub writes: Option<Writes>,
    /// Called whenever the engine begins to wait for a model.
    pub on_wait: Option<Box<dyn Fn() + Send + Sync>>,
    /// The messages whose summaries a person wants written again.
    pub rewrite: Option<wit::Range>,
}

/// What a call did that outlasts it.
#[derive(Default)]
pub struct Effects {
    pub writes: Writes,
    pub prepared: Vec<SummaryRequest>,
    /// Why a model gave no answer, if one did not.
    pub model_trouble: Option<String>,
    /// Whether the engine asked which summaries are to be written again.
    pub knows_of_rewrite: bool,
}

impl Imports {
    pub fn new(
        history: &History,
        situation: &Situation,
        summaries: &Summaries,
        state: EngineState,
        time_used: TimeUsed,
        extras: Extras,
    ) -> Self {
        let writes = extras.writes.filter(|writes| !writes.is_empty());
        Self {
            log: history.log.clone(),
            session: history.name.clone(),
            reach: OnceLock::new(),
            rewrite: extras.rewrite,
            situation: situation.clone(),
            accepted: history.accepted.clone(),
            summaries: match extras.rewrite {
                Some(_) => summaries.afresh(),
                None => summaries.clone(),
            },
            meter: summaries.engine_meter(situation.engine.policy(), situation.manual.spare_tokens),
            time_used,
            on_wait: extras.on_wait,
            waits: AtomicUsize::new(0),
            effects: Mutex::new(Effects {
                writes: writes.unwrap_or(Writes {
                    bytes: state.progress.bytes,
                    ..Writes::default()
                }),
                ..Effects::default()
            }),
            state,
        }
    }

    pub fn take_effects(&self) -> Effects {
        let mut effects = std::mem::take(&mut *self.effects.lock());
        if self.waits.load(Relaxed) > 0 {
            effects.model_trouble = Some(out_of_time(self.situation.engine.policy()).to_string());
        }
        effects
    }

    /// Whether the earlier hooks left no time to wait. A model would then be paid for nothing.
    fn lack_of_time(&self) -> Option<SummaryError> {
        let policy = self.situation.engine.policy();
        (self.time_used.model_wait >= policy.model_wait).then(|| out_of_time(policy))
    }

    /// The sandbox drops this future at the deadline, and then the count of waits stays up.
    async fn wait<T>(&self, answer: impl Future<Output = T>) -> T {
        if let Some(on_wait) = &self.on_wait {
            on_wait();
        }
        self.waits.fetch_add(1, Relaxed);
        let answer = answer.await;
        self.waits.fetch_sub(1, Relaxed);
        answer
    }

    /// Long instructions would be a prompt of the engine's own, which needs the `complete` grant.
    fn check_instructions(&self, request: &SummaryRequest) -> Result<(), Cause> {
        let policy = self.situation.engine.policy();
        let bytes = request.instructions.as_ref().map_or(0, String::len) as u64;
        let own = bytes.saturating_sub(self.situation.manual.instruction_bytes);
        match policy.grants.contains(&Grant::Complete) {
            true => Ok(()),
            false => Cause::within("instructionBytes", policy.limits.instruction_bytes, own),
        }
    }

    fn unavailable(&self, error: &SummaryError) -> ModelError {
        self.effects.lock().model_trouble = Some(error.to_string());
        ModelError::Unavailable(error.to_string())
    }
}

impl From<StoreError> for Cause {
    fn from(error: StoreError) -> Self {
        Self::host(error)
    }
}

impl Host for Imports {
    fn time_used(&self) -> TimeUsed {
        self.time_used
    }

    fn length(&self) -> u32 {
        self.log.len()
    }

    fn headers(&self, range: wit::Range) -> Result<Vec<wit::Header>, Cause> {
        let headers = self.log.headers(range.start..range.end)?;
        Ok(headers.iter().map(|header| guest_header(header)).collect())
    }

    fn read(&self, seq: u32) -> Result<Option<String>, Cause> {
        let Some(header) = self.log.headers(seq..seq.saturating_add(1))?.pop() else {
            return Ok(None);
        };
        Ok(Some(match header.shape.withheld {
            true => WITHHELD.into(),
            false => self.log.message(seq)?.json().into(),
        }))
    }

    fn size(&self, range: wit::Range) -> Result<u64, Cause> {
        Ok(self.log.totals(range.end)?.bytes - self.log.totals(range.start)?.bytes)
    }

    fn read_part(
        &self,
        seq: u32,
        form: wit::Form,
        offset: u32,
        bytes: u32,
    ) -> Result<Option<wit::Excerpt>, Cause> {
        let excerpt = excerpts::read_part(&self.log, seq, form, offset, bytes)?;
        Ok(Some(excerpt))
    }

    fn passages(&self, seq: u32, clip: Option<u32>) -> Result<Vec<wit::Passage>, Cause> {
        match self.log.header(seq)?.shape.withheld {
            true => Ok(Vec::new()),
            false => Ok(passages(seq, &self.log.message(seq)?, clip)),
        }
    }

    fn calls(&self, range: wit::Range, bytes: u32) -> Result<Vec<wit::Call>, Cause> {
        Ok(excerpts::calls(&self.log, range.start..range.end, bytes)?)
    }

    fn speaker(&self, seq: u32) -> Result<Option<String>, Cause> {
        Ok(excerpts::speaker(&self.log, seq)?)
    }

    fn search(
        &self,
        query: wit::Query,
        scope: wit::Scope,
    ) -> BoxFuture<'_, Result<Searched, Cause>> {
        let (log, skipped) = (self.log.clone(), own_tools(&self.situation.engine));
        Box::pin(search::for_engine(log, query, scope, skipped))
    }

    fn situation(&self) -> &dyn sandbox::Situation {
        &self.situation
    }

    fn session_id(&self) -> Result<String, Cause> {
        Ok(ids::session_id(
            &self.log,
            &self.situation.engine,
            &self.session,
        )?)
    }

    fn agent_id(&self) -> Result<String, Cause> {
        Ok(ids::agent_id(
            &self.log,
            &self.situation.engine,
            &self.session,
        )?)
    }

    fn scope(&self) -> &dyn sandbox::Scoped {
        self
    }

    fn to_rewrite(&self) -> Option<wit::Range> {
        self.effects.lock().knows_of_rewrite = true;
        self.rewrite
    }

    fn uses_model(&self) -> bool {
        self.summaries.summarizer.uses_model()
    }

    fn measure(&self, plan: wit::Plan) -> Result<Result<u32, String>, Cause> {
        let (log, situation) = (&self.log, &self.situation);
        match guard::draft(&plan, log, self.accepted.as_deref(), situation.config()) {
            Ok(mut draft) => {
                draft.is_baseline = plan.steps.is_empty();
                Ok(Ok(guard::measure(log, &draft, situation.rules)?.tokens))
            }
            Err(refusal) => Ok(Err(refusal.to_string())),
        }
    }

    fn state_get(&self, key: &str) -> Result<Option<Vec<u8>>, Cause> {
        if let Some(value) = self.effects.lock().writes.values.get(key) {
            return Ok(value.clone());
        }
        Ok(self.state.get(&self.log, key)?)
    }

    fn state_set(&self, key: String, value: Option<Vec<u8>>) -> Result<(), Cause> {
        let old = self.state_get(&key)?;
        if old == value {
            return Ok(());
        }
        let writes = &mut self.effects.lock().writes;
        let freed = Writes::size(&key, old.as_deref());
        let bytes = writes.bytes.saturating_sub(freed) + Writes::size(&key, value.as_deref());
        // An engine whose limit was lowered may still shrink.
        if bytes > writes.bytes {
            Cause::within(
                "stateBytes",
                self.situation.engine.policy().limits.state_bytes,
                bytes,
            )?;
        }
        writes.bytes = bytes;
        // Or setting and removing new keys would fill the buffer for free.
        if value.is_none() && self.state.get(&self.log, &key)?.is_none() {
            writes.values.remove(&key);
        } else {
            writes.values.insert(key, value);
        }
        if writes.values.len() > KEYS_WRITTEN {
            return Err(Cause::Refused(format!(
                "it wrote over {KEYS_WRITTEN} keys in one call"
            )));
        }
        Ok(())
    }

    fn summarize(
        &self,
        request: SummaryRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async move {
            if self.rewrite.is_some() && !self.effects.lock().knows_of_rewrite {
                let why = "this call is only for writing a summary again";
                return Ok(Err(ModelError::Unavailable(why.into())));
            }
            self.check_instructions(&request)?;
            if let Some(late) = self.lack_of_time() {
                return Ok(Err(self.unavailable(&late)));
            }
            // Past a limit the engine is told, not stopped: it keeps the summaries it has got.
            let summary = self
                .wait(self.summaries.write(&self.log, request, &self.meter))
                .await?;
            Ok(summary.map_err(|error| self.unavailable(&error)))
        })
    }

    fn prepare(&self, request: SummaryRequest) -> Result<(), Cause> {
        self.check_instructions(&request)?;
        self.effects.lock().prepared.push(request);
        Ok(())
    }

    fn complete(
        &self,
        request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async move {
            if let Some(late) = self.lack_of_time() {
                return Ok(Err(self.unavailable(&late)));
            }
            match self
                .wait(self.summaries.complete(request, &self.meter))
                .await
            {
                Err(SummaryError::Limit { name, value }) => Err(Cause::Limit { name, value }),
                answer => Ok(answer.map_err(|error| self.unavailable(&error))),
            }
        })
    }
}
