//! Replaces calls that are too long to show, and their results, by a notice from the host.
//!
//! A call's arguments are never cut, because a model copies its own earlier calls, markers and
//! all, into real files. The notice holds nothing that a tool printed, since a model reads it in
//! the user's role.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::group::Group;
use super::layout::{CallOutcome, Entry, FoldedCall};
use super::profile::Thinking;
use super::wrapper::{FOLDED_CALLS_TOKENS, folded_call_tokens};
use crate::header::{Header, Link};
use crate::message::{PartKind, PartShape};

/// A call, by its message and its place there.
type CallId = (u32, u16);

impl Group {
    /// Folds the calls whose arguments are over `limit` tokens. The results of a provider's own
    /// tools cannot be clipped, so one of those that is too long has its call folded too.
    pub fn fold(&mut self, limit: u32, thinking: Thinking) {
        // Folding a shorter call would save nothing.
        let is_long = |part: &PartShape| {
            let folded = FOLDED_CALLS_TOKENS + folded_call_tokens(u32::MAX, part.brief_tokens);
            let can_fold = is_call(part) || part.kind == PartKind::ServerResult;
            can_fold && (part.tokens > limit.max(folded) || part.images > 0)
        };
        if !self.parts().any(is_long) {
            return;
        }
        let long = || self.parts().filter(|part| is_long(part));
        let server_ids: HashSet<_> = long()
            .filter(|part| part.kind != PartKind::Call)
            .map(|part| part.id)
            .collect();
        // OpenAI and Gemini tie a reply's reasoning to its first call, so none may go alone.
        let all_calls =
            self.has(PartKind::Thinking) && long().any(|part| part.kind == PartKind::Call);
        self.fold_where(thinking, |part| match part.kind {
            PartKind::Call => all_calls || is_long(part),
            _ => server_ids.contains(&part.id),
        });
    }

    /// Folds the calls, and drops the provider's own results, that `chosen` picks.
    pub fn fold_where(&mut self, thinking: Thinking, chosen: impl Fn(&PartShape) -> bool) {
        let (mut calls, mut tokens) = (Vec::new(), FOLDED_CALLS_TOKENS);
        if let Some(Entry::Folded {
            calls: earlier,
            tokens: cost,
        }) = self.rows.last_mut().map(|row| &mut row.entry)
        {
            (calls, tokens) = (std::mem::take(earlier), *cost);
            self.rows.pop();
        }
        let folded = self.outcomes(&chosen);
        for &(call, brief_tokens) in folded.values() {
            let cost = folded_call_tokens(call.result.unwrap_or(call.seq), brief_tokens);
            tokens = tokens.saturating_add(cost);
            calls.push(call);
        }
        calls.sort_unstable_by_key(|call| (call.seq, call.part));

        self.rows.retain(|row| match row.entry {
            Entry::MissingResult { seq, part, .. } => !folded.contains_key(&(seq, part)),
            _ => true,
        });
        self.remove(|header, place, part| match part.kind {
            PartKind::Call | PartKind::ServerCall | PartKind::ServerResult => chosen(part),
            PartKind::Result => {
                answered(header, place).is_some_and(|call| folded.contains_key(&call))
            }
            // A signature covers the reply as it was written.
            PartKind::SignedThinking => thinking != Thinking::PassBack,
            _ => false,
        });
        self.remove_trailing_thinking();
        if !calls.is_empty() {
            self.rows.push(Entry::Folded { calls, tokens }.into());
        }
    }

    /// The chosen calls, each with the cost of its brief.
    fn outcomes(&self, chosen: impl Fn(&PartShape) -> bool) -> BTreeMap<CallId, (FoldedCall, u32)> {
        let mut calls = BTreeMap::<_, (FoldedCall, _)>::new();
        let mut server_calls = HashMap::new();
        for row in &self.rows {
            let Some(header) = &row.header else { continue };
            for (place, part) in row.parts() {
                let call = match part.kind {
                    PartKind::ServerResult => server_calls.get(&part.id).copied(),
                    _ => answered(header, place),
                };
                if let Some((call, _)) = call.and_then(|call| calls.get_mut(&call)) {
                    call.result = Some(header.seq);
                    call.outcome = match part {
                        PartShape { running: true, .. } => CallOutcome::Unknown,
                        PartShape { is_error: true, .. } => CallOutcome::Failed,
                        _ => CallOutcome::Succeeded,
                    };
                } else if is_call(part) && chosen(part) {
                    let call = FoldedCall {
                        seq: header.seq,
                        part: place,
                        outcome: CallOutcome::Unknown,
                        result: None,
                    };
                    calls.insert((header.seq, place), (call, part.brief_tokens));
                    server_calls.insert(part.id, (header.seq, place));
                }
            }
        }
        calls
    }
}

fn is_call(part: &PartShape) -> bool {
    matches!(part.kind, PartKind::Call | PartKind::ServerCall)
}

fn answered(header: &Header, place: u16) -> Option<CallId> {
    match *header.links.get(usize::from(place))? {
        Link::Answers { seq, part } | Link::Updates { seq, part } => Some((seq, part)),
        _ => None,
    }
}
