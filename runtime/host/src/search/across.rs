//! One search over several conversations.
//!
//! Each is searched by itself, so its hits keep their order. Their scores cannot be compared, since
//! each log has its own rare words, so the lists are merged by the keywords that their snippets show.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use super::question::Question;
use super::reader::{MAX_TIME, MAX_WORK};
use super::{Hit, MAX_HITS, Query, SearchError, run};
use crate::log::Log;
use crate::store::{Conversation, Store, StoreError};

/// A hit that shows no keyword is usually the reply to the one ranked before it, and so is worth at
/// least this share of that one.
const LEAST_SHARE: f32 = 0.7;

/// The answer to a query over several conversations.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct AllMatches {
    /// The messages that matched, each with its conversation.
    pub hits: Vec<(Conversation, Hit)>,
    /// Whether the search stopped before it had looked at everything.
    pub is_partial: bool,
}

/// A search that is under way.
pub(crate) struct Across<'a> {
    store: &'a Store,
    query: &'a Query,
    skip_tools: &'a [String],
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
    started: Instant,
    /// For each log, where the part ends that some conversation has taken on to search.
    covered: HashMap<i64, u32>,
    /// The messages that each conversation has taken on, by its id.
    shares: HashMap<i64, Range<u32>>,
    pub is_partial: bool,
    /// About how many bytes it has read.
    pub work: u64,
}

/// The hits in one conversation, which is None for the caller's own.
struct Found<'c> {
    conversation: Option<&'c Conversation>,
    hits: Vec<Hit>,
}

impl<'a> Across<'a> {
    pub fn new(
        store: &'a Store,
        query: &'a Query,
        skip_tools: &'a [String],
        is_cancelled: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        Self {
            store,
            query,
            skip_tools,
            is_cancelled,
            started: Instant::now(),
            covered: HashMap::new(),
            shares: HashMap::new(),
            is_partial: false,
            work: 0,
        }
    }

    /// The best hits in a log and in other conversations. Among equals, the earlier of those wins.
    pub fn search<'c>(
        &mut self,
        own: &Log,
        others: &'c [Conversation],
    ) -> Result<Vec<(Option<&'c Conversation>, Hit)>, SearchError> {
        let limit = self.query.limit.min(MAX_HITS);
        let mut found = vec![Found {
            conversation: None,
            hits: self.in_log(own, 0, limit)?,
        }];
        let mut others = Vec::from_iter(others);
        if !self.query.regex && others.len() > limit as usize {
            // Reading hits is most of the work, and only so many conversations can have one shown.
            let best = self.in_conversations(&others, 1)?;
            let best = self.merge(best).into_iter().take(limit as usize);
            others = best.filter_map(|(conversation, _)| conversation).collect();
            // Even if that took all the time there was, what it found must be returned.
            (self.started, self.work) = (Instant::now(), self.work.min(MAX_WORK / 2));
        }
        found.extend(self.in_conversations(&others, limit)?);
        let mut hits = self.merge(found);
        hits.truncate(limit as usize);
        Ok(hits)
    }

    fn in_conversations<'c>(
        &mut self,
        conversations: &[&'c Conversation],
        limit: u32,
    ) -> Result<Vec<Found<'c>>, SearchError> {
        let mut found = Vec::new();
        for &conversation in conversations {
            if self.must_stop() {
                self.is_partial = true;
                break;
            }
            let log = Log::open(self.store, conversation.log).map_err(SearchError::from);
            match log.and_then(|log| self.in_log(&log, conversation.repeated, limit)) {
                // Its session has just been forgotten.
                Err(SearchError::Store(StoreError::Conflict)) => {}
                hits => found.push(Found {
                    conversation: Some(conversation),
                    hits: hits?,
                }),
            }
        }
        Ok(found)
    }

    fn in_log(&mut self, log: &Log, repeated: u32, limit: u32) -> Result<Vec<Hit>, SearchError> {
        let query = Query {
            limit,
            seqs: self.share_of(log, repeated),
            ..self.query.clone()
        };
        let matches = run(log, &query, self.skip_tools, &|| self.must_stop())?;
        self.work += matches.work;
        self.is_partial |= matches.stopped_at.is_some();
        Ok(matches.hits)
    }

    /// The messages of a log to search, so that none is found twice. A start that forks share goes
    /// to the first of them that is searched, and a `repeated` end to the next conversation.
    fn share_of(&mut self, log: &Log, repeated: u32) -> Range<u32> {
        let take_on = || {
            let mut start = 0;
            for segment in log.segments() {
                let covered = self.covered.entry(segment.log).or_default();
                start = start.max(segment.seqs.end.min(*covered));
                *covered = segment.seqs.end.max(*covered);
            }
            start..log.len().saturating_sub(repeated).max(start)
        };
        let share = self.shares.entry(log.conversation());
        share.or_insert_with(take_on).clone()
    }

    fn must_stop(&self) -> bool {
        self.work > MAX_WORK || self.started.elapsed() > MAX_TIME || (self.is_cancelled)()
    }

    /// All the hits in one list: the best first, or for a regular expression the newest.
    fn merge<'c>(&self, found: Vec<Found<'c>>) -> Vec<(Option<&'c Conversation>, Hit)> {
        let ranks = match self.query.regex {
            true => found.iter().map(times).collect(),
            false => scores(&found, &Question::parse(&self.query.text)),
        };
        let mut merged = Vec::new();
        for (Found { conversation, hits }, ranks) in found.into_iter().zip(ranks) {
            let hits = hits.into_iter().map(|hit| (conversation, hit));
            merged.extend(ranks.into_iter().zip(hits));
        }
        merged.sort_by_key(|&(rank, _)| Reverse(rank));
        merged.into_iter().map(|(_, hit)| hit).collect()
    }
}

