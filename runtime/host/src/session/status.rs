//! How a session is doing, for people and dashboards.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Quarantine, Session};
use crate::guard::Finding;
use crate::sandbox::{Hook, Usage};
use crate::summary::Spend;

/// A session at a glance.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// Its name.
    pub session: String,
    /// Its engine's name.
    pub engine: String,
    /// The SHA-256 of that engine.
    pub digest: String,
    /// The length of its log.
    pub messages: u32,
    /// How often that log was compacted.
    pub compactions: u32,
    /// The tokens of the last request.
    pub tokens: Option<u32>,
    /// The budget that the last request had.
    pub budget: Option<u32>,
    /// The size that an overflow showed this model's prompts must stay under, while that holds.
    pub ceiling: Option<u32>,
    /// What summaries and model calls have cost.
    pub spend: Spend,
    /// The most that any one call of each hook used through this handle.
    pub usage: BTreeMap<Hook, Usage>,
    /// The fuel of all hooks through this handle.
    pub total_fuel: u64,
    /// What the engine's state takes of `stateBytes`, once a hook has run through this handle.
    pub state_bytes: u64,
    /// The latest engine faults and failed summaries, one of each kind, newest first.
    pub findings: Vec<Finding>,
    /// The engine's quarantine, if it is in one.
    pub quarantine: Option<Quarantine>,
}

impl Session {
    /// How the session stood at the last call on this handle.
    pub fn status(&self) -> Status {
        let (last, runner) = (self.history.last_request.as_ref(), &self.runner);
        Status {
            session: self.name().into(),
            engine: self.engine().name().into(),
            digest: self.engine().digest().into(),
            messages: self.log().len(),
            compactions: *self.history.compactions,
            tokens: last.map(|sent| sent.tokens),
            budget: last.map(|sent| sent.budget),
            ceiling: last.and_then(|sent| self.budget.ceiling(sent, self.runtime.now_ms())),
            spend: runner.summaries.spent(),
            usage: runner.usage.clone(),
            total_fuel: runner.total_fuel,
            state_bytes: runner.state_bytes(),
            findings: runner.findings.incidents.to_vec(),
            quarantine: self.quarantine().cloned(),
        }
    }

    /// The quarantine that the session's engine is in, if it is in one.
    pub fn quarantine(&self) -> Option<&Quarantine> {
        self.runner.health.quarantine(self.runtime.now_ms())
    }
}
