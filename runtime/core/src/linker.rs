//! Gives new messages their headers, pairing each result with its call by occurrence.

use std::collections::{HashMap, VecDeque};

use crate::header::{Header, LONGEST_GROUP, Link, REACH};
use crate::log::ReadLog;
use crate::message::{Edit, Format, Kind, PartKind, PartShape, Shape};

/// What is known of a message before it has a place in a log.
#[derive(Clone)]
pub struct Unlinked {
    /// The format that it came in.
    pub format: Format,
    /// Its kind, time and parts.
    pub shape: Shape,
    /// Its size as JSON.
    pub bytes: u32,
    /// See [`Header::fingerprint`].
    pub fingerprint: u64,
}

/// The end of a log, as far as the next header depends on it.
#[derive(Default)]
pub struct Linker {
    last: Option<Header>,
    /// The groups of the last [`REACH`] messages, oldest first.
    groups: VecDeque<u32>,
    /// If the log ends in a reply that more pieces may continue, whether its last is only text.
    reply_is_text: Option<bool>,
    /// Calls that have no final result, by id, oldest first. Ids repeat in real transcripts.
    open: HashMap<u64, VecDeque<Call>>,
    /// By id, the newest group with an answered call.
    answered: HashMap<u64, u32>,
    /// The newest group with calls.
    calling_group: u32,
}

#[derive(Clone, Copy)]
struct Call {
    group: u32,
    seq: u32,
    part: u16,
    tool: u32,
    failed: bool,
    /// It has a result which says that the tool is still running.
    running: bool,
}

impl Linker {
    /// Ready to continue a log with results for the calls in `ids`, which is sorted.
    pub fn resume<L: ReadLog>(log: &L, ids: &[u64]) -> Result<Self, L::Error> {
        let (mut linker, end) = (Self::default(), log.length());
        let wanted = |id| ids.binary_search(&id).is_ok();
        let start = match end.checked_sub(REACH) {
            Some(seq) => log
                .header(seq)?
                .group
                .max(seq.saturating_sub(LONGEST_GROUP)),
            None => 0,
        };
        let recent = log.headers(start..end)?;
        for header in &recent {
            linker.note(header, wanted);
            for (part, link) in header.shape.parts.iter().zip(&header.links) {
                if let Some(seq) = link.call().filter(|_| wanted(part.id)) {
                    linker.answer_call(part, |call| call.seq < seq, |call| call.seq == seq);
                }
            }
        }
        linker.last = recent.last().map(|header| Header::clone(header));
        Ok(linker)
    }

    /// The header of the next message. `request` is the digest of the request that a reply answers.
    pub fn link(&mut self, message: Unlinked, request: u64) -> &Header {
        let last = self.last.take();
        let seq = last.as_ref().map_or(0, |last| last.seq + 1);
        let kind = message.shape.kind;
        let newest = |wanted, earlier: fn(&Header) -> Option<u32>| {
            (kind == wanted)
                .then_some(seq)
                .or_else(|| earlier(last.as_ref()?))
        };
        let continued = last.as_ref().filter(|last| self.continues(last, &message));
        let mut header = Header {
            seq,
            format: message.format,
            links: Vec::new(),
            tokens: 0,
            bytes: message.bytes,
            fingerprint: message.fingerprint,
            before: last.as_ref().map(Header::through).unwrap_or_default(),
            group: continued.map_or(seq, |last| last.group),
            request: newest(Kind::User, |last| last.request),
            pinned: newest(Kind::Pinned, |last| last.pinned),
            written_under: if kind == Kind::Assistant { request } else { 0 },
            shape: message.shape,
        };
        match kind {
            Kind::Results => self.pair_results(&mut header),
            Kind::Failed | Kind::Hidden => {}
            _ if header.is_system_prompt() => {}
            _ => header.tokens = header.shape.tokens(&Edit::default()),
        }
        self.note(&header, |_| true);
        self.last.insert(header)
    }

