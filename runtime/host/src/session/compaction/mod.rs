//! Who compacts, when, and whether it worked.
//!
//! | Trigger | owns compaction | does not |
//! |---|---|---|
//! | near the limit | the engine is asked; built-in never runs | built-in runs |
//! | by hand, overflow | the engine is asked, and may delegate | the same |

mod attempt;
mod built_in;
mod flush;
mod rewrite;

use serde::{Deserialize, Serialize};

use super::history::{History, Record};
use super::runner::Planned;
use super::situation::Situation;
use crate::error::Result;
use crate::guard::Draft;
use crate::request::Compacting;
use flush::MemoryFlush;
pub use rewrite::Rewrite;

const BACKOFF_MS: u64 = 60_000;
const BACKOFF_MESSAGES: u32 = 4;
const MOST_DOUBLINGS: u8 = 4;

/// What compaction remembers. All of it is about one log, and ends with that.
#[derive(Clone)]
pub struct Compactor {
    pub flush: MemoryFlush,
    backoff: Record<Option<Backoff>>,
}

/// After a summary fails or is of no use, automatic compaction waits for a time or for the log to
/// grow, twice as long with each failure.
#[derive(Clone, Copy, Deserialize, Serialize)]
struct Backoff {
    until_ms: u64,
    until_length: u32,
    failures: u8,
}

impl Compactor {
    pub fn new() -> Self {
        Self {
            flush: MemoryFlush::new(),
            backoff: Record::of_log("backoff"),
        }
    }

    pub fn sync(&mut self, history: &mut History) -> Result<()> {
        self.flush.sync(&mut history.records)?;
        Ok(self.backoff.sync(&mut history.records)?)
    }

    /// Whether a request should compact before it sends a plan of this many tokens.
    pub fn is_due(
        &self,
        history: &History,
        situation: &Situation,
        planned: &Planned,
        tokens: u32,
    ) -> Result<bool> {
        let (settings, when) = (&situation.config().compaction, situation.request.compacting);
        let owns = situation.engine.info().owns_compaction;
        let is_possible = owns || (settings.enabled && !situation.runtime.0.embedder_compacts);
        if when == Compacting::Never || !is_possible || self.is_backing_off(history, situation) {
            return Ok(false);
        }
        let ahead = when == Compacting::Ahead;
        let limit = match ahead || settings.reserve_tokens.is_some() {
            true => situation.threshold(situation.rules.budget),
            false => situation.rules.budget,
        };
        Ok(tokens > limit
            || (ahead && owns && planned.plan.wants_compaction)
            || transcript_overrun(history, situation, &planned.draft)?.is_some())
    }

    pub fn is_backing_off(&self, history: &History, situation: &Situation) -> bool {
        self.backoff.is_some_and(|backoff| {
            history.log.len() < backoff.until_length
                && situation.runtime.now_ms() < backoff.until_ms
        })
    }

    fn back_off(&mut self, history: &History, situation: &Situation) {
        let failures = (self.backoff).map_or(0, |last| (last.failures + 1).min(MOST_DOUBLINGS));
        *self.backoff = Some(Backoff {
            until_ms: situation.runtime.now_ms() + (BACKOFF_MS << failures),
            until_length: history.log.len() + (BACKOFF_MESSAGES << failures),
            failures,
        });
    }
}

/// If the messages that a plan draws on have reached `maxActiveTranscriptBytes`, how many times over.
fn transcript_overrun(
    history: &History,
    situation: &Situation,
    draft: &Draft,
) -> Result<Option<f64>> {
    let Some(limit) = situation.config().compaction.max_active_transcript_bytes else {
        return Ok(None);
    };
    let mut bytes = 0;
    for range in draft.sent() {
        bytes += history.log.totals(range.end)?.bytes - history.log.totals(range.start)?.bytes;
    }
    Ok((bytes >= limit).then(|| bytes as f64 / limit as f64))
}
