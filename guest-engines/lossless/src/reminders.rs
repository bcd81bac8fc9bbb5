//! Recall without being asked: the old messages that best answer the user's new one.
//!
//! They go in a note just before that message, which stays until the next compaction. The search
//! looks only at what was out of view at the last compaction, so the note is the same while the
//! prompt is pending and once it is in the log, and the provider's cache holds.

use creel_sdk::{MessageKind, PartKind, Query, Scope, Seq, history};
use serde::{Deserialize, Serialize};

use crate::label::{Quote, QuoteList};
use crate::{text, tools};

const HEADING: &str = "Old messages that may bear on the user's next one. They are background, and \
were answered at the time:";
/// How many of the best matches are looked at: for a message that is a short question, for one that
/// has a question among other things, and for any other.
const HITS_FOR_QUESTION: u32 = 25;
const HITS_WITH_QUESTION: u32 = 8;
const HITS_OTHERWISE: u32 = 3;
const LONGEST_QUESTION: usize = 240;
/// A tool result among this many best matches for a question is named, though not quoted.
const POINTED_TO: usize = 2;
/// A reminder takes at most this much for each match that is looked at.
const TOKENS_PER_HIT: u32 = 80;
/// A shorter message, such as `go on`, names nothing to look for.
const SHORTEST_MESSAGE: usize = 12;
/// A longer message is shown only around its match.
const LONGEST_QUOTE: u32 = 160;
/// How many messages back the search goes, so that its time does not grow with the log.
const REACH: u32 = 20_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Reminder {
    /// The message that it stands before.
    pub before: Seq,
    pub text: String,
    pub tokens: u32,
    /// The messages that it quotes.
    pub messages: Vec<Seq>,
}

/// A note of at most `tokens` on the messages before `end` that are not `shown` already.
pub fn find(before: Seq, message: &str, end: Seq, shown: &[Seq], tokens: u32) -> Option<Reminder> {
    if message.trim().len() < SHORTEST_MESSAGE {
        return None;
    }
    let limit = match message.contains(['?', '？', '؟']) {
        true if message.len() <= LONGEST_QUESTION => HITS_FOR_QUESTION,
        true => HITS_WITH_QUESTION,
        false => HITS_OTHERWISE,
    };
    let tokens = tokens.min(limit * TOKENS_PER_HIT);
    let query = Query {
        // To the search, quotation marks would make a phrase that every hit must have.
        text: message.replace(['"', '“', '”'], " "),
        regex: false,
        limit,
    };
    let scope = Scope {
        messages: (end.saturating_sub(REACH)..end).into(),
        from_ms: None,
        until_ms: None,
    };
    let mut list = QuoteList::new(HEADING);
    let hits = history::search_within(&query, scope).ok()?.hits;
    for (rank, hit) in hits.into_iter().enumerate() {
        let header = history::header(hit.seq)?;
        if shown.contains(&hit.seq) {
            continue;
        }
        // A note is read in the user's role, which a tool's output must never gain.
        let is_pointed_to = limit == HITS_FOR_QUESTION && rank < POINTED_TO && tools::are_visible();
        if header.kind == MessageKind::Results && is_pointed_to {
            list.add(
                Quote::new(&header, "(not shown; expand it if needed)"),
                tokens,
            );
        }
        let has = |kind| header.parts.iter().any(|part| part.kind == kind);
        let is_talk = matches!(header.kind, MessageKind::User | MessageKind::Assistant);
        if !is_talk || has(PartKind::Call) {
            continue;
        }
        let words = match text::text_tokens(&header) {
            0 => continue,
            1..=LONGEST_QUOTE => text::speech(&header, 4 * LONGEST_QUOTE as usize),
            // The match may lie in the reasoning, which was not said.
            _ if has(PartKind::Thinking) => text::speech(&header, LONGEST_QUOTE as usize),
            _ => hit.snippet,
        };
        list.add(Quote::new(&header, &words), tokens);
    }
    let messages = list.messages();
    (!messages.is_empty()).then(|| Reminder {
        before,
        tokens: list.tokens,
        text: list.into_text(),
        messages,
    })
}
