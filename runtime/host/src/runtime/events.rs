//! What an embedder may want to tell its user about, as it happens.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::guard::Finding;
use crate::sandbox::wit::Trigger;

pub(crate) type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// News of a session.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// A compaction has begun. Sent only with `notifyUser`.
    CompactionStarted {
        /// The session's name.
        session: String,
        /// Why.
        #[serde(serialize_with = "in_lower_case")]
        trigger: Trigger,
    },
    /// A compaction that was announced is over.
    CompactionEnded {
        /// The session's name.
        session: String,
        /// What came of it.
        outcome: Compaction,
    },
    /// An engine has failed repeatedly, and `legacy` stands in for a while.
    Quarantined {
        /// The session's name.
        session: String,
        /// The engine's name.
        engine: String,
        /// Its last failure.
        reason: String,
    },
}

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

impl Compaction {
    /// It did not, because a hook failed.
    pub(crate) fn failed(failure: Finding) -> Self {
        Self::NotCompacted(failure.detail.unwrap_or_default())
    }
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

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CompactionStarted { .. } => write!(f, "compacting the context"),
            Self::CompactionEnded { outcome, .. } => write!(f, "{outcome}"),
            Self::Quarantined { engine, reason, .. } => {
                write!(
                    f,
                    "engine {engine} is quarantined, and legacy stands in: {reason}"
                )
            }
        }
    }
}

fn in_lower_case<S: Serializer>(trigger: &Trigger, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match trigger {
        Trigger::Threshold => "threshold",
        Trigger::Overflow => "overflow",
        Trigger::Manual => "manual",
    })
}
