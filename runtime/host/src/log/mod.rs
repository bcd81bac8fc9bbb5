//! A session's messages, in order.
//!
//! A stored message never changes. A [`Log`] is a snapshot of one lineage and can reach nothing else.
//! Reading from it costs only what is read, however long the log is.

mod append;
mod blocks;
pub(crate) mod excerpts;
mod index;
mod passages;
mod rebuild;
mod versions;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

pub use append::Keyed;
pub(crate) use append::Prepared;
pub use creel_core::header::{Header, Link, Totals};
pub use creel_core::log::ReadLog;

use crate::message::{Format, Message};
pub use crate::store::Segment;
use crate::store::{Result, Store, StoreError, row_id};

/// How many headers are read from the store at once.
const PAGE: u32 = 64;
/// This is more than the largest window holds, yet keeps a pass over a long log from filling memory.
const CACHED_PAGES: usize = 2_048;
/// How many bodies a long read holds at once.
const BODIES_AT_ONCE: usize = 64;

/// The messages of one lineage, as they were at one moment. Cheap to clone.
#[derive(Clone)]
pub struct Log {
    store: Store,
    /// Never empty: the last is this log's own.
    segments: Arc<[Segment]>,
    /// Pages of headers, shared by the snapshots of one log. The newest may be incomplete.
    pages: Arc<Mutex<BTreeMap<u32, Vec<Arc<Header>>>>>,
    versions: Arc<versions::Versions>,
}

impl Log {
    pub(crate) fn open(store: &Store, id: i64) -> Result<Self> {
        Self::empty(store).reopen(id)
    }

    /// The log of a session that is not in the store. No stored log has its id.
    pub(crate) fn empty(store: &Store) -> Self {
        let own = Segment {
            log: 0,
            conversation: 0,
            seqs: 0..0,
        };
        Self {
            store: store.clone(),
            segments: [own].into(),
            pages: Arc::default(),
            versions: Arc::default(),
        }
    }

    /// The present state of log `id`. What that shares with this one is not read again.
    pub(crate) fn reopen(&self, id: i64) -> Result<Self> {
        let (segments, shared) = self.store.lineage(id, &self.segments)?;
        let log = Self {
            store: self.store.clone(),
            segments: segments.into(),
            pages: match id == self.id() {
                true => self.pages.clone(),
                false => Arc::default(),
            },
            versions: Arc::default(),
        };
        log.rebuild_if_stale(shared..log.segments.len())?;
        log.with_stored_versions()
    }

    /// This log as it was, or is known to be, at another length within its own segment.
    pub(crate) fn at_length(&self, length: u32) -> Self {
        let mut segments = self.segments.to_vec();
        if let Some(own) = segments.last_mut() {
            own.seqs.end = length.max(own.seqs.start);
        }
        Self {
            segments: segments.into(),
            ..self.clone()
        }
    }

    /// Tells it from every other log in the store. A branch or a reset has a new one.
    pub fn id(&self) -> i64 {
        self.own_segment().log
    }

    /// The id of its conversation, which a rewind keeps and a reset or a fork does not.
    pub(crate) fn conversation(&self) -> i64 {
        self.own_segment().conversation
    }

    fn own_segment(&self) -> &Segment {
        &self.segments[self.segments.len() - 1]
    }

