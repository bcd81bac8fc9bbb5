//! One try at making a plan smaller, by the engine or by built-in compaction.

use std::sync::{Arc, Once};

use super::super::history::History;
use super::super::runner::{Extras, Planned, Runner};
use super::super::situation::Situation;
use super::built_in::BuiltIn;
use super::{Compactor, transcript_overrun};
use crate::error::Result;
use crate::guard::{self, Draft, Fault, Finding, Rule, Size};
use crate::runtime::{Compaction, Event, Runtime};
use crate::sandbox::Hook;
use crate::sandbox::wit::{CompactOutcome, CompactRequest, Trigger, Turn};
use crate::text::printable;

/// What came of an attempt, and the smaller plan if there is one.
type Outcome = (Compaction, Option<Planned>);

pub struct Attempt<'a> {
    compactor: &'a mut Compactor,
    history: &'a mut History,
    runner: &'a mut Runner,
    situation: &'a Situation,
    trigger: Trigger,
    announcer: Arc<Announcer>,
    /// Whether a summary could not be had, or was of no use.
    should_back_off: bool,
}

/// Says once that a compaction has begun, as soon as there is something to wait for or to show.
struct Announcer {
    runtime: Runtime,
    event: Event,
    once: Once,
}

impl Announcer {
    fn start(&self) {
        if self.runtime.config().compaction.notify_user {
            self.once.call_once(|| self.runtime.emit(&self.event));
        }
    }
}

impl Compactor {
    pub fn attempt<'a>(
        &'a mut self,
        history: &'a mut History,
        runner: &'a mut Runner,
        situation: &'a Situation,
        trigger: Trigger,
    ) -> Attempt<'a> {
        let session = history.name.to_string();
        Attempt {
            compactor: self,
            history,
            runner,
            situation,
            trigger,
            announcer: Arc::new(Announcer {
                runtime: situation.runtime.clone(),
                event: Event::CompactionStarted { session, trigger },
                once: Once::new(),
            }),
            should_back_off: false,
        }
    }
}

