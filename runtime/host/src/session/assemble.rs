//! One request: ask the engine for a plan, compact if it is time, and have the guard check it.

use std::sync::Arc;

use super::history::Sent;
use super::pruning::prune;
use super::runner::{Planned, checked_draft};
use super::situation::Situation;
use super::{Session, with_restarts};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::guard::{self, Checked, Draft, Fault, Finding, Profile, Requirements, Rule};
use crate::log::Log;
use crate::request::{Compacting, Request};
use crate::sandbox::Usage;
use crate::sandbox::wit::{Plan, Trigger};
use crate::store::StoreError;

/// How often one request compacts while its plan is still over budget.
const COMPACTIONS: usize = 4;

impl Session {
    /// The context for the next model call. It is sound and within budget whatever the engine does.
    pub async fn assemble(&mut self, request: impl Into<Request>) -> Result<Context> {
        let request = request.into();
        if request.prompt.is_some() {
            // A conversation may begin with this, and its first reply needs the request on record.
            self.refresh()?;
            self.create()?;
        }
        let context = with_restarts!(self, self.assemble_somehow(&request).await);
        self.conclude(context).await
    }

    /// What `assemble` would give without compacting. It stores nothing and asks no model.
    pub async fn preview(&self, request: impl Into<Request>) -> Result<Context> {
        let request = request.into().compacting(Compacting::Never);
        let mut copy = self.clone();
        with_restarts!(copy, copy.detached()?.assemble_somehow(&request).await)
    }

    /// What the guard makes of a plan, as if the engine had returned it. It stores nothing.
    pub fn check(&self, plan: &Plan, request: impl Into<Request>) -> Result<Context> {
        let situation = self.situation_of(self.engine().clone(), &request.into())?;
        let draft = checked_draft(&self.history, &situation, plan)?.map_err(Error::Engine)?;
        let checked = self.guard(&draft, &situation)?;
        let budget = situation.rules.budget;
        self.context(self.log().clone(), checked, situation.request, budget)
    }

    /// The last context that `assemble` gave for this log, laid out again. None after a compaction.
    pub fn last_request(&self) -> Result<Option<Context>> {
        let sent = self.history.last_request.as_ref().filter(|it| !it.outdated);
        let (Some(sent), Some(accepted)) = (sent, &self.history.accepted) else {
            return Ok(None);
        };
        let length = sent.length.clamp(accepted.length(), self.log().len());
        let log = self.log().at_length(length);
        let rules = Requirements {
            budget: sent.budget,
            profile: sent.profile.unwrap_or(Profile::of(log.format()?, None)),
            answering: sent.answering,
            must_fit: false,
            lossless: false,
            can_recall: sent.can_recall,
        };
        let checked = guard::check(&log, &accepted.extended(length), rules)??;
        let context = self.context(log, checked, sent.request.clone(), sent.budget)?;
        Ok(Some(context))
    }

    /// A copy that belongs to no stored session, and so can neither write nor spend.
    pub(super) fn detached(&self) -> Result<Self> {
        let mut copy = self.clone();
        copy.history.detach();
        copy.sync_parts().map(|()| copy)
    }

    /// What refusals taught is an estimate. If no request fits it, the provider gets to decide.
    async fn assemble_somehow(&mut self, request: &Request) -> Result<Context> {
        match self.assemble_once(request).await {
            Err(Error::BudgetTooSmall { .. }) if self.budget.lift_restrictions() => {
                self.assemble_once(request).await
            }
            context => context,
        }
    }

    pub(super) async fn assemble_once(&mut self, request: &Request) -> Result<Context> {
        let mut situation = self.situation(request).await?;
        let (mut proposal, mut checked) = self.propose(&situation).await?;
        // The budget is lowered only if it must be, as a change may cost the provider's cache.
        if let Some(prompt) = situation.crowding_prompt(checked.size.tokens) {
            let mut tighter = situation.clone();
            tighter.rules.budget = situation.rules.budget.saturating_sub(prompt);
            match self.propose(&tighter).await {
                Ok(proposed) if tighter.rules.budget > 0 => {
                    (situation, (proposal, checked)) = (tighter, proposed);
                }
                Ok(_) | Err(Error::BudgetTooSmall { .. }) => {
                    let budget = situation.rules.budget;
                    let detail = format!("the prompt alone takes {prompt} of a budget of {budget}");
                    let finding = Finding::new(Rule::OverBudget, None, Fault::Source);
                    self.runner.findings.report(finding.because(detail));
                }
                Err(error) => return Err(error),
            }
        }
        let mut planned = match proposal {
            Ok(planned) => planned,
            Err(fallback) => return self.send(fallback, checked, situation),
        };
        let (draft, tokens) = (&mut planned.draft, checked.size.tokens);
        if prune(&self.history, draft, tokens, &situation)? {
            checked = self.guard(&planned.draft, &situation)?;
        }
        let compacted = self.compact_if_due(&situation, &mut planned, &mut checked);
        let compacted = compacted.await?;
        let context = Context {
            compacted,
            usage: planned.usage,
            plan: Some(Arc::new(planned.plan)),
            ..self.send(planned.draft, checked, situation)?
        };
        if compacted {
            self.runtime.0.rendered.keep_only(&context);
        }
        Ok(context)
    }

