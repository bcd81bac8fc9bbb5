//! One request: ask the engine for a plan, compact if it is time, and have the guard check it.

use std::sync::Arc;

use super::hooks::Setting;
use super::memo::Sent;
use super::{Compacting, Request, Session, afresh};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::guard::{self, Checked, Draft, Fault, Finding, Profile, Requirements, Rule};
use crate::log::{Link, Log};
use crate::message::Format;
use crate::runtime::Engine;
use crate::sandbox::wit::{Grant, Plan, Step, Trigger, Turn};
use crate::sandbox::{Cause, Failure, Hook, Usage};
use crate::store::{Durability, Writes};
use creel_support::clock::now_ms;

/// How often one request compacts while its plan is still over budget.
const COMPACTIONS: usize = 4;

/// An engine's plan that the host accepts.
pub(super) struct Planned {
    pub draft: Draft,
    pub plan: Plan,
    usage: Usage,
}

impl Session {
    /// The context for the next model call. It is sound and within budget whatever the engine does.
    pub async fn assemble(&mut self, request: impl Into<Request>) -> Result<Context> {
        let request = request.into();
        let context = afresh!(self, self.assemble_once(&request).await);
        if matches!(context, Err(Error::BudgetTooSmall { .. })) && self.memo.limits.lift() {
            // A ceiling is an estimate, so the provider is the one to refuse this request.
            return afresh!(self, self.assemble_once(&request).await);
        }
        context
    }

    /// What `assemble` would give without compacting. It stores nothing and asks no model.
    pub async fn preview(&self, request: impl Into<Request>) -> Result<Context> {
        let request = request.into().compacting(Compacting::Never);
        self.scratch_copy().assemble(request).await
    }

    /// Another handle, which stores nothing and asks no model.
    pub(super) fn scratch_copy(&self) -> Self {
        let mut copy = self.clone();
        copy.scratch = Some(Writes::default());
        copy
    }

    /// What the guard makes of a plan, as if the engine had returned it. It stores nothing.
    pub fn check(&self, plan: &Plan, request: impl Into<Request>) -> Result<Context> {
        let request = request.into();
        let requirements = self.requirements(&self.engine, &request);
        let draft = self.draft(&self.engine, plan)?.map_err(Error::Engine)?;
        let checked = guard::check(&self.log, &draft, requirements)??;
        Ok(self.context(self.log.clone(), checked, request, requirements.budget))
    }

    /// The last context that `assemble` gave for this log, laid out again. None after a compaction.
    pub fn last_request(&self) -> Result<Option<Context>> {
        let sent = self.memo.log.last.as_ref().filter(|sent| !sent.outdated);
        let (Some(sent), Some(accepted)) = (sent, &self.accepted) else {
            return Ok(None);
        };
        let length = sent.length.clamp(accepted.length(), self.log.len());
        let mut requirements = self.basic_requirements(sent.budget, sent.answering);
        requirements.profile = (self.restrictions(&sent.request)).narrow(requirements.profile);
        let log = self.log.at_length(length);
        let checked = guard::check(&log, &accepted.extended(length), requirements)??;
        Ok(Some(self.context(
            log,
            checked,
            sent.request.clone(),
            sent.budget,
        )))
    }

    pub(super) async fn assemble_once(&mut self, request: &Request) -> Result<Context> {
        let engine = self.engine_at_work().await?;
        let mut requirements = self.requirements(&engine, request);
        let turn = self.turn(requirements.budget, request.prompt.clone())?;
        let Some(mut planned) = self.catch_up_and_plan(&engine, &turn).await? else {
            let draft = self.fallback(&turn)?;
            (requirements.must_fit, requirements.lossless) = (false, false);
            let checked = guard::check(&self.log, &draft, requirements)??;
            return self.send(draft, checked, request, requirements.budget);
        };

        let mut checked = guard::check(&self.log, &planned.draft, requirements)??;
        if self.prune(
            &mut planned.draft,
            checked.size.tokens,
            requirements.budget,
            request,
        )? {
            checked = guard::check(&self.log, &planned.draft, requirements)??;
        }
        self.flush_memory_if_near(checked.size.tokens, requirements.budget, request)
            .await?;

        let mut compactions = 0;
        let mut due = self.is_compaction_due(
            &engine,
            &planned,
            checked.size,
            requirements.budget,
            request,
        )?;
        while due && compactions < COMPACTIONS {
            let turn = self.turn(requirements.budget, request.prompt.clone())?;
            let before = (&planned.draft, checked.size);
            let attempt = self.compact_from(&engine, &turn, before, Trigger::Threshold, None);
            let (_, smaller) = attempt.await?;
            // An engine that was denied its summary could not have made its plan fit.
            let excused = requirements.must_fit && self.is_backing_off();
            if smaller.is_none() && !excused {
                break;
            }
            requirements = self.requirements(&engine, request);
            due = smaller.is_some();
            if let Some(smaller) = smaller {
                (planned, compactions) = (smaller, compactions + 1);
            }
            checked = guard::check(&self.log, &planned.draft, requirements)??;
            due &= checked.size.tokens > requirements.budget && !self.is_backing_off();
        }

        let context = self.send(planned.draft, checked, request, requirements.budget)?;
        Ok(Context {
            compacted: compactions > 0,
            usage: planned.usage,
            plan: Some(Arc::new(planned.plan)),
            ..context
        })
    }

    pub(super) async fn catch_up_and_plan(
        &mut self,
        engine: &Engine,
        turn: &Turn,
    ) -> Result<Option<Planned>> {
        match self.catch_up(engine).await? {
            true => self.plan(engine, turn, None).await,
            false => Ok(None),
        }
    }