impl Attempt<'_> {
    /// Compacts a history whose present plan is `draft`.
    pub async fn run(mut self, draft: &Draft, instructions: Option<&str>) -> Result<Outcome> {
        let before = self.measure(draft)?;
        let owns = self.situation.engine.info().owns_compaction;
        let (outcome, smaller) = match owns || self.trigger != Trigger::Threshold {
            true => self.ask_engine(draft, before, instructions).await?,
            false => self.built_in(draft, before, instructions).await?,
        };
        if self.should_back_off {
            self.compactor.back_off(self.history, self.situation);
        } else if smaller.is_some() {
            *self.compactor.backoff = None;
        }
        if smaller.is_some() {
            self.announcer.start();
        }
        if self.announcer.once.is_completed() {
            self.situation.runtime.emit(&Event::CompactionEnded {
                session: self.history.name.to_string(),
                outcome: outcome.clone(),
            });
        }
        Ok((outcome, smaller))
    }

    async fn ask_engine(
        &mut self,
        draft: &Draft,
        size: Size,
        instructions: Option<&str>,
    ) -> Result<Outcome> {
        let (situation, before) = (self.situation, size.tokens);
        let turn = situation.turn(self.history)?;
        let mut request = CompactRequest {
            turn: turn.clone(),
            trigger: self.trigger,
            tokens: before,
            instructions: instructions.map(Into::into),
        };
        // Engines think in tokens, so a limit in bytes reaches them as a smaller budget.
        if let Some(overrun) = transcript_overrun(self.history, situation, draft)? {
            let half_full = f64::from(before) / overrun / 2.0;
            request.turn.budget = turn.budget.min(size.least + half_full as u32);
        }
        let announcer = self.announcer.clone();
        let extras = Extras {
            on_wait: Some(Box::new(move || announcer.start())),
            ..Extras::default()
        };
        let compact = |call| situation.engine.0.guest.compact(call, &request);
        let call = (self.runner).call(self.history, situation, Hook::Compact, extras, compact);
        let answer = call.await?;
        let denied = answer.effects.model_trouble.clone();
        self.should_back_off = denied.is_some();
        let claim = match answer.value {
            Ok(claim) => claim,
            Err(failure) => return Ok((Compaction::failed(failure), None)),
        };

        if claim == CompactOutcome::Done {
            let writes = Some(answer.effects.writes.clone());
            let planned = self.runner.plan_for(self.history, situation, &turn, writes);
            let (planned, planning) = match planned.await? {
                Ok(planned) => planned,
                Err(failure) => return Ok((Compaction::failed(failure), None)),
            };
            let after = self.measure(&planned.draft)?.tokens;
            if after >= before {
                let detail = format!("{before} tokens before and {after} after");
                self.report(Rule::FalseCompaction, Fault::Engine, &detail);
                return not_compacted("the engine said that it compacted, but nothing shrank");
            }
            (self
                .compactor
                .flush
                .run(self.history, self.runner, situation))
            .await?;
            // The plan was made on top of the compaction's writes, so its own include them.
            let mut effects = answer.effects;
            effects.writes = planning.writes;
            (self.runner.commit(self.history, situation, effects, None)).await?;
            self.history.count_compaction();
            return Ok((Compaction::Done { before, after }, Some(planned)));
        }

        (self
            .runner
            .commit(self.history, situation, answer.effects, None))
        .await?;
        if claim == CompactOutcome::Delegate && self.trigger != Trigger::Threshold {
            return self.built_in(draft, size, instructions).await;
        }
        if denied.is_none() && before > turn.budget && size.least <= turn.budget {
            let detail = format!("{before} tokens for a budget of {}", turn.budget);
            self.report(Rule::NoCompaction, Fault::Engine, &detail);
        }
        not_compacted(denied.as_deref().unwrap_or("nothing to compact"))
    }

    async fn built_in(
        &mut self,
        draft: &Draft,
        size: Size,
        instructions: Option<&str>,
    ) -> Result<Outcome> {
        let (situation, before) = (self.situation, size.tokens);
        if situation.runtime.0.embedder_compacts {
            return Ok((Compaction::Delegated, None));
        }
        let history = &*self.history;
        let built_in = BuiltIn { history, situation };
        let cut = built_in.choose_cut(self.trigger, size)?;
        let can_wait = self.trigger == Trigger::Threshold
            && before <= situation.rules.budget
            && transcript_overrun(history, situation, draft)?.is_none();
        if !built_in.is_worthwhile(&cut, can_wait)? {
            return not_compacted("nothing to compact");
        }

        self.announcer.start();
        (self.compactor.flush.run(history, self.runner, situation)).await?;
        let waited = &mut self.runner.timing.used.model_wait;
        let summarized = built_in.summarize(&cut, &self.runner.summaries, instructions, waited);
        let (checkpoint, trouble) = summarized.await?;
        let trouble = trouble.map(|trouble| trouble.to_string());
        if let Some(trouble) = &trouble {
            self.should_back_off = true;
            self.report(Rule::FailedSummary, Fault::Host, trouble);
        }
        let Some(checkpoint) = checkpoint else {
            return not_compacted(&printable(&trouble.unwrap_or_default()));
        };

        let turn = Turn {
            view: (self.history).view(Some(&checkpoint), situation.rules.answering)?,
            ..situation.turn(self.history)?
        };
        let planned = self.runner.plan_for(self.history, situation, &turn, None);
        let (planned, effects) = match planned.await? {
            Ok(planned) => planned,
            Err(failure) => return Ok((Compaction::failed(failure), None)),
        };
        let after = self.measure(&planned.draft)?.tokens;
        if after >= before {
            // An engine that ignores the view would otherwise have a summary paid for every turn.
            self.should_back_off = true;
            return not_compacted("a summary would not make the context smaller");
        }
        let (log, at) = (self.history.log.id(), self.history.log.len());
        let add = (self.history).write_async(move |tx| tx.add_checkpoint(log, at, &checkpoint));
        if add.await? {
            self.history.take_checkpoint()?;
        }
        (self.runner.commit(self.history, situation, effects, None)).await?;
        Ok((Compaction::Done { before, after }, Some(planned)))
    }

    fn measure(&self, draft: &Draft) -> Result<Size> {
        let rules = self.situation.rules;
        Ok(guard::estimate(&self.history.log, draft, rules)?)
    }

    fn report(&mut self, rule: Rule, fault: Fault, detail: &str) {
        let finding = Finding::new(rule, None, fault).because(detail);
        self.runner.findings.report(finding);
    }
}

fn not_compacted(reason: &str) -> Result<Outcome> {
    Ok((Compaction::NotCompacted(reason.into()), None))
}
