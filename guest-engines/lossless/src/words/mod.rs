//! The user's own words, kept after their messages have been summarised.
//!
//! A summary of summaries loses "I am allergic to peanuts" sooner or later. So what the user said is
//! quoted, with no model involved: all of it while there is room, and then what is likeliest to be
//! a standing rule or fact.

mod amendments;
mod worth;

use std::cmp::Reverse;

use creel_sdk::{Header, MessageKind, PartKind, Range, Result, Seq, history, state};
use serde::{Deserialize, Serialize};

use crate::label::{Quote, QuoteList};
use crate::text;
use amendments::Subjects;
use worth::{Circumstances, FINISHED, STANDING};

const KEY: &str = "words";
const HEADING: &str = "What the user said earlier. Rules and facts still hold, unless a later one \
overrides them. Requests were answered at the time:";
const MOST_REMEMBERED: usize = 300;
/// How many of the user's sentences one compaction reads, which keeps it well within its fuel. The
/// rest wait for the next.
const MOST_READ: usize = 1_000;
/// The start of a long import, where rules are usually laid down, is read before the rest.
const FIRST_MESSAGES: Seq = 500;
/// How much is read from each end of a message.
const END_BYTES: usize = 4_000;
/// A reply this short, with no call, only acknowledges what was said.
const ACKNOWLEDGEMENT_TOKENS: u32 = 30;

#[derive(Default, Serialize, Deserialize)]
pub struct Words {
    /// The end of what has been read or is in `unread`.
    end: Seq,
    /// The stretches still to read, last first.
    unread: Vec<Range>,
    /// The most valuable first.
    statements: Vec<Statement>,
}

#[derive(Serialize, Deserialize)]
struct Statement {
    worth: i32,
    /// Its worth, or that of a rule which it may amend, if that is more.
    #[serde(skip)]
    rank: i32,
    quote: Quote,
}

impl Words {
    /// Reads the user's new messages, and stores what is worth keeping of them.
    pub fn update() -> Result<Self> {
        // A message is judged partly by its reply, so one that has none yet waits.
        let is_unanswered = history::last().is_some_and(|last| last.request == Some(last.seq));
        let end = history::length() - u32::from(is_unanswered);
        let mut words: Self = state::get(KEY)?.unwrap_or_default();
        let middle = end.min(FIRST_MESSAGES).max(words.end);
        words
            .unread
            .extend([middle..end, words.end..middle].map(Range::from));
        words.end = words.end.max(end);
        let mut left = MOST_READ;
        while left > 0
            && let Some(range) = words.unread.pop()
        {
            let request = newest_request(range);
            if let Some(request) = request.and_then(history::header) {
                left = left.saturating_sub(words.read(&request).max(1));
                words.unread.push((range.start..request.seq).into());
            }
        }
        words.rank();
        state::set(KEY, &words)?;
        Ok(words)
    }

    /// A note of at most `tokens` on the messages before `end`, or nothing. It leaves out `request`,
    /// which is in view.
    pub fn note(&self, end: Seq, request: Option<Seq>, tokens: u32) -> String {
        let mut list = QuoteList::new(HEADING);
        for Statement { quote, rank, .. } in &self.statements {
            if *rank > FINISHED && quote.seq < end && Some(quote.seq) != request {
                // What is probably a passing request gets only the first part of the room.
                let most = if *rank >= STANDING {
                    tokens
                } else {
                    tokens / 3
                };
                list.add(quote.clone(), most);
            }
        }
        list.into_text()
    }

    /// Returns how many sentences it read.
    fn read(&mut self, request: &Header) -> usize {
        let said = text::speech(request, END_BYTES);
        let parts = worth::parts(&said);
        let circumstances = Circumstances {
            seq: request.seq,
            was_acknowledged: history::header(request.seq + 1).is_some_and(acknowledges),
        };
        for (place, words, worth) in worth::statements(&parts, circumstances) {
            let mut quote = Quote::new(request, &words);
            quote.place = place;
            let mut known = self.statements.iter_mut();
            match known.find(|known| known.quote.said == quote.said) {
                // What is said again may undo what was said in between, so it takes the later place.
                Some(known) => {
                    known.worth = known.worth.max(worth);
                    if quote.seq > known.quote.seq {
                        known.quote = quote;
                    }
                }
                None => self.statements.push(Statement {
                    worth,
                    rank: worth,
                    quote,
                }),
            }
        }
        parts.len()
    }

    fn rank(&mut self) {
        let statements = &mut self.statements;
        statements.sort_by_key(|it| (it.quote.seq, it.quote.place));
        let texts: Vec<_> = statements.iter().map(|it| it.quote.words()).collect();
        let subjects = Subjects::new(&texts);
        statements.iter_mut().for_each(|it| it.rank = it.worth);
        for rule in 0..statements.len() {
            let worth = statements[rule].worth;
            if worth >= STANDING {
                for later in subjects.amendments(rule) {
                    statements[later].rank = statements[later].rank.max(worth);
                }
            }
        }
        statements.sort_by_key(|it| (Reverse(it.rank), Reverse(it.quote.seq)));
        self.statements.truncate(MOST_REMEMBERED);
    }
}

fn newest_request(range: Range) -> Option<Seq> {
    let last = history::header(range.end.checked_sub(1)?)?;
    last.request.filter(|&seq| range.contains(seq))
}

fn acknowledges(reply: Header) -> bool {
    let has_call = reply.parts.iter().any(|part| part.kind == PartKind::Call);
    let is_short = text::text_tokens(&reply) <= ACKNOWLEDGEMENT_TOKENS;
    reply.kind == MessageKind::Assistant && is_short && !has_call
}
