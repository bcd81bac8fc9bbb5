//! Which messages a query's ranges of places and times leave to be searched.

use std::ops::Range;

use super::Query;
use crate::log::Log;
use crate::store::Result;

/// The work charged for reading the time of one message, in bytes.
const TIME_COST: u64 = 16;

pub struct Scope {
    /// No message outside this range is in scope.
    pub seqs: Range<u32>,
    /// With a range of times, the messages inside it, ascending. Times need not follow the order of
    /// the log, so there can be gaps.
    in_time: Option<Vec<u32>>,
    /// About how many bytes were read to find those.
    pub work: u64,
}

impl Scope {
    pub fn new(log: &Log, query: &Query) -> Result<Self> {
        let seqs = query.seqs.start..query.seqs.end.min(log.len());
        if query.since_ms.is_none() && query.before_ms.is_none() {
            return Ok(Self {
                seqs,
                in_time: None,
                work: 0,
            });
        }
        let wanted = query.since_ms.unwrap_or(0)..query.before_ms.unwrap_or(u64::MAX);
        let work = TIME_COST * seqs.len() as u64;
        let (mut in_time, mut latest) = (Vec::new(), None);
        for segment in log.segments_of(seqs) {
            for (seq, time) in segment.seqs.clone().zip(log.store().times(&segment)?) {
                latest = time.or(latest);
                if latest.is_some_and(|time| wanted.contains(&time)) {
                    in_time.push(seq);
                }
            }
        }
        let ends = in_time.first().zip(in_time.last());
        Ok(Self {
            seqs: ends.map_or(0..0, |(&first, &last)| first..last + 1),
            in_time: Some(in_time),
            work,
        })
    }

    pub fn contains(&self, seq: u32) -> bool {
        match &self.in_time {
            Some(seqs) => seqs.binary_search(&seq).is_ok(),
            None => self.seqs.contains(&seq),
        }
    }

    pub fn has_gaps(&self) -> bool {
        (self.in_time.as_ref()).is_some_and(|seqs| seqs.len() < self.seqs.len())
    }

    pub fn newest_first(&self) -> impl Iterator<Item = u32> {
        self.seqs.clone().rev().filter(|&seq| self.contains(seq))
    }
}
