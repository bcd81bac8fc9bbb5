//! Who compacts, when, and whether it worked.
//!
//! | Trigger | owns compaction | does not |
//! |---|---|---|
//! | near the limit | the engine is asked; built-in never runs | built-in runs |
//! | by hand, overflow | the engine is asked, and may delegate | the same |

use std::fmt;
use std::sync::{Arc, Once};

use serde::{Deserialize, Serialize};

use super::assemble::Planned;
use super::hooks::Setting;
use super::{Compacting, Request, Session, afresh};
use crate::error::Result;
use crate::guard::{self, Draft, Fault, Finding, Rule, Size};
use crate::runtime::{Engine, Event, Runtime};
use crate::sandbox::Hook;
use crate::sandbox::wit::{CompactOutcome, CompactRequest, Trigger, Turn};
use creel_support::clock::now_ms;

/// What came of a compaction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compaction {
    /// The plan shrank, by the host's own count.
    Done {
        /// Its tokens before.
        before: u32,
        /// Its tokens now.
        after: u32,
    },
    /// It did not, for this reason.
    NotCompacted(String),
    /// The engine leaves it to the embedder's compactor.
    Delegated,
}

impl fmt::Display for Compaction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Done { before, after } => write!(f, "compacted from {before} to {after} tokens"),
            Self::NotCompacted(reason) => write!(f, "not compacted: {reason}"),
            Self::Delegated => write!(f, "compaction is left to the embedder"),
        }
    }
}

/// What came of it, and the smaller plan if there is one.
pub(super) type Attempt = (Compaction, Option<Planned>);

pub(super) fn not_compacted(reason: impl ToString) -> Result<Attempt> {
    Ok((Compaction::NotCompacted(reason.to_string()), None))
}

const BACKOFF_MS: u64 = 60_000;
const BACKOFF_MESSAGES: u32 = 4;
const MOST_DOUBLINGS: u8 = 4;

/// After a summary fails or is of no use, automatic compaction waits for a time or for the log to
/// grow, twice as long with each failure.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Backoff {
    until_ms: u64,
    until_length: u32,
    failures: u8,
}

/// Says once that a compaction has begun, as soon as there is something to wait for or to show.
#[derive(Clone)]
pub(super) struct Announcer(Arc<(Runtime, Event, Once)>);

impl Announcer {
    pub fn start(&self) {
        let (runtime, event, once) = &*self.0;
        if runtime.config().compaction.notify_user {
            once.call_once(|| runtime.emit(event));
        }
    }
}

impl Session {
    /// Compacts now. A person's `instructions` say what the summary should focus on.
    pub async fn compact(
        &mut self,
        request: impl Into<Request>,
        trigger: Trigger,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        let request = request.into();
        afresh!(
            self,
            self.compact_once(&request, trigger, instructions).await
        )
    }

    pub(super) async fn compact_once(
        &mut self,
        request: &Request,
        trigger: Trigger,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        let engine = self.engine_at_work().await?;
        let turn = self.turn(self.budget(request), request.prompt.clone())?;
        let Some(planned) = self.catch_up_and_plan(&engine, &turn).await? else {
            return Ok(Compaction::NotCompacted(self.last_trouble()));
        };
        let before = (&planned.draft, self.measure(&planned.draft, &turn)?);
        let (outcome, smaller) = self
            .compact_from(&engine, &turn, before, trigger, instructions)
            .await?;
        if let Some(smaller) = smaller {
            self.accept(smaller.draft)?;
        }
        self.save()?;
        Ok(outcome)
    }

    pub(super) fn is_compaction_due(
        &self,
        engine: &Engine,
        planned: &Planned,
        size: Size,
        budget: u32,
        request: &Request,
    ) -> Result<bool> {
        let settings = &self.runtime.config().compaction;
        let owns = engine.info().owns_compaction;
        let built_in = settings.enabled && !self.runtime.0.embedder_compacts;
        if request.compacting == Compacting::Never || !(owns || built_in) || self.is_backing_off() {
            return Ok(false);
        }
        let ahead = request.compacting == Compacting::Ahead;
        let limit = match ahead || settings.reserve_tokens.is_some() {
            true => self.threshold(budget),
            false => budget,
        };
        Ok(size.tokens > limit
            || (ahead && owns && planned.plan.wants_compaction)
            || self.transcript_overrun(&planned.draft)?.is_some())
    }