    /// The engine's plan, given writes that are not committed yet. None if it failed or is refused.
    pub(super) async fn plan(
        &mut self,
        engine: &Engine,
        turn: &Turn,
        writes: Option<Writes>,
    ) -> Result<Option<Planned>> {
        let setting = Setting {
            writes,
            turn: Some((turn.budget, turn.prompt.is_none())),
            announcer: None,
        };
        let assemble = |call| engine.0.guest.assemble(call, turn);
        let Some(answer) = self.call(engine, Hook::Assemble, setting, assemble).await? else {
            return Ok(None);
        };
        match self.draft(engine, &answer.value)? {
            Ok(mut draft) => {
                self.succeeded(engine, Hook::Assemble);
                draft.pruned = self.pruned();
                Ok(Some(Planned {
                    draft,
                    plan: answer.value,
                    usage: answer.usage,
                }))
            }
            Err(refusal) => self.failed(engine, Hook::Assemble, refusal).map(|()| None),
        }
    }

    fn draft(&self, engine: &Engine, plan: &Plan) -> Result<Result<Draft, Finding>> {
        let draft = match guard::draft(plan, self.log.len(), self.accepted.as_deref()) {
            Ok(draft) => draft,
            Err(bad) => {
                let finding = Finding::new(Rule::BadReference, bad.range.start, Fault::Engine);
                return Ok(Err(finding.because(bad)));
            }
        };
        for step in &plan.steps {
            if let Step::Replace(replacement) = step
                && !engine.policy().grants.contains(&Grant::ReplaceText)
                && let links = &self.log.header(replacement.seq)?.links
                && (links.is_empty() || links.contains(&Link::None))
            {
                let finding = Finding::new(Rule::FailedCall, replacement.seq, Fault::Engine);
                return Ok(Err(finding.because(Failure {
                    hook: Hook::Assemble,
                    cause: Cause::needs(Grant::ReplaceText, "replacing more than a tool result"),
                })));
            }
        }
        Ok(Ok(draft))
    }

    /// The last accepted plan and the messages since, or else what `legacy` would answer.
    pub(super) fn fallback(&self, turn: &Turn) -> Result<Draft> {
        if let Some(accepted) = &self.accepted
            && self.memo.engine.as_ref() == Some(&self.engine.0.locator)
        {
            return Ok(accepted.extended(self.log.len()));
        }
        let plan = Plan {
            steps: turn.view.clone(),
            system_prompt_addition: None,
            wants_compaction: false,
        };
        Ok(guard::draft(&plan, self.log.len(), None).map_err(crate::StoreError::damaged)?)
    }

    fn requirements(&self, engine: &Engine, request: &Request) -> Requirements {
        let basic = self.basic_requirements(self.budget(request), request.prompt.is_none());
        Requirements {
            profile: self.restrictions(request).narrow(basic.profile),
            must_fit: engine.info().owns_compaction
                && request.compacting != Compacting::Never
                && !self.is_backing_off(),
            lossless: engine.info().lossless,
            ..basic
        }
    }

    /// What any plan is held to, whoever made it.
    pub(super) fn basic_requirements(&self, budget: u32, answering: bool) -> Requirements {
        let format = self.log.format().unwrap_or(Format::OpenClaw);
        Requirements {
            budget,
            profile: Profile::of(format, None),
            answering,
            must_fit: false,
            lossless: false,
        }
    }

    /// Records a request as sent. The store is written only if the prefix is a new one.
    fn send(
        &mut self,
        draft: Draft,
        checked: Checked,
        request: &Request,
        budget: u32,
    ) -> Result<Context> {
        for finding in &checked.findings {
            self.log_finding(finding);
        }
        let sent = Sent {
            request: request.clone(),
            answering: request.prompt.is_none(),
            length: self.log.len(),
            budget,
            tokens: checked.layout.tokens,
            images: checked.layout.images.try_into().unwrap_or(u32::MAX),
            digest: checked.digest,
            time_ms: request.time_ms.unwrap_or_else(now_ms),
            outdated: false,
        };
        let previous = self.memo.log.last.replace(sent);
        if self.accept(draft)?
            || previous.is_none_or(|sent| sent.outdated || sent.digest != checked.digest)
        {
            self.save()?;
        }
        let mut context = self.context(self.log.clone(), checked, request.clone(), budget);
        context.findings.splice(..0, self.take_findings());
        Ok(context)
    }

    /// Makes a plan the one to fall back on. True if it is not just the last one continued.
    pub(super) fn accept(&mut self, draft: Draft) -> Result<bool> {
        let locator = &self.engine.0.locator;
        let continued = self
            .accepted
            .as_ref()
            .map(|last| last.extended(self.log.len()));
        if continued.as_ref() == Some(&draft) && self.memo.engine.as_ref() == Some(locator) {
            return Ok(false);
        }
        self.memo.engine = Some(locator.clone());
        let (log, json) = (self.head.log, serde_json::json!(draft).to_string());
        self.write(Durability::Derived, |tx| tx.set_plan(log, &json))?;
        self.accepted = Some(Arc::new(draft));
        Ok(true)
    }

    fn context(&self, log: Log, checked: Checked, request: Request, budget: u32) -> Context {
        Context {
            layout: checked.layout,
            findings: checked.findings,
            request,
            budget,
            planned_tokens: checked.size.tokens,
            compacted: false,
            usage: Usage::default(),
            plan: None,
            log,
            cache: self.runtime.0.rendered.clone(),
        }
    }
}
