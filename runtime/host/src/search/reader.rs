//! Reads messages for one search: leaves out the tools that it skips, and stops at its budget.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::log::Log;
use crate::message::{Message, Part, PartShape, tool_hash};
use crate::sandbox::wit::{Hit, Matches};
use crate::store::Result;
use crate::terms::text;

/// A search stops after this many bytes, which is about two million messages.
const MAX_WORK: u64 = 2 << 30;
/// It also stops after this long, since a regular expression can be very slow for each byte.
const MAX_TIME: Duration = Duration::from_secs(10);
/// The most neighbouring messages that one thread reads at once.
const RUN: usize = 64;

pub struct Reader<'a> {
    pub log: &'a Log,
    skipped: Vec<u32>,
    work: AtomicU64,
    started: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(log: &'a Log, skip_tools: &[String]) -> Self {
        Self {
            log,
            skipped: skip_tools.iter().map(|name| tool_hash(name)).collect(),
            work: AtomicU64::new(0),
            started: Instant::now(),
        }
    }

    pub fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }

    pub fn charge(&self, bytes: usize) {
        self.work.fetch_add(bytes as u64, Relaxed);
    }

    fn is_spent(&self) -> bool {
        self.work() > MAX_WORK || self.started.elapsed() > MAX_TIME
    }

    /// A message's text without its skipped parts. None if it has no such part.
    pub fn text_if_skipping(&self, seq: u32) -> Result<Option<String>> {
        if self.skipped.is_empty() {
            return Ok(None);
        }
        let header = self.log.header(seq)?;
        let shapes = &header.shape.parts;
        let is_skipped = |shape: &PartShape| self.skipped.contains(&shape.tool);
        if !shapes.iter().any(is_skipped) {
            return Ok(None);
        }
        if shapes.iter().all(is_skipped) {
            return Ok(Some(String::new()));
        }
        let parts = self.parts(&self.log.message(seq)?);
        let kept = parts
            .iter()
            .zip(shapes)
            .filter(|(_, shape)| !is_skipped(shape));
        Ok(Some(text::of(kept.map(|(part, _)| part))))
    }

    /// The first `limit` hits that `examine` makes of these messages' texts, in the order given.
    pub fn scan(
        &self,
        seqs: impl Iterator<Item = u32>,
        limit: usize,
        examine: impl Fn(u32, &str) -> Option<Hit> + Sync,
    ) -> Result<Matches> {
        let mut seqs = seqs.peekable();
        let (mut hits, mut unread) = (Vec::new(), None);
        // Small batches first, since the first few messages often settle it.
        let mut batch_size = limit;
        while hits.len() < limit && unread.is_none() && seqs.peek().is_some() {
            let batch: Vec<_> = seqs.by_ref().take(batch_size).collect();
            let neighbours = batch.chunk_by(|&newer, &older| newer == older + 1);
            let runs: Vec<_> = neighbours.flat_map(|run| run.chunks(RUN)).collect();
            let outcomes = runs.par_iter().map(|run| self.scan_run(run, &examine));
            for (run, (found, unread_here)) in
                runs.iter().zip(outcomes.collect::<Result<Vec<_>>>()?)
            {
                // Hits behind a gap are dropped, so that those returned are the first ones.
                if unread.is_none() {
                    hits.extend(found);
                    unread = unread_here;
                } else {
                    unread = unread.max(Some(run[0]));
                }
            }
            batch_size = (batch_size * 4).min(32 * RUN);
        }
        let stopped_at = match unread {
            Some(seq) if hits.len() < limit => Some(seqs.fold(seq, u32::max) + 1),
            _ => None,
        };
        hits.truncate(limit);
        Ok(Matches { hits, stopped_at })
    }

    /// The hits in messages that count down by one, and the first that the budget left unread.
    fn scan_run(
        &self,
        run: &[u32],
        examine: impl Fn(u32, &str) -> Option<Hit>,
    ) -> Result<(Vec<Hit>, Option<u32>)> {
        let mut hits = Vec::new();
        let range = run[run.len() - 1]..run[0] + 1;
        let messages: Vec<_> = self.log.messages(range).collect::<Result<_>>()?;
        for (&seq, message) in run.iter().zip(messages.iter().rev()) {
            if self.is_spent() {
                return Ok((hits, Some(seq)));
            }
            // Headers are only read for the few messages that match.
            if let Some(hit) = examine(seq, &text::of(&self.parts(message))) {
                hits.extend(match self.text_if_skipping(seq)? {
                    Some(text) if text.is_empty() => None,
                    Some(text) => examine(seq, &text),
                    None => Some(hit),
                });
            }
        }
        Ok((hits, None))
    }

    fn parts(&self, message: &Message) -> Vec<Part> {
        self.charge(message.json().len());
        message.content().parts
    }
}
