//! When to let the agent save notes to its memory folder: once before each compaction.

use super::tools::own_tools;
use super::{Compacting, Request, Session};
use crate::error::Result;
use crate::log::ReadLog;
use crate::message::tool_hash;
use crate::runtime::Engine;
use crate::sandbox::wit::{Passage, Voice};

/// A flush is one turn, so it reads the newest part of a longer stretch.
const FLUSH_TOKENS: u64 = 200_000;
const FLUSH_BYTES: usize = 16 << 20;
const FLUSH_CLIP: u32 = 200;

impl Session {
    pub(super) async fn flush_memory_if_near(
        &mut self,
        tokens: u32,
        budget: u32,
        request: &Request,
    ) -> Result<()> {
        let margin = self
            .runtime
            .config()
            .compaction
            .memory_flush
            .soft_threshold_tokens;
        let threshold = self.threshold(budget);
        // In a small window the margin would reach back to the last compaction.
        if request.compacting == Compacting::Ahead && tokens > threshold - margin.min(threshold / 4)
        {
            self.flush_memory(&self.engine.clone()).await?;
        }
        Ok(())
    }

    /// A flush that fails is logged, and never holds a compaction up.
    pub(super) async fn flush_memory(&mut self, engine: &Engine) -> Result<()> {
        let runtime = self.runtime.clone();
        let (shared, config) = (&runtime.0, runtime.config());
        let wanted = config.compaction.memory_flush.enabled && !self.memo.log.flushed;
        let ours = !shared.rehearsal && !shared.embedder_compacts;
        let Some(workspace) = config.workspace.as_ref().filter(|_| wanted && ours) else {
            return Ok(());
        };

        let end = self.log.len();
        let oldest = self.log.totals(end)?.tokens.saturating_sub(FLUSH_TOKENS);
        let start = (self.log).first_group(self.memo.log.flushed_to..end, |before| {
            before.tokens >= oldest
        })?;
        let source = self
            .log
            .summary_source(start..end, FLUSH_CLIP, FLUSH_BYTES)
            .await?;
        self.memo.log.flushed = true;
        let source = self.without_engine_text(source.unwrap_or_default())?;
        if !source.is_empty() {
            let meter = self.summaries.meter(engine.policy());
            match self.summaries.flush_memory(source, workspace, meter).await {
                Ok(()) => self.memo.log.flushed_to = end,
                Err(error) => tracing::warn!("the memory flush failed: {error}"),
            }
        }
        self.save()
    }

    /// What an engine's tools answered is the engine's text, which must not reach the agent's memory.
    fn without_engine_text(&self, source: Vec<Passage>) -> Result<Vec<Passage>> {
        let tools: Vec<_> = own_tools(&self.engine)
            .iter()
            .map(|name| tool_hash(name))
            .collect();
        let mut kept = Vec::with_capacity(source.len());
        for passage in source {
            if let (Some(seq), Voice::Output | Voice::Failure) = (passage.seq, passage.voice)
                && self
                    .log
                    .header(seq)?
                    .shape
                    .parts
                    .iter()
                    .any(|part| tools.contains(&part.tool))
            {
                continue;
            }
            kept.push(passage);
        }
        Ok(kept)
    }
}
