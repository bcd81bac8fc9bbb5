//! What the host remembers about a session between requests.
//!
//! All of it can be lost without losing a message, so it is saved with other writes where it can be.

use serde::{Deserialize, Serialize};

use super::Request;
use super::compact::Backoff;
use super::health::Health;
use super::limits::ProviderLimits;
use crate::guard::Finding;
use crate::summary::Ledger;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Memo {
    /// Finds the engine that last ran. The store reads this field by name.
    pub engine: Option<String>,
    pub ledger: Ledger,
    pub health: Health,
    pub limits: ProviderLimits,
    /// The latest findings that were more than routine.
    pub incidents: Vec<Finding>,
    pub log: LogMemo,
}

/// The part that holds for one log only.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct LogMemo {
    id: i64,
    pub last: Option<Sent>,
    pub compactions: u32,
    pub backoff: Option<Backoff>,
    /// The first message that no memory flush has seen.
    pub flushed_to: u32,
    /// Whether memory was flushed since the last compaction.
    pub flushed: bool,
    pub bookmark: Option<String>,
}

/// The last request that went out.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Sent {
    pub request: Request,
    pub answering: bool,
    /// The length of the log at the time.
    pub length: u32,
    /// The budget that the layout had.
    pub budget: u32,
    pub tokens: u32,
    #[serde(default)]
    pub images: u32,
    pub digest: u64,
    pub time_ms: u64,
    /// The log has been compacted since.
    pub outdated: bool,
}

impl Memo {
    pub fn follow(&mut self, log: i64) {
        if self.log.id != log {
            self.log = LogMemo {
                id: log,
                ..LogMemo::default()
            };
        }
    }
}