    /// Lets go of the headers in memory, for when most will not be read again.
    pub(crate) fn release_headers(&self) {
        self.pages.lock().clear();
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// How many messages it has.
    pub fn len(&self) -> u32 {
        self.own_segment().seqs.end
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its parts in the logs that it continues, oldest first, and then its own.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// A number for a message that no other message in the store has, or ever will.
    pub(crate) fn row_id(&self, seq: u32) -> i64 {
        row_id(self.segment_of(seq).log, seq)
    }

    /// The segment that holds a message, or that would if the log grew so far.
    fn segment_of(&self, seq: u32) -> &Segment {
        let after = self.segments.partition_point(|it| it.seqs.start <= seq);
        &self.segments[after.saturating_sub(1)]
    }

    /// The header of a message.
    ///
    /// # Panics
    /// If `seq` is past the end.
    pub fn header(&self, seq: u32) -> Result<Arc<Header>> {
        assert!(seq < self.len(), "message {seq} is past the end of the log");
        if let Some(header) = self.versions.get(&seq).and_then(|it| it.header.clone()) {
            return Ok(header);
        }
        self.with_page(seq / PAGE, |page| page[(seq % PAGE) as usize].clone())
    }

    /// Like [`header`](Self::header), for one of many messages that lie far apart. It does not read
    /// the rest of the page, which would cost more and push pages in use out of memory.
    pub(crate) fn lone_header(&self, seq: u32) -> Result<Arc<Header>> {
        let cached = |page: &Vec<Arc<Header>>| page.get((seq % PAGE) as usize).cloned();
        if let Some(header) = self.pages.lock().get(&(seq / PAGE)).and_then(cached) {
            return Ok(header);
        }
        let segment = self.segments_of(seq..seq + 1).next();
        let segment = segment.expect("the message is past the end of the log");
        Ok(self.store.headers(&segment)?.remove(0).into())
    }

    /// The header of the newest message.
    pub fn last(&self) -> Result<Option<Arc<Header>>> {
        ReadLog::last(self)
    }

    /// The totals of the messages before `seq`.
    pub fn totals(&self, seq: u32) -> Result<Totals> {
        ReadLog::totals(self, seq)
    }

    /// The format of the newest message, which is what the host's own messages are written in.
    pub fn format(&self) -> Result<Format> {
        ReadLog::format(self)
    }

    /// The headers in a range, as far as the log goes.
    pub fn headers(&self, range: Range<u32>) -> Result<Vec<Arc<Header>>> {
        let (mut next, end) = (range.start, range.end.min(self.len()));
        let mut headers = Vec::with_capacity((next..end).len());
        while next < end {
            let first = next - next % PAGE;
            let wanted = (next - first) as usize..(end - first).min(PAGE) as usize;
            self.with_page(next / PAGE, |page| headers.extend_from_slice(&page[wanted]))?;
            next = first + PAGE;
        }
        for (seq, version) in self.versions.range(range.start.min(end)..end) {
            if let Some(header) = &version.header {
                headers[(seq - range.start) as usize] = header.clone();
            }
        }
        Ok(headers)
    }

    /// A message, as it last arrived.
    ///
    /// # Panics
    /// If `seq` is past the end.
    pub fn message(&self, seq: u32) -> Result<Message> {
        let message = self.messages(seq..seq.saturating_add(1)).next();
        message.expect("the message is past the end of the log")
    }

    /// The messages in a range, as far as the log goes, read as they are needed.
    pub fn messages(&self, range: Range<u32>) -> impl Iterator<Item = Result<Message>> + Send {
        self.keyed(range).map(|keyed| Ok(keyed?.message))
    }

    /// Like [`messages`](Self::messages), with their keys.
    pub fn keyed(&self, range: Range<u32>) -> impl Iterator<Item = Result<Keyed>> + Send {
        let end = range.end.min(self.len());
        let batches = (range.start..end).step_by(BODIES_AT_ONCE);
        batches
            .flat_map(move |start| self.segments_of(start..end.min(start + BODIES_AT_ONCE as u32)))
            .flat_map(|segment| match self.store.bodies(&segment) {
                Ok(rows) => rows.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            })
            .zip(range.start..end)
            .map(|(row, seq)| {
                let (key, body) = row?;
                let message = match self.versions.get(&seq) {
                    Some(version) => version.message.clone(),
                    None => body.unpack()?,
                };
                Ok(Keyed { message, key })
            })
    }

    /// The keys in a range, as far as the log goes.
    pub(crate) fn keys(&self, range: Range<u32>) -> Result<Vec<Option<String>>> {
        let keys = self.segments_of(range).map(|part| self.store.keys(&part));
        Ok(keys.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The message that was appended with this key.
    pub fn find_key(&self, key: &str) -> Result<Option<u32>> {
        self.store.find_key(&self.segments, key)
    }

    /// The messages in a short range, newest first. Each is unpacked only when it is reached.
    pub(crate) fn newest_first(
        &self,
        range: Range<u32>,
    ) -> Result<impl Iterator<Item = Result<Message>>> {
        let mut rows = Vec::new();
        for segment in self.segments_of(range) {
            rows.extend(self.store.bodies(&segment)?);
        }
        Ok(rows.into_iter().rev().map(|(_, body)| body.unpack()))
    }

    /// The parts of its segments that lie in a range.
    pub(crate) fn segments_of(&self, range: Range<u32>) -> impl Iterator<Item = Segment> {
        // Each rewind adds a segment, so there may be thousands.
        let first = (self.segments).partition_point(|it| it.seqs.end <= range.start);
        self.segments[first..]
            .iter()
            .take_while(move |it| it.seqs.start < range.end)
            .filter_map(move |it| {
                let seqs = it.seqs.start.max(range.start)..it.seqs.end.min(range.end);
                (!seqs.is_empty()).then(|| it.with_seqs(seqs))
            })
    }

    fn with_page<T>(&self, number: u32, read: impl FnOnce(&[Arc<Header>]) -> T) -> Result<T> {
        let mut pages = self.pages.lock();
        if pages.len() >= CACHED_PAGES && !pages.contains_key(&number) {
            pages.clear();
        }
        let page = pages.entry(number).or_default();
        let first = number * PAGE;
        let missing = first + page.len() as u32..self.len().min(first + PAGE);
        if !missing.is_empty() {
            for segment in self.segments_of(missing) {
                for header in self.store.headers(&segment)? {
                    if !header.is_plausible_at(first + page.len() as u32) {
                        return Err(StoreError::damaged("a header is out of place"));
                    }
                    page.push(Arc::new(header));
                }
            }
        }
        Ok(read(page))
    }
}

impl ReadLog for Log {
    type Error = StoreError;

    fn length(&self) -> u32 {
        self.len()
    }

    fn header(&self, seq: u32) -> Result<Arc<Header>> {
        self.header(seq)
    }

    fn headers(&self, range: Range<u32>) -> Result<Vec<Arc<Header>>> {
        self.headers(range)
    }

    fn message(&self, seq: u32) -> Result<Message> {
        self.message(seq)
    }
}
