//! Failures, and the quarantine that repeated ones lead to.
//!
//! Both are kept by session, so that what one conversation provokes costs no other its engine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Session;
use crate::error::Result;
use crate::guard::{Fault, Finding, Rule};
use crate::runtime::{Engine, Event};
use crate::sandbox::Hook;
use crate::text::printable_line;
use creel_support::clock::now_ms;

/// Failures of one hook in a row. After the pause, one more is enough.
const STRIKES: u8 = 3;
const INCIDENTS_KEPT: usize = 8;

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Health {
    /// The component that this is about. An upgrade starts with a clean record.
    digest: String,
    strikes: BTreeMap<Hook, u8>,
    quarantine: Option<Quarantine>,
}

/// A pause during which `legacy` assembles and compacts in an engine's place.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quarantine {
    /// When the engine is tried again, in milliseconds since 1970.
    pub until_ms: u64,
    /// Its last failure.
    pub reason: String,
}

impl Session {
    /// The quarantine that the session's engine is in, if it is in one.
    pub fn quarantine(&self) -> Option<&Quarantine> {
        let health = &self.memo.health;
        let pause = health.quarantine.as_ref();
        pause.filter(|pause| health.digest == self.engine.digest() && now_ms() < pause.until_ms)
    }

    pub(super) async fn engine_at_work(&self) -> Result<Engine> {
        match self.quarantine() {
            Some(_) => self.runtime.engine("legacy").await,
            None => Ok(self.engine.clone()),
        }
    }

    pub(super) fn succeeded(&mut self, engine: &Engine, hook: Hook) {
        if self.memo.health.digest == engine.digest() {
            self.memo.health.strikes.remove(&hook);
        }
    }

    pub(super) fn failed(&mut self, engine: &Engine, hook: Hook, finding: Finding) -> Result<()> {
        let reason = finding.detail.clone().unwrap_or_default();
        self.report(finding);
        if engine.digest() != self.engine.digest() || self.scratch.is_some() {
            return Ok(());
        }
        let health = &mut self.memo.health;
        if health.digest != engine.digest() {
            *health = Health {
                digest: engine.digest().into(),
                ..Health::default()
            };
        }
        let strikes = health.strikes.entry(hook).or_default();
        *strikes = strikes.saturating_add(1);
        if *strikes >= STRIKES && self.quarantine().is_none() {
            self.begin_quarantine(hook, reason);
        }
        self.save()
    }

    fn begin_quarantine(&mut self, hook: Hook, reason: String) {
        let pause = self.runtime.config().quarantine;
        tracing::warn!(
            "engine {} is quarantined in session {} for {} s, as its {hook} keeps failing; \
             legacy stands in",
            printable_line(self.engine.name()),
            printable_line(&self.name),
            pause.as_secs(),
        );
        self.memo.health.quarantine = Some(Quarantine {
            until_ms: now_ms().saturating_add(pause.as_millis() as u64),
            reason: reason.clone(),
        });
        self.runtime.emit(&Event::Quarantined {
            session: self.name.to_string(),
            engine: self.engine.name().into(),
            reason,
        });
    }

    /// Queues a finding for the next context.
    pub(super) fn report(&mut self, finding: Finding) {
        self.log_finding(&finding);
        self.findings.retain(|queued| *queued != finding);
        self.findings.push(finding);
    }

    /// Logs a finding, and remembers it if an operator would want to know.
    pub(super) fn log_finding(&mut self, finding: &Finding) {
        if finding.fault != Fault::Engine && finding.rule != Rule::FailedSummary {
            return tracing::debug!("{}: {finding}", printable_line(&self.name));
        }
        let incidents = &mut self.memo.incidents;
        let kind = |finding: &Finding| (finding.rule, finding.fault);
        match incidents
            .iter()
            .position(|known| kind(known) == kind(finding))
        {
            Some(place) => {
                incidents.remove(place);
                tracing::info!("{}: {finding}", printable_line(&self.name));
            }
            None => tracing::warn!("{}: {finding}", printable_line(&self.name)),
        }
        incidents.insert(0, finding.clone());
        incidents.truncate(INCIDENTS_KEPT);
    }
}
