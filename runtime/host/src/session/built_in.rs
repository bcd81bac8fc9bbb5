//! Built-in compaction: older turns become one stored summary, and recent ones stay.

use std::collections::HashMap;

use tokio::time::{Instant, timeout_at};

use super::Session;
use super::compact::{Announcer, Attempt, Compaction, not_compacted};
use super::summaries::out_of_time;
use crate::error::Result;
use crate::guard::{Draft, Fault, Finding, Rule};
use crate::log::ReadLog;
use crate::log::Totals;
use crate::message::{Kind, Part};
use crate::runtime::Engine;
use crate::sandbox::wit::{Clip, CompactRequest, Range, Source, SummaryRequest, Trigger, Turn};
use crate::store::Checkpoint;
use crate::summary::SummaryError;

const KEEP_RECENT_TOKENS: u32 = 20_000;
const SHORTEST_SUMMARY: u32 = 64;
const LONGEST_SUMMARY: u32 = 2_000;
/// How much of each result and of each call's arguments the summariser reads.
const SOURCE_CLIP: u32 = 500;
/// A longer history is folded in by pieces of this size, and a deadline keeps those that are done.
const PIECE_TOKENS: u64 = 400_000;
/// A user message repeats another if it is at least this long and comes this soon after.
const REPEAT_CHARS: usize = 24;
const REPEAT_WINDOW_MS: u64 = 60_000;

impl Session {
    pub(super) async fn compact_built_in(
        &mut self,
        engine: &Engine,
        request: &CompactRequest,
        draft: &Draft,
        announcer: &Announcer,
    ) -> Result<Attempt> {
        if self.runtime.0.embedder_compacts {
            return Ok((Compaction::Delegated, None));
        }
        let start = self.checkpoint.as_ref().map_or(0, |last| last.first_kept);
        let least = self.measure(draft, &request.turn)?.least;
        let threshold = self.threshold(request.turn.budget);
        let mut free = threshold.saturating_sub(least);
        let mut cut = self.choose_cut(start, request.trigger, free / 2)?;
        if free == 0 && request.turn.prompt.is_some() {
            // The newest group is too large to keep, and with a prompt to come it need not stay.
            let end = self.log.len();
            let kept = self.log.totals(end)?.tokens - self.log.totals(cut)?.tokens;
            free = threshold.saturating_sub(u64::from(least).saturating_sub(kept) as u32);
            cut = if free > 0 { end } else { cut };
        }

        let freed = self.log.totals(cut)?.tokens - self.log.totals(start)?.tokens;
        let target_tokens = (free / 8).clamp(SHORTEST_SUMMARY, LONGEST_SUMMARY);
        // While the plan fits, a compaction that frees little would only come again next turn.
        let can_wait = request.trigger == Trigger::Threshold
            && request.tokens <= request.turn.budget
            && self.transcript_overrun(draft)?.is_none();
        if freed < u64::from(SHORTEST_SUMMARY)
            || (can_wait && freed < u64::from(request.turn.budget / 8))
        {
            return not_compacted("nothing to compact");
        }

        announcer.start();
        self.flush_memory(engine).await?;
        let instructions = request.instructions.as_deref();
        let (folded, trouble) = self
            .fold(engine, start..cut, instructions, target_tokens)
            .await?;
        if let Some(trouble) = &trouble {
            self.report(Finding::new(Rule::FailedSummary, None, Fault::Host).because(trouble));
        }
        let Some((summary, first_kept)) = folded else {
            return not_compacted(self.last_trouble());
        };

        let checkpoint = self.checkpoint_at(summary, first_kept, free / 4)?;
        let turn = Turn {
            view: self.view(Some(&checkpoint), request.turn.prompt.is_none())?,
            ..request.turn.clone()
        };
        let Some(planned) = self.plan(engine, &turn, None).await? else {
            return not_compacted(self.last_trouble());
        };
        let (before, after) = (request.tokens, self.measure(&planned.draft, &turn)?.tokens);
        if after >= before {
            // An engine that ignores the view would otherwise have a summary paid for every turn.
            self.back_off();
            return not_compacted("a summary would not make the context smaller");
        }
        self.add_checkpoint(self.log.len(), checkpoint)?;
        Ok((Compaction::Done { before, after }, Some(planned)))
    }

    /// If the messages that a plan draws on have reached `maxActiveTranscriptBytes`, how many times
    /// over.
    pub(super) fn transcript_overrun(&self, draft: &Draft) -> Result<Option<f64>> {
        let Some(limit) = self.transcript_limit() else {
            return Ok(None);
        };
        let mut bytes = 0;
        for range in draft.sent() {
            bytes += self.log.totals(range.end)?.bytes - self.log.totals(range.start)?.bytes;
        }
        Ok((bytes >= limit).then(|| bytes as f64 / limit as f64))
    }

