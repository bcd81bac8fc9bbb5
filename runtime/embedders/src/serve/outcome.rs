//! A compaction's outcome as it is spelled on the wire.

use creel::Compaction;
use serde::Serialize;

/// What came of `compact`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase", tag = "outcome")]
pub enum Outcome {
    Done { before: u32, after: u32 },
    NotCompacted { reason: String },
    Delegated,
}

impl From<Compaction> for Outcome {
    fn from(compaction: Compaction) -> Self {
        match compaction {
            Compaction::Done { before, after } => Self::Done { before, after },
            Compaction::NotCompacted(reason) => Self::NotCompacted { reason },
            Compaction::Delegated => Self::Delegated,
        }
    }
}
