//! What an engine may spend on summaries without the `complete` grant: a multiple of all that was
//! said in its session and in that session's forks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sandbox::Limits;

/// The limit that a refusal names.
pub const SPEND_LIMIT: &str = "spendPerToken";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Allowance {
    /// The tokens that each log has added, so that what several logs share counts once.
    said: BTreeMap<i64, u64>,
    /// The tokens that summaries have taken, with those that are being written.
    pub drawn: u64,
}

impl Allowance {
    /// Notes how many tokens some logs have added by now.
    pub fn credit(&mut self, logs: impl IntoIterator<Item = (i64, u64)>) {
        for (log, tokens) in logs {
            let known = self.said.entry(log).or_default();
            *known = tokens.max(*known);
        }
    }

    /// Adds the difference between two states of the stored allowance.
    pub fn rebase(&mut self, old: &Self, new: &Self) {
        self.credit(new.said.clone());
        self.drawn = (self.drawn + new.drawn).saturating_sub(old.drawn);
    }

    pub fn left(&self, limits: &Limits) -> u64 {
        let earned = limits
            .spend_per_token
            .saturating_mul(self.said.values().sum());
        earned
            .saturating_add(limits.spend_base_tokens)
            .saturating_sub(self.drawn)
    }
}
