//! When to let the agent save notes to its memory folder: once before each compaction.

use super::super::history::{History, Record, Records};
use super::super::runner::{Runner, own_tools};
use super::super::situation::Situation;
use crate::error::Result;
use crate::log::{Log, ReadLog};
use crate::message::tool_hash;
use crate::request::Compacting;
use crate::runtime::Engine;
use crate::sandbox::wit::{Passage, Voice};
use crate::summary::Attributions;

/// A flush is one turn, so it reads the newest part of a longer stretch.
const FLUSH_TOKENS: u64 = 200_000;
const FLUSH_BYTES: usize = 16 << 20;
const FLUSH_CLIP: u32 = 200;

#[derive(Clone)]
pub struct MemoryFlush {
    /// The first message that no flush has seen.
    next: Record<u32>,
    /// How many compactions the log had had at the last flush.
    compactions: Record<Option<u32>>,
}

impl MemoryFlush {
    pub fn new() -> Self {
        Self {
            next: Record::of_log("flushed_to"),
            compactions: Record::of_log("flushed_after"),
        }
    }

    pub fn sync(&mut self, records: &mut Records) -> Result<()> {
        self.next.sync(records)?;
        Ok(self.compactions.sync(records)?)
    }

    /// Flushes if a plan of this many tokens is close to being compacted.
    pub async fn run_if_near(
        &mut self,
        history: &History,
        runner: &Runner,
        situation: &Situation,
        tokens: u32,
    ) -> Result<()> {
        let settings = &situation.config().compaction.memory_flush;
        let threshold = situation.threshold(situation.rules.budget);
        // In a small window the margin would reach back to the last compaction.
        let margin = settings.soft_threshold_tokens.min(threshold / 4);
        match situation.request.compacting == Compacting::Ahead && tokens > threshold - margin {
            true => self.run(history, runner, situation).await,
            false => Ok(()),
        }
    }

    /// A flush that fails is logged, and never holds a compaction up.
    pub async fn run(
        &mut self,
        history: &History,
        runner: &Runner,
        situation: &Situation,
    ) -> Result<()> {
        let (shared, config, log) = (&situation.runtime.0, situation.config(), &history.log);
        let is_done = *self.compactions == Some(*history.compactions);
        let is_wanted = config.compaction.memory_flush.enabled && !is_done;
        let is_ours = !log.store().is_in_memory() && !shared.embedder_compacts;
        let Some(workspace) = config.workspace.as_ref().filter(|_| is_wanted && is_ours) else {
            return Ok(());
        };

        let end = log.len();
        let oldest = log.totals(end)?.tokens.saturating_sub(FLUSH_TOKENS);
        let start = log.first_group(*self.next..end, |before| before.tokens >= oldest)?;
        let source = (log.summary_source(start..end, FLUSH_CLIP, FLUSH_BYTES)).await?;
        *self.compactions = Some(*history.compactions);
        let source = without_engine_text(log, &runner.engine, source.unwrap_or_default())?;
        if !source.is_empty() {
            let meter = runner.summaries.meter(situation.engine.policy());
            let attributions = Attributions::read(log, &source)?;
            match (runner
                .summaries
                .flush_memory(source, attributions, workspace, meter))
            .await
            {
                Ok(()) => *self.next = end,
                Err(error) => tracing::warn!("the memory flush failed: {error}"),
            }
        }
        Ok(())
    }
}

/// What an engine's tools answered is the engine's text, which must not reach the agent's memory.
fn without_engine_text(log: &Log, engine: &Engine, source: Vec<Passage>) -> Result<Vec<Passage>> {
    let tools = Vec::from_iter(own_tools(engine).iter().map(|name| tool_hash(name)));
    let mut kept = Vec::with_capacity(source.len());
    for passage in source {
        if let (Some(seq), Voice::Output | Voice::Failure) = (passage.seq, passage.voice)
            && (log.header(seq)?.shape.parts.iter()).any(|part| tools.contains(&part.tool))
        {
            continue;
        }
        kept.push(passage);
    }
    Ok(kept)
}
