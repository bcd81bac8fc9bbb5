//! Gives new messages their headers, pairing each result with its call by occurrence.

use std::collections::{HashMap, VecDeque};

use super::header::{Header, Link, REACH};
use super::{Log, Result};
use crate::message::{Edit, Format, Kind, PartKind, Shape};

/// The end of a log, as far as the next header depends on it.
#[derive(Default)]
pub(super) struct Linker {
    last: Option<Header>,
    /// Unanswered calls by id, oldest first. Ids repeat in real transcripts.
    open: HashMap<u64, VecDeque<Call>>,
    /// By id, the newest message with an answered call.
    answered: HashMap<u64, u32>,
    /// The newest message with calls.
    caller: u32,
}

#[derive(Clone, Copy)]
struct Call {
    seq: u32,
    part: u16,
    tool: u32,
    failed: bool,
}

impl Linker {
    /// Ready for messages with results for the calls in `ids`, which is sorted.
    pub fn resume(log: &Log, ids: &[u64]) -> Result<Self> {
        let mut linker = Self::default();
        let wanted = |id| ids.binary_search(&id).is_ok();
        let recent = log.headers(log.len().saturating_sub(REACH)..log.len())?;
        for header in &recent {
            linker.open_calls(header.seq, &header.shape, wanted);
            for (part, link) in header.shape.parts.iter().zip(&header.links) {
                if let Link::Answers { seq, .. } | Link::Failed(seq) = *link
                    && wanted(part.id)
                {
                    linker.close_call(part.id, seq);
                }
            }
        }
        linker.last = recent.last().map(|header| Header::clone(header));
        Ok(linker)
    }

    pub fn link(&mut self, format: Format, shape: Shape, bytes: u32, request: u64) -> &Header {
        let last = self.last.take();
        let seq = last.as_ref().map_or(0, |last| last.seq + 1);
        let kind = shape.kind;
        let newest = |wanted, earlier: fn(&Header) -> Option<u32>| {
            (kind == wanted)
                .then_some(seq)
                .or_else(|| earlier(last.as_ref()?))
        };
        let mut header = Header {
            seq,
            format,
            links: Vec::new(),
            tokens: 0,
            bytes,
            before: last.as_ref().map(Header::through).unwrap_or_default(),
            group: match (kind, &last) {
                (Kind::Results | Kind::Hidden, Some(last)) => last.group,
                _ => seq,
            },
            request: newest(Kind::User, |last| last.request),
            pinned: newest(Kind::Pinned, |last| last.pinned),
            written_under: if kind == Kind::Assistant { request } else { 0 },
            shape,
        };
        self.open_calls(seq, &header.shape, |_| true);
        if kind == Kind::Results {
            self.pair_results(&mut header);
        } else if header.leads() {
            header.tokens = header.shape.tokens(&Edit::default());
        }
        self.last.insert(header)
    }

    fn open_calls(&mut self, seq: u32, shape: &Shape, wanted: impl Fn(u64) -> bool) {
        if !matches!(shape.kind, Kind::Assistant | Kind::Failed) {
            return;
        }
        for (place, part) in (0..=u16::MAX).zip(&shape.parts) {
            if part.kind == PartKind::Call {
                self.caller = seq;
            }
            if part.kind == PartKind::Call && wanted(part.id) {
                self.open.entry(part.id).or_default().push_back(Call {
                    seq,
                    part: place,
                    tool: part.tool,
                    failed: shape.kind == Kind::Failed,
                });
            }
        }
    }

    /// Answers the first open call with this id in message `seq`.
    fn close_call(&mut self, id: u64, seq: u32) -> Option<Call> {
        let calls = self.open.get_mut(&id)?;
        let place = calls.partition_point(|call| call.seq < seq);
        calls.get(place).filter(|call| call.seq == seq)?;
        self.answered.insert(id, seq);
        calls.remove(place)
    }

    fn pair_results(&mut self, header: &mut Header) {
        let oldest = header.seq.saturating_sub(REACH);
        for part in &mut header.shape.parts {
            header.links.push(if part.kind != PartKind::Result {
                Link::None
            } else if let Some(call) = self.answer(part.id, oldest) {
                part.tool = call.tool;
                let Call { seq, part, .. } = call;
                match call.failed {
                    true => Link::Failed(seq),
                    false => Link::Answers { seq, part },
                }
            } else if self
                .answered
                .get(&part.id)
                .is_some_and(|&seq| seq >= oldest)
            {
                Link::Duplicate
            } else {
                Link::Orphan
            });
        }
        let sent = header.parts_where(|link| matches!(link, Link::None | Link::Answers { .. }));
        let parts: Vec<u16> = sent.collect();
        if !parts.is_empty() {
            header.tokens = header.shape.tokens(&Edit {
                parts: Some(parts),
                ..Edit::default()
            });
        }
    }

    /// A result answers the newest message with calls. Failing that it answers an earlier call, but
    /// only when there is no doubt which.
    fn answer(&mut self, id: u64, oldest: u32) -> Option<Call> {
        let calls = self.open.get_mut(&id)?;
        calls.drain(..calls.partition_point(|call| call.seq < oldest));
        let newest = calls.back()?.seq;
        let sole = calls.front()?.seq == newest;
        let superseded = self.answered.get(&id).is_some_and(|&seq| seq > newest);
        if newest == self.caller || (sole && !superseded) {
            return self.close_call(id, newest);
        }
        None
    }
}