    /// The engine's plan, or else the one to fall back on, and what the guard makes of it.
    async fn propose(
        &mut self,
        situation: &Situation,
    ) -> Result<(Result<Planned, Draft>, Checked)> {
        if let Ok(planned) = self.runner.plan(&mut self.history, situation).await? {
            let checked = self.guard(&planned.draft, situation)?;
            return Ok((Ok(planned), checked));
        }
        let draft = self.fallback(situation)?;
        let checked = guard::check(self.log(), &draft, situation.rules)??;
        Ok((Err(draft), checked))
    }

    /// Replaces a plan with a smaller one if it is time. True if it did.
    async fn compact_if_due(
        &mut self,
        situation: &Situation,
        planned: &mut Planned,
        checked: &mut Checked,
    ) -> Result<bool> {
        let (history, runner, tokens) = (&mut self.history, &self.runner, checked.size.tokens);
        let flush = &mut self.compactor.flush;
        flush
            .run_if_near(history, runner, situation, tokens)
            .await?;
        let mut compactions = 0;
        let mut is_due = self.compactor.is_due(history, situation, planned, tokens)?;
        while is_due && compactions < COMPACTIONS {
            let (history, runner) = (&mut self.history, &mut self.runner);
            let attempt = (self.compactor).attempt(history, runner, situation, Trigger::Threshold);
            let (_, smaller) = attempt.run(&planned.draft, None).await?;
            let is_waiting = self.compactor.is_backing_off(history, situation);
            is_due = smaller.is_some() && !is_waiting;
            match smaller {
                Some(smaller) => (*planned, compactions) = (smaller, compactions + 1),
                // The check is made again, since it may have blamed the engine for the overrun.
                None if is_waiting => {}
                None => break,
            }
            *checked = self.guard(&planned.draft, situation)?;
            is_due &= checked.size.tokens > situation.rules.budget;
        }
        Ok(compactions > 0)
    }

    /// Checks an engine's plan, and holds the engine to what it says of itself.
    fn guard(&self, draft: &Draft, situation: &Situation) -> Result<Checked> {
        let info = situation.engine.info();
        // An engine that may not compact, or was denied its summary, cannot make its plan fit.
        let could_compact = situation.request.compacting != Compacting::Never
            && !self.compactor.is_backing_off(&self.history, situation);
        let rules = Requirements {
            must_fit: info.owns_compaction && could_compact,
            lossless: info.lossless,
            ..situation.rules
        };
        Ok(guard::check(self.log(), draft, rules)??)
    }

    /// The last accepted plan and the messages since, or else what `legacy` would answer.
    fn fallback(&self, situation: &Situation) -> Result<Draft> {
        if let Some(draft) = self.history.last_plan(self.engine()) {
            return Ok(draft);
        }
        let plan = Plan {
            steps: situation.turn(&self.history)?.view,
            system_prompt_addition: None,
            wants_compaction: false,
        };
        let draft = guard::draft(&plan, self.log(), None, situation.config());
        Ok(draft.map_err(StoreError::damaged)?)
    }

    /// Records a request as sent.
    fn send(&mut self, draft: Draft, checked: Checked, situation: Situation) -> Result<Context> {
        let (request, rules) = (situation.request, situation.rules);
        self.history.accept(draft, &self.runner.engine);
        self.history.record_sent(Sent {
            request: request.clone(),
            answering: rules.answering,
            length: self.log().len(),
            budget: rules.budget,
            profile: Some(rules.profile),
            can_recall: rules.can_recall,
            model: situation.model,
            tokens: checked.layout.tokens,
            images: checked.layout.images.try_into().unwrap_or(u32::MAX),
            digest: checked.digest,
            time_ms: situation.time_ms,
            outdated: false,
        });
        for finding in &checked.findings {
            self.runner.findings.log(finding);
        }
        let mut context = self.context(self.log().clone(), checked, request, rules.budget)?;
        context.findings.splice(..0, self.take_findings());
        Ok(context)
    }

    fn context(
        &self,
        log: Log,
        checked: Checked,
        request: Request,
        budget: u32,
    ) -> Result<Context> {
        Ok(Context {
            layout: checked.layout,
            findings: checked.findings,
            request,
            budget,
            planned_tokens: checked.size.tokens,
            compacted: false,
            usage: Usage::default(),
            plan: None,
            format: log.format()?,
            log,
            cache: self.runtime.0.rendered.clone(),
        })
    }
}
