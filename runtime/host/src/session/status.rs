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
    /// The size that an overflow showed prompts must stay under.
    pub ceiling: Option<u32>,
    /// What summaries and model calls have cost.
    pub spend: Spend,
    /// The most that any one call of each hook used through this handle.
    pub usage: BTreeMap<Hook, Usage>,
    /// The fuel of all hooks through this handle.
    pub total_fuel: u64,
    /// The latest engine faults and failed summaries, one of each kind, newest first.
    pub findings: Vec<Finding>,
    /// The engine's quarantine, if it is in one.
    pub quarantine: Option<Quarantine>,
}

impl Session {
    /// How the session stood at the last call on this handle.
    pub fn status(&self) -> Status {
        let last = self.memo.log.last.as_ref();
        Status {
            session: self.name.to_string(),
            engine: self.engine.name().into(),
            digest: self.engine.digest().into(),
            messages: self.log.len(),
            compactions: self.memo.log.compactions,
            tokens: last.map(|sent| sent.tokens),
            budget: last.map(|sent| sent.budget),
            ceiling: last.and_then(|sent| self.restrictions(&sent.request).tokens),
            spend: self.summaries.ledger().spent(),
            usage: self.usage.clone(),
            total_fuel: self.total_fuel,
            findings: self.memo.incidents.clone(),
            quarantine: self.quarantine().cloned(),
        }
    }
}
