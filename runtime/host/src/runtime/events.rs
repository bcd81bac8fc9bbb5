//! What an embedder may want to tell its user about, as it happens.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::sandbox::wit::Trigger;
use crate::session::Compaction;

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
