//! Failures, and the quarantine that repeated ones lead to.
//!
//! Both are kept by session, so that what one conversation provokes costs no other its engine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::super::history::Record;
use crate::guard::Finding;
use crate::runtime::{Engine, Event, Runtime};
use crate::sandbox::Hook;
use crate::text::printable_line;

/// How many failures of one hook in a row start a quarantine. After one, one more is enough.
const STRIKES: u8 = 3;

/// A pause during which `legacy` assembles and compacts in an engine's place.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Quarantine {
    /// When the engine is tried again, in milliseconds since 1970.
    pub until_ms: u64,
    /// Its last failure.
    pub reason: String,
}

/// How the session's own engine has fared. What a stand-in does counts neither for nor against it.
#[derive(Clone)]
pub struct Health {
    pub record: Record<Failures>,
    digest: String,
    /// The failure that calls for a quarantine, until the call that it happened in is over.
    deciding_failure: Option<(Hook, String)>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Failures {
    /// The component that this is about. An upgrade starts with a clean record.
    digest: String,
    strikes: BTreeMap<Hook, u8>,
    quarantine: Option<Quarantine>,
}

impl Health {
    pub fn new(engine: &Engine) -> Self {
        Self {
            record: Record::of_session("health"),
            digest: engine.digest().into(),
            deciding_failure: None,
        }
    }

    pub fn quarantine(&self, now_ms: u64) -> Option<&Quarantine> {
        let pause = self.record.quarantine.as_ref();
        pause.filter(|pause| self.record.digest == self.digest && now_ms < pause.until_ms)
    }

    pub(super) fn succeeded(&mut self, engine: &Engine, hook: Hook) {
        if self.record.digest == engine.digest() && self.record.strikes.contains_key(&hook) {
            self.record.strikes.remove(&hook);
        }
    }

    pub(super) fn failed(&mut self, engine: &Engine, hook: Hook, finding: &Finding) {
        if engine.digest() != self.digest {
            return;
        }
        if self.record.digest != self.digest {
            *self.record = Failures {
                digest: self.digest.clone(),
                ..Failures::default()
            };
        }
        let strikes = self.record.strikes.entry(hook).or_default();
        *strikes = strikes.saturating_add(1);
        if *strikes >= STRIKES {
            self.deciding_failure = Some((hook, finding.detail.clone().unwrap_or_default()));
        }
    }

    pub(super) fn quarantine_if_due(&mut self, runtime: &Runtime, session: &str, engine: &str) {
        let Some((hook, reason)) = self.deciding_failure.take() else {
            return;
        };
        let (now_ms, pause) = (runtime.now_ms(), runtime.config().quarantine);
        if self.quarantine(now_ms).is_some() {
            return;
        }
        tracing::warn!(
            "engine {} is quarantined in session {} for {} s, as its {hook} keeps failing; \
             legacy stands in",
            printable_line(engine),
            printable_line(session),
            pause.as_secs(),
        );
        self.record.quarantine = Some(Quarantine {
            until_ms: now_ms.saturating_add(pause.as_millis() as u64),
            reason: reason.clone(),
        });
        runtime.emit(&Event::Quarantined {
            session: session.into(),
            engine: engine.into(),
            reason,
        });
    }
}
