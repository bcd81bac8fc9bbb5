//! How a budget is shared out, in tokens. Every size that shapes the context is here.

use creel_sdk::{Plan, Result, history, host, situation, summaries};
use serde::{Deserialize, Deserializer, de};

use crate::tools;

/// What is left of an old result. An old call with longer arguments is folded into a line.
pub const CLIP: u32 = 80;
/// The newest groups stay verbatim whatever their size, if they fit.
pub const FRESH_GROUPS: usize = 10;
/// What the host's wrapper adds to a note, at most.
pub const WRAPPER: u32 = 50;
/// A shorter conversation is left alone, if it fits.
pub const UNTOUCHED: u32 = 32 * 1024;

/// A compaction makes the provider cache the fresh tail anew, and waiting for one makes every
/// request longer. The sum of the two costs is flat from about half of this step to twice it.
const STEP: u32 = 24_000;

/// The operator's settings.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    #[serde(deserialize_with = "verbatim_tokens")]
    verbatim_tokens: u32,
    #[serde(deserialize_with = "cache_minutes")]
    cache_minutes: u32,
}

/// Serde's own error would not name the key.
fn verbatim_tokens<'de, D: Deserializer<'de>>(value: D) -> Result<u32, D::Error> {
    u32::deserialize(value)
        .map_err(|_| de::Error::custom("verbatimTokens: expected a whole number"))
}

fn cache_minutes<'de, D: Deserializer<'de>>(value: D) -> Result<u32, D::Error> {
    u32::deserialize(value).map_err(|_| de::Error::custom("cacheMinutes: expected a whole number"))
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            verbatim_tokens: 10_000,
            cache_minutes: 5,
        }
    }
}

impl Settings {
    /// How much the log grows between compactions when the budget does not force one.
    pub fn step(self) -> u32 {
        STEP.max(self.verbatim_tokens / 2)
    }

    /// How long a conversation gets before its first compaction, on the same terms.
    pub fn untouched(self) -> u32 {
        UNTOUCHED.max(self.verbatim_tokens.saturating_add(self.step()))
    }

    /// How long the provider keeps a prefix that is not used.
    pub fn cache_ms(self) -> u64 {
        u64::from(self.cache_minutes) * 60_000
    }
}

/// The shares of one budget.
pub struct Sizes {
    pub settings: Settings,
    pub budget: u32,
    /// What any plan costs: the pinned messages, and the request that is being answered.
    pub fixed: u32,
    /// What the engine aims to stay within, besides `fixed`. The rest is left for the reply.
    pub room: u32,
    /// What is left of an old result: all of it, if the agent could not get it back.
    pub clip: u32,
}

impl Sizes {
    pub fn new(budget: u32) -> Result<Self> {
        let fixed = history::measure(&Plan::new(Vec::new()))?;
        let free = budget.saturating_sub(fixed);
        Ok(Self {
            settings: host::config()?,
            budget,
            fixed,
            clip: if tools::are_visible() { CLIP } else { u32::MAX },
            room: situation::threshold(budget)
                .saturating_sub(fixed)
                .max(free / 2),
        })
    }

    /// Whether the budget is too small for anything but a stopgap.
    pub fn is_tiny(&self) -> bool {
        self.room < 2_000
    }

    /// The least growth that a compaction should make room for.
    pub fn least_step(&self) -> u32 {
        (self.room / 3).min(4_000).max(self.room / 8)
    }

    /// The least that a compaction must save to be worth a new prefix.
    pub fn least_saving(&self) -> u32 {
        self.least_step().min(self.settings.step()) / 4
    }

    /// How much should stay verbatim.
    pub fn fresh(&self) -> u32 {
        let most = self.without_notes().saturating_sub(self.least_step());
        let least = if self.clip == CLIP { 0 } else { self.room / 4 };
        self.settings.verbatim_tokens.max(least).min(most)
    }

    /// How much may stay verbatim for the sake of whole groups.
    pub fn most_fresh(&self) -> u32 {
        self.without_notes().saturating_sub(self.room / 8)
    }

    /// How much clipped history gathers before it is summarised.
    pub fn clipped(&self) -> u32 {
        (self.room / 8).min(7_000)
    }

    /// The length of one summary.
    pub fn summary(&self) -> u32 {
        (self.room / 32).clamp(64, 600)
    }

    /// How many summaries the context shows before some are condensed.
    pub fn summaries(&self) -> usize {
        (self.room / 8 / self.summary()).clamp(1, 4) as usize
    }

    /// The most that summaries may take: one too many, each as long as the host accepts.
    pub fn most_summarised(&self) -> u32 {
        let longest = 2 * self.summary() + WRAPPER;
        (longest * (self.summaries() as u32 + 1)).min(self.room / 2)
    }

    /// The most that the list of identifiers may take.
    pub fn identifiers(&self) -> u32 {
        (self.room / 8).min(1_500)
    }

    /// The most that the user's own words may take.
    pub fn words(&self) -> u32 {
        (self.room / 16).max(400).min(self.room / 6).min(2_000)
    }

    /// The most that the old messages recalled for one new message may take.
    pub fn reminder(&self) -> u32 {
        (self.room / 4).min(1_300)
    }

    /// The length from which an old message of the user's is shown only by its ends.
    pub fn paste(&self) -> u32 {
        (self.room / 8).clamp(1_000, 4_000)
    }

    /// What the notes take when summaries are as long as was asked.
    pub fn notes(&self) -> u32 {
        let brief = u32::from(summaries::uses_model());
        let summaries = (self.summaries() as u32 + brief) * (self.summary() + WRAPPER);
        summaries + self.identifiers() + self.words() / 2
    }

    fn without_notes(&self) -> u32 {
        self.room.saturating_sub(self.notes() + self.clipped() / 2)
    }
}