/// Each hit's time, but never later than that of the hit before it, so the list keeps its order.
fn times(found: &Found) -> Vec<u64> {
    let times = found.hits.iter().map(|hit| hit.time_ms);
    let mut last = times.clone().flatten().next().unwrap_or(0);
    let not_later = |time: Option<u64>| {
        last = last.min(time.unwrap_or(last));
        last
    };
    times.map(not_later).collect()
}

/// Each hit's BM25 score among all the snippets, adjusted so that every list keeps its order.
fn scores(found: &[Found], question: &Question) -> Vec<Vec<u64>> {
    let mut counts = vec![0.0_f32; question.keywords.len()];
    let mut weigh = |hit: &Hit| {
        let weights = question.weights_in(&hit.snippet);
        let weights = Vec::from_iter(weights.enumerate().filter(|&(_, weight)| weight > 0));
        weights.iter().for_each(|&(place, _)| counts[place] += 1.0);
        weights
    };
    let weigh_all = |found: &Found| Vec::from_iter(found.hits.iter().map(&mut weigh));
    let lists: Vec<_> = found.iter().map(weigh_all).collect();
    let total: usize = lists.iter().map(Vec::len).sum();
    let rarity = |place: usize| (1.0 + total as f32 / counts[place]).ln();
    let score = |weights: &Vec<(usize, u8)>| -> f32 {
        let term = |&(place, weight): &(usize, u8)| rarity(place) * f32::from(weight);
        weights.iter().map(term).fold(0.0, |sum, term| sum + term)
    };
    let in_order = |list: &Vec<_>| {
        let own: Vec<f32> = list.iter().map(score).collect();
        let mut last = own.iter().copied().fold(0.0, f32::max);
        let rank = |(place, &own): (usize, &f32)| {
            if place > 0 {
                last = own.clamp(last * LEAST_SHARE, last);
            }
            // Scores are never negative, so their bits are in their order.
            u64::from(last.to_bits())
        };
        own.iter().enumerate().map(rank).collect()
    };
    lists.iter().map(in_order).collect()
}