    fn transcript_limit(&self) -> Option<u64> {
        self.runtime.config().compaction.max_active_transcript_bytes
    }

    /// The first message to keep: the start of a group, not before `start`.
    fn choose_cut(&self, start: u32, trigger: Trigger, room: u32) -> Result<u32> {
        let Some(last) = self.log.last()? else {
            return Ok(start);
        };
        let keep = self.runtime.config().compaction.keep_recent_tokens;
        if trigger == Trigger::Manual && keep.is_none() {
            // A hard checkpoint, but for a request or calls that still wait for their answer.
            let group = self.log.headers(last.group..self.log.len())?;
            let mut spoken = group
                .iter()
                .filter(|header| header.shape.kind != Kind::Hidden);
            let finished = spoken.all(|header| header.ends_turn());
            return Ok(if finished { self.log.len() } else { last.group }.max(start));
        }
        let tokens = u64::from(keep.unwrap_or(KEEP_RECENT_TOKENS).min(room));
        let bytes = self.transcript_limit().map_or(u64::MAX, |limit| limit / 2);
        let end = last.through();
        let fits = |before: Totals| {
            end.tokens - before.tokens <= tokens && end.bytes - before.bytes <= bytes
        };
        Ok(self.log.first_group(start..last.group, fits)?)
    }

    /// Folds a range into the last summary. Returns the summary and how far it got, and what
    /// stopped it short.
    async fn fold(
        &self,
        engine: &Engine,
        range: std::ops::Range<u32>,
        instructions: Option<&str>,
        target_tokens: u32,
    ) -> Result<(Option<(String, u32)>, Option<SummaryError>)> {
        let meter = self.summaries.meter(engine.policy());
        let deadline = Instant::now() + engine.policy().model_wait;
        let mut previous = self.checkpoint.as_ref().map(|last| last.summary.clone());
        let (mut start, mut folded) = (range.start, None);
        while start < range.end {
            let full = self.log.totals(start)?.tokens + PIECE_TOKENS;
            let end = self
                .log
                .first_group(start + 1..range.end, |before| before.tokens >= full)?;
            let request = SummaryRequest {
                source: Source::Messages(Clip {
                    range: Range { start, end },
                    tokens: SOURCE_CLIP,
                }),
                previous,
                instructions: instructions.map(Into::into),
                target_tokens,
            };
            let summary = timeout_at(deadline, self.summaries.write(&self.log, request, &meter));
            match summary
                .await
                .unwrap_or(Ok(Err(out_of_time(engine.policy()))))?
            {
                Ok(summary) => {
                    (previous, folded, start) = (Some(summary.clone()), Some((summary, end)), end)
                }
                Err(trouble) => return Ok((folded, Some(trouble))),
            }
        }
        Ok((folded, None))
    }

    /// A turn that the cut splits keeps its request, if that takes no more than `room`. A larger
    /// one is in the summary like the rest, and only stays while it is being answered.
    fn checkpoint_at(&self, summary: String, first_kept: u32, room: u32) -> Result<Checkpoint> {
        let first = self.log.headers(first_kept..first_kept + 1)?.pop();
        let request = match first.and_then(|first| first.request) {
            Some(seq) if seq < first_kept && self.log.header(seq)?.tokens <= room => Some(seq),
            _ => None,
        };
        Ok(Checkpoint {
            summary,
            first_kept,
            request,
            repeats: match self.runtime.config().compaction.truncate_after_compaction {
                true => self.repeats(first_kept)?,
                false => Vec::new(),
            },
        })
    }

    /// The long user messages from `start` on that were only sent again, the newest request apart.
    fn repeats(&self, start: u32) -> Result<Vec<u32>> {
        let newest = self.log.last()?.and_then(|last| last.request);
        let (mut sent, mut repeats) = (HashMap::new(), Vec::new());
        for header in self.log.headers(start..newest.unwrap_or(start))? {
            if let (Kind::User, Some(time)) = (header.shape.kind, header.shape.time_ms)
                && let [Part::Text(text)] = &self.log.message(header.seq)?.content().parts[..]
                && text.chars().count() >= REPEAT_CHARS
                && let Some(earlier) = sent.insert(text.clone(), time)
                && time.abs_diff(earlier) <= REPEAT_WINDOW_MS
            {
                repeats.push(header.seq);
            }
        }
        Ok(repeats)
    }
}