    pub(super) async fn compact_from(
        &mut self,
        engine: &Engine,
        turn: &Turn,
        (draft, before): (&Draft, Size),
        trigger: Trigger,
        instructions: Option<&str>,
    ) -> Result<Attempt> {
        let session = self.name.to_string();
        let started = Event::CompactionStarted {
            session: session.clone(),
            trigger,
        };
        let announcer = Announcer(Arc::new((self.runtime.clone(), started, Once::new())));
        let request = CompactRequest {
            turn: turn.clone(),
            trigger,
            tokens: before.tokens,
            instructions: instructions.map(Into::into),
        };
        self.findings
            .retain(|finding| finding.rule != Rule::FailedSummary);

        let attempt = if trigger == Trigger::Threshold && !engine.info().owns_compaction {
            self.compact_built_in(engine, &request, draft, &announcer)
                .await?
        } else {
            self.ask_to_compact(engine, &request, (draft, before), &announcer)
                .await?
        };

        if self.findings.iter().any(|f| f.rule == Rule::FailedSummary) {
            self.back_off();
        } else if attempt.1.is_some() {
            self.memo.log.backoff = None;
        }
        if attempt.1.is_some() {
            announcer.start();
        }
        if announcer.0.2.is_completed() {
            let outcome = attempt.0.clone();
            self.runtime
                .emit(&Event::CompactionEnded { session, outcome });
        }
        Ok(attempt)
    }

    async fn ask_to_compact(
        &mut self,
        engine: &Engine,
        request: &CompactRequest,
        (draft, before): (&Draft, Size),
        announcer: &Announcer,
    ) -> Result<Attempt> {
        let turn = &request.turn;
        let setting = Setting {
            writes: None,
            turn: Some((turn.budget, turn.prompt.is_none())),
            announcer: Some(announcer.clone()),
        };
        // Engines think in tokens, so a limit in bytes reaches them as a smaller budget.
        let mut asked = request.clone();
        if let Some(overrun) = self.transcript_overrun(draft)? {
            let half_full = f64::from(before.tokens) / overrun / 2.0;
            asked.turn.budget = turn.budget.min(before.least + half_full as u32);
        }
        let compact = |call| engine.0.guest.compact(call, &asked);
        let Some(answer) = self.call(engine, Hook::Compact, setting, compact).await? else {
            return not_compacted(self.last_trouble());
        };

        if answer.value == CompactOutcome::Done {
            let writes = Some(answer.effects.writes.clone());
            let Some(after) = self.plan(engine, turn, writes).await? else {
                return not_compacted(self.last_trouble());
            };
            let (before, tokens) = (before.tokens, self.measure(&after.draft, turn)?.tokens);
            if tokens >= before {
                let detail = format!("{before} tokens before and {tokens} after");
                self.report(
                    Finding::new(Rule::FalseCompaction, None, Fault::Engine).because(detail),
                );
                return not_compacted("the engine said that it compacted, but nothing shrank");
            }
            self.flush_memory(engine).await?;
            self.commit(engine, answer.effects, None)?;
            self.count_compaction();
            return Ok((
                Compaction::Done {
                    before,
                    after: tokens,
                },
                Some(after),
            ));
        }

        let denied = answer.effects.model_trouble.clone();
        self.commit(engine, answer.effects, None)?;
        if answer.value == CompactOutcome::Delegate && request.trigger != Trigger::Threshold {
            return self
                .compact_built_in(engine, request, draft, announcer)
                .await;
        }
        if denied.is_none() && before.tokens > turn.budget && before.least <= turn.budget {
            let detail = format!("{} tokens for a budget of {}", before.tokens, turn.budget);
            self.report(Finding::new(Rule::NoCompaction, None, Fault::Engine).because(detail));
        }
        not_compacted(denied.as_deref().unwrap_or("nothing to compact"))
    }

    pub(super) fn measure(&self, draft: &Draft, turn: &Turn) -> Result<Size> {
        let rules = self.basic_requirements(turn.budget, turn.prompt.is_none());
        Ok(guard::measure(&self.log, draft, rules)?)
    }

    pub(super) fn count_compaction(&mut self) {
        self.memo.log.compactions += 1;
        self.memo.log.flushed = false;
        if let Some(sent) = &mut self.memo.log.last {
            sent.outdated = true;
        }
        self.log.release_headers();
    }

    pub(super) fn back_off(&mut self) {
        let last = self.memo.log.backoff;
        let failures = last.map_or(0, |last| (last.failures + 1).min(MOST_DOUBLINGS));
        self.memo.log.backoff = Some(Backoff {
            until_ms: now_ms() + (BACKOFF_MS << failures),
            until_length: self.log.len() + (BACKOFF_MESSAGES << failures),
            failures,
        });
    }

    pub(super) fn is_backing_off(&self) -> bool {
        self.memo.log.backoff.is_some_and(|backoff| {
            self.log.len() < backoff.until_length && now_ms() < backoff.until_ms
        })
    }

    /// Why the last hook gave no answer.
    pub(super) fn last_trouble(&self) -> String {
        let detail = self.findings.last().and_then(|last| last.detail.clone());
        detail.unwrap_or_default()
    }
}
