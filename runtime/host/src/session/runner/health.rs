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

/// A hook gains this many points with each failure, and loses one with each success. So three
/// failures in a row start a quarantine, as does failing more often than one time in six for long.
/// After a quarantine, one more failure is enough.
const FAILURE_POINTS: u8 = 5;
const MOST_POINTS: u8 = 3 * FAILURE_POINTS;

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
    #[serde(rename = "strikes")]
    points: BTreeMap<Hook, u8>,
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
        if self.record.digest == engine.digest()
            && let Some(&points @ 1..) = self.record.points.get(&hook)
        {
            self.record.points.insert(hook, points - 1);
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
        let points = self.record.points.entry(hook).or_default();
        *points = points.saturating_add(FAILURE_POINTS).min(MOST_POINTS);
        if *points == MOST_POINTS {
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
            "engine {} is quarantined in session {} for {} s, as its {hook} keeps failing or is slow; \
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
