//! Built-in compaction: older turns become one stored summary, and recent ones stay.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::super::history::History;
use super::super::situation::Situation;
use super::super::summaries::{Summaries, out_of_time};
use crate::error::Result;
use crate::guard::Size;
use crate::log::{ReadLog, Totals};
use crate::message::{Kind, Part};
use crate::sandbox::wit::{self, Clip, Source, SummaryRequest, Trigger};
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

pub struct BuiltIn<'a> {
    pub history: &'a History,
    pub situation: &'a Situation,
}

/// The messages to summarise.
pub struct Cut {
    messages: Range<u32>,
    /// The summary of what came before them.
    previous: Option<String>,
    /// The tokens that the summary and the kept messages have to share.
    room: u32,
}

impl BuiltIn<'_> {
    /// Where to cut a history whose present plan has this size.
    pub fn choose_cut(&self, trigger: Trigger, size: Size) -> Result<Cut> {
        let (log, rules) = (&self.history.log, self.situation.rules);
        let start = self
            .history
            .checkpoint
            .as_ref()
            .map_or(0, |it| it.first_kept);
        let threshold = self.situation.threshold(rules.budget);
        let mut room = threshold.saturating_sub(size.least);
        let mut end = self.first_kept(start, trigger, room / 2)?;
        if room == 0 && !rules.answering {
            // The newest group is too large to keep, and with a prompt to come it need not stay.
            let rest = u64::from(size.least).saturating_sub(self.tokens(end..log.len())?);
            room = threshold.saturating_sub(rest as u32);
            end = if room > 0 { log.len() } else { end };
        }
        Ok(Cut {
            messages: start..end,
            previous: self.history.checkpoint.clone().map(|last| last.summary),
            room,
        })
    }

    /// The cut that takes every message before `end`, and no earlier summary.
    pub fn cut_from_the_start(&self, end: u32, size: Size) -> Cut {
        let threshold = self.situation.threshold(self.situation.rules.budget);
        Cut {
            messages: 0..end,
            previous: None,
            room: threshold.saturating_sub(size.least),
        }
    }

    /// While the plan fits, a compaction that frees little would only come again next turn.
    pub fn is_worthwhile(&self, cut: &Cut, can_wait: bool) -> Result<bool> {
        let least = if can_wait {
            self.situation.rules.budget / 8
        } else {
            0
        };
        Ok(self.tokens(cut.messages.clone())? >= least.max(SHORTEST_SUMMARY).into())
    }

    /// Folds the messages into the last summary. Returns a checkpoint for as far as it got, and
    /// what stopped it short.
    pub async fn summarize(
        &self,
        cut: &Cut,
        summaries: &Summaries,
        instructions: Option<&str>,
        waited: &mut Duration,
    ) -> Result<(Option<Checkpoint>, Option<SummaryError>)> {
        let (log, policy) = (&self.history.log, self.situation.engine.policy());
        let (meter, began) = (summaries.meter(policy), Instant::now());
        let deadline = began + policy.model_wait.saturating_sub(*waited);
        let mut previous = cut.previous.clone();
        let mut start = cut.messages.start;
        let mut trouble = (deadline == began).then(|| out_of_time(policy));
        while start < cut.messages.end && trouble.is_none() {
            let full = log.totals(start)?.tokens + PIECE_TOKENS;
            let end = log.first_group(start + 1..cut.messages.end, |it| it.tokens >= full)?;
            let request = SummaryRequest {
                source: Source::Messages(Clip {
                    range: wit::Range { start, end },
                    tokens: SOURCE_CLIP,
                }),
                previous: previous.clone(),
                instructions: instructions.map(Into::into),
                target_tokens: (cut.room / 8).clamp(SHORTEST_SUMMARY, LONGEST_SUMMARY),
            };
            let summary = timeout_at(deadline, summaries.write(log, request, &meter)).await;
            match summary.unwrap_or(Ok(Err(out_of_time(policy))))? {
                Ok(summary) => (previous, start) = (Some(summary), end),
                Err(error) => trouble = Some(error),
            }
        }
        *waited += began.elapsed();
        let summary = previous.filter(|_| start > cut.messages.start);
        let checkpoint = summary.map(|summary| self.checkpoint(summary, start, cut.room / 4));
        Ok((checkpoint.transpose()?, trouble))
    }

    /// The first message to keep: the start of a group, not before `start`.
    fn first_kept(&self, start: u32, trigger: Trigger, room: u32) -> Result<u32> {
        let (log, settings) = (&self.history.log, &self.situation.config().compaction);
        let Some(last) = log.last()? else {
            return Ok(start);
        };
        if trigger == Trigger::Manual && settings.keep_recent_tokens.is_none() {
            // Only a request or calls that still wait for their answer stay.
            let finished = self.history.has_finished_turn()?;
            return Ok(if finished { log.len() } else { last.group }.max(start));
        }
        let tokens = room.min(settings.keep_recent_tokens.unwrap_or(KEEP_RECENT_TOKENS));
        let bytes = (settings.max_active_transcript_bytes).map_or(u64::MAX, |limit| limit / 2);
        let end = last.through();
        let fits = |before: Totals| {
            end.tokens - before.tokens <= tokens.into() && end.bytes - before.bytes <= bytes
        };
        Ok(log.first_group(start..last.group, fits)?)
    }

    /// A turn that the cut splits keeps its request, if that takes no more than `room`. A larger
    /// one is in the summary like the rest, and only stays while it is being answered.
    fn checkpoint(&self, summary: String, first_kept: u32, room: u32) -> Result<Checkpoint> {
        let (log, settings) = (&self.history.log, &self.situation.config().compaction);
        let first = log.headers(first_kept..first_kept + 1)?.pop();
        Ok(Checkpoint {
            unscreened: false,
            summary,
            first_kept,
            request: match first.and_then(|first| first.request) {
                Some(seq) if seq < first_kept && log.header(seq)?.tokens <= room => Some(seq),
                _ => None,
            },
            repeats: match settings.truncate_after_compaction {
                true => self.repeats(first_kept)?,
                false => Vec::new(),
            },
        })
    }

    /// The long user messages from `start` on that were only sent again, the newest request apart.
    fn repeats(&self, start: u32) -> Result<Vec<u32>> {
        let log = &self.history.log;
        let newest = log.last()?.and_then(|last| last.request);
        let (mut sent, mut repeats) = (HashMap::new(), Vec::new());
        for header in log.headers(start..newest.unwrap_or(start))? {
            if let (Kind::User, Some(time)) = (header.shape.kind, header.shape.time_ms)
                && let [Part::Text(text)] = &log.message(header.seq)?.content().parts[..]
                && text.chars().count() >= REPEAT_CHARS
                && let Some(earlier) = sent.insert(text.clone(), time)
                && time.abs_diff(earlier) <= REPEAT_WINDOW_MS
            {
                repeats.push(header.seq);
            }
        }
        Ok(repeats)
    }

    fn tokens(&self, range: Range<u32>) -> Result<u64> {
        let log = &self.history.log;
        Ok(log.totals(range.end)?.tokens - log.totals(range.start)?.tokens)
    }
}
