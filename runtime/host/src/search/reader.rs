//! Reads messages for one search: it leaves out what must not be found, and stops at its limits.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::scope::Scope;
use super::{Hit, MAX_HITS, Matches, Query, snippet};
use crate::keywords::text;
use crate::log::Log;
use crate::message::{Content, Message, PartShape, tool_hash};
use crate::store::Result;

/// A search stops after this many bytes, which is about two million messages.
pub const MAX_WORK: u64 = 2 << 30;
/// It also stops after this long, since a regular expression can be very slow for each byte.
pub const MAX_TIME: Duration = Duration::from_secs(10);
/// The most neighbouring messages that one thread reads at once.
const RUN: usize = 64;

pub struct Reader<'a> {
    pub log: &'a Log,
    pub scope: Scope,
    pub limit: usize,
    pub include_withheld: bool,
    skipped_tools: Vec<u32>,
    work: AtomicU64,
    started: Instant,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Reader<'a> {
    pub fn new(
        log: &'a Log,
        query: &Query,
        skip_tools: &[String],
        is_cancelled: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self> {
        let scope = Scope::new(log, query)?;
        Ok(Self {
            log,
            limit: query.limit.min(MAX_HITS) as usize,
            include_withheld: query.include_withheld,
            skipped_tools: skip_tools.iter().map(|name| tool_hash(name)).collect(),
            work: AtomicU64::new(scope.work),
            scope,
            started: Instant::now(),
            is_cancelled,
        })
    }

    pub fn charge(&self, bytes: usize) {
        self.work.fetch_add(bytes as u64, Relaxed);
    }

    pub fn must_stop(&self) -> bool {
        let is_spent = self.work.load(Relaxed) > MAX_WORK || self.started.elapsed() > MAX_TIME;
        is_spent || (self.is_cancelled)()
    }

    /// Whether a message holds a call to a skipped tool, or the result of one.
    pub fn skips_part_of(&self, seq: u32) -> Result<bool> {
        let header = self.log.lone_header(seq)?;
        Ok(header.shape.parts.iter().any(|part| self.skips(part)))
    }

    /// The text of a message, without what this search must not find.
    pub fn text(&self, seq: u32) -> Result<String> {
        let shapes = &self.log.lone_header(seq)?.shape.parts;
        if shapes.iter().all(|shape| self.skips(shape)) {
            return Ok(String::new());
        }
        let parts = self.content(&self.log.message(seq)?).parts;
        let kept = (parts.iter().zip(shapes)).filter(|(_, shape)| !self.skips(shape));
        Ok(text::of(kept.map(|(part, _)| part)))
    }

    /// The first hits among these messages, in the order given. `find` says where a text matches.
    pub fn scan(
        &self,
        seqs: impl Iterator<Item = u32>,
        find: impl Fn(&str) -> Option<Range<usize>> + Sync,
    ) -> Result<Matches> {
        let mut seqs = seqs.peekable();
        let (mut hits, mut unread, mut threads) = (Vec::new(), None, None);
        // Small batches come first, since the first few messages are often enough.
        let mut batch_size = self.limit;
        while hits.len() < self.limit && unread.is_none() && seqs.peek().is_some() {
            let batch: Vec<_> = seqs.by_ref().take(batch_size).collect();
            let neighbours = batch.chunk_by(|&newer, &older| newer == older + 1);
            let runs: Vec<_> = neighbours.flat_map(|run| run.chunks(RUN)).collect();
            if threads.is_none() && batch.len() > MAX_HITS as usize {
                // In a shared pool, a slow pattern would hold up other sessions' work.
                threads = ThreadPoolBuilder::new().build().ok();
            }
            let scan_run = |run: &&[u32]| self.scan_run(run, &find);
            let outcomes: Result<Vec<_>> = match &threads {
                Some(threads) => threads.install(|| runs.par_iter().map(scan_run).collect()),
                None => runs.iter().map(scan_run).collect(),
            };
            for (run, (found, unread_here)) in runs.iter().zip(outcomes?) {
                // Hits after an unread message are dropped, so that those returned are the first.
                if unread.is_none() {
                    hits.extend(found);
                    unread = unread_here;
                } else {
                    unread = unread.max(Some(run[0]));
                }
            }
            batch_size = (batch_size * 4).min(32 * RUN);
        }
        let unread = unread.filter(|_| hits.len() < self.limit);
        hits.truncate(self.limit);
        Ok(Matches {
            hits,
            stopped_at: unread.map(|seq| seqs.fold(seq, u32::max) + 1),
            work: self.work.load(Relaxed),
        })
    }

    /// The hits in messages that count down by one, and the first that was left unread.
    fn scan_run(
        &self,
        run: &[u32],
        find: impl Fn(&str) -> Option<Range<usize>>,
    ) -> Result<(Vec<Hit>, Option<u32>)> {
        let mut hits = Vec::new();
        let messages = self.log.newest_first(run[run.len() - 1]..run[0] + 1)?;
        for (&seq, message) in run.iter().zip(messages) {
            if self.must_stop() {
                return Ok((hits, Some(seq)));
            }
            let content = self.content(&message?);
            let mut text = text::of(&content.parts);
            let mut found = find(&text);
            // Headers are read only for the few messages that match.
            if found.is_some() && self.skips_part_of(seq)? {
                text = self.text(seq)?;
                found = find(&text);
            }
            match found.filter(|_| !text.is_empty()) {
                Some(focus) => hits.push(Hit {
                    seq,
                    snippet: snippet::around(&text, focus),
                    kind: content.kind,
                    speaker: content.speaker,
                    time_ms: content.time_ms,
                }),
                None if self.must_stop() => return Ok((hits, Some(seq))),
                None => {}
            }
            if hits.len() == self.limit {
                break;
            }
        }
        Ok((hits, None))
    }

    fn skips(&self, part: &PartShape) -> bool {
        self.skipped_tools.contains(&part.tool)
    }

    /// A withheld message has no parts here, and costs nothing, lest its length show.
    fn content(&self, message: &Message) -> Content {
        let mut content = message.content();
        match content.withheld && !self.include_withheld {
            true => content.parts.clear(),
            false => self.charge(message.json().len()),
        }
        content
    }
}