    /// Whether a message belongs to the same group as the one before it.
    fn continues(&self, last: &Header, message: &Unlinked) -> bool {
        match message.shape.kind {
            Kind::Results | Kind::Hidden => true,
            // Nothing ties one plain text to the next, so a long run of them can still be cut.
            Kind::Assistant => {
                let is_tied = |is_text| !(is_text && is_only_text(&message.shape));
                message.format.joins_replies()
                    && self.reply_is_text.is_some_and(is_tied)
                    && last.seq - last.group < LONGEST_GROUP / 2
            }
            _ => false,
        }
    }

    /// Takes in a linked message, and opens those of its calls whose ids are wanted.
    fn note(&mut self, header: &Header, wanted: impl Fn(u64) -> bool) {
        let Header {
            seq,
            group,
            ref shape,
            ..
        } = *header;
        self.groups.push_back(group);
        if self.groups.len() > REACH as usize {
            self.groups.pop_front();
        }
        if shape.kind != Kind::Hidden {
            self.reply_is_text = (shape.kind == Kind::Assistant).then(|| is_only_text(shape));
        }
        if !matches!(shape.kind, Kind::Assistant | Kind::Failed) {
            return;
        }
        for (place, part) in (0..=u16::MAX).zip(&shape.parts) {
            if part.kind != PartKind::Call {
                continue;
            }
            self.calling_group = group;
            if wanted(part.id) {
                self.open.entry(part.id).or_default().push_back(Call {
                    group,
                    seq,
                    part: place,
                    tool: part.tool,
                    failed: shape.kind == Kind::Failed,
                    running: false,
                });
            }
        }
    }

    fn pair_results(&mut self, header: &mut Header) {
        let furthest = header.seq.saturating_sub(REACH + LONGEST_GROUP);
        let oldest = self.groups.front().map_or(0, |&group| group.max(furthest));
        for result in &mut header.shape.parts {
            header.links.push(if result.kind != PartKind::Result {
                Link::None
            } else if let Some(call) = self.answer(result, oldest) {
                result.tool = call.tool;
                let Call { seq, part, .. } = call;
                match call {
                    Call { failed: true, .. } => Link::Failed(seq),
                    Call { running: true, .. } => Link::Updates { seq, part },
                    _ => Link::Answers { seq, part },
                }
            } else if self.answered.get(&result.id) >= Some(&oldest) {
                Link::Duplicate
            } else {
                Link::Orphan
            });
        }
        let is_sent = |link: Link| link.stays_in_place() || matches!(link, Link::Answers { .. });
        let parts: Vec<u16> = header.parts_where(is_sent).collect();
        if !parts.is_empty() {
            header.tokens = header.shape.tokens(&Edit {
                parts: Some(parts),
                ..Edit::default()
            });
        }
    }

    /// A result answers the newest reply with calls. Failing that it answers an earlier call, but
    /// only when there is no doubt which.
    fn answer(&mut self, result: &PartShape, oldest: u32) -> Option<Call> {
        let calls = self.open.get_mut(&result.id)?;
        calls.drain(..calls.partition_point(|call| call.group < oldest));
        let newest = calls.back()?.group;
        let is_sole = calls.front()?.group == newest;
        let is_superseded = self.answered.get(&result.id) > Some(&newest);
        if newest != self.calling_group && (!is_sole || is_superseded) {
            return None;
        }
        self.answer_call(result, |call| call.group < newest, |_| true)
    }

    /// Gives a result to the first open call with its id that is not `earlier`, if that `matches`.
    /// Returns the call as it was before.
    fn answer_call(
        &mut self,
        result: &PartShape,
        earlier: impl Fn(&Call) -> bool,
        matches: impl Fn(&Call) -> bool,
    ) -> Option<Call> {
        let calls = self.open.get_mut(&result.id)?;
        let place = calls.partition_point(earlier);
        let call = calls.get(place).copied().filter(matches)?;
        self.answered.insert(result.id, call.group);
        match result.running {
            true => calls[place].running = true,
            false => drop(calls.remove(place)),
        }
        Some(call)
    }
}

fn is_only_text(shape: &Shape) -> bool {
    shape.parts.iter().all(|part| part.kind == PartKind::Text)
}
