//! Asking the engine for a plan, and refusing one that it may not make.

use super::super::history::History;
use super::super::situation::Situation;
use super::{Effects, Extras, Hooked, Runner};
use crate::error::Result;
use crate::guard::{self, Draft, Fault, Finding, Rule};
use crate::log::Link;
use crate::sandbox::wit::{Grant, Plan, Step, Turn};
use crate::sandbox::{Cause, Failure, Hook, Usage};
use crate::store::Writes;

/// An engine's plan that the host accepts.
pub struct Planned {
    pub draft: Draft,
    pub plan: Plan,
    pub usage: Usage,
}

impl Runner {
    /// Brings the engine up to date and asks for its plan. If that is accepted, so are its writes.
    pub async fn plan(
        &mut self,
        history: &mut History,
        situation: &Situation,
    ) -> Result<Hooked<Planned>> {
        if let Err(failure) = self.catch_up(history, situation).await? {
            return Ok(Err(failure));
        }
        let turn = situation.turn(history)?;
        let (planned, effects) = match self.plan_for(history, situation, &turn, None).await? {
            Ok(answer) => answer,
            Err(failure) => return Ok(Err(failure)),
        };
        self.commit(history, situation, effects, None).await?;
        Ok(Ok(planned))
    }

    /// The plan that the engine would make for this turn, after writes that are not committed yet.
    /// The effects include those writes, and are the caller's to commit if it uses the plan.
    pub async fn plan_for(
        &mut self,
        history: &History,
        situation: &Situation,
        turn: &Turn,
        writes: Option<Writes>,
    ) -> Result<Hooked<(Planned, Effects)>> {
        let (engine, hook) = (&situation.engine, Hook::Assemble);
        let extras = Extras {
            writes,
            ..Extras::default()
        };
        let assemble = |call| engine.0.guest.assemble(call, turn);
        let answer = (self.call(history, situation, hook, extras, assemble)).await?;
        let plan = match answer.value {
            Ok(plan) => plan,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut draft = match checked_draft(history, situation, &plan)? {
            Ok(draft) => draft,
            Err(refusal) => return Ok(Err(self.blame(engine, hook, refusal))),
        };
        self.credit(engine, hook);
        if let (Some(_), Some(accepted)) = (&situation.config().pruning, &history.accepted) {
            draft.pruned = accepted.pruned.clone();
        }
        let usage = answer.usage;
        Ok(Ok((Planned { draft, plan, usage }, answer.effects)))
    }
}

/// A plan as the guard takes it, unless it names messages wrongly or needs a grant.
pub fn checked_draft(
    history: &History,
    situation: &Situation,
    plan: &Plan,
) -> Result<Hooked<Draft>> {
    let earlier = history.accepted.as_deref();
    let (within_reach, excess_tokens) = guard::cut_excess(plan, situation.rules.budget);
    let mut draft = match guard::draft(&within_reach, &history.log, earlier, situation.config()) {
        Ok(draft) => draft,
        Err(bad) => {
            let finding = Finding::new(Rule::BadReference, bad.range.start, Fault::Engine);
            return Ok(Err(finding.because(bad)));
        }
    };
    draft.excess_tokens = excess_tokens;
    for step in &plan.steps {
        let Step::Replace(replacement) = step else {
            continue;
        };
        if let Some((nth, _)) = replacement.result() {
            let seq = replacement.seq;
            if history.log.header(seq)?.shape.result_place(nth).is_none() {
                let finding = Finding::new(Rule::BadReference, seq, Fault::Engine);
                return Ok(Err(
                    finding.because(format!("message {seq} has no result {nth}"))
                ));
            }
        } else if !(situation.engine.policy().grants).contains(&Grant::ReplaceText)
            && let links = &history.log.header(replacement.seq)?.links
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
