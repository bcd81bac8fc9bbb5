//! Says who wrote a message and when, wherever a model reads it out of its place.

use std::fmt::Write;

use chrono::{DateTime, NaiveDateTime, Timelike};
use creel_sdk::{Header, MessageKind, Seq, history, host};
use serde::{Deserialize, Serialize};

use crate::text;

/// What the line with a day takes.
const DAY_TOKENS: u32 = 8;

/// Something that was said, for a note.
#[derive(Clone, Serialize, Deserialize)]
pub struct Quote {
    pub seq: Seq,
    /// Orders the quotes from one message.
    pub place: usize,
    time_ms: Option<u64>,
    /// The speaker and the words.
    pub said: String,
    tokens: u32,
}

impl Quote {
    /// Further lines are indented, so that no text can pass for another speaker's.
    pub fn new(header: &Header, words: &str) -> Self {
        let words = words.replace('\r', "").replace('\n', "\n  ");
        let said = format!("{}: {words}", who(header, speaker(header)));
        Self {
            seq: header.seq,
            time_ms: header.time_ms,
            tokens: host::count_tokens(&format!("\n[{}] {said}", header.seq)),
            place: 0,
            said,
        }
    }

    /// What was said, without the speaker.
    pub fn words(&self) -> &str {
        self.said.split_once(": ").map_or("", |(_, words)| words)
    }
}

/// A note that lists quotes in the order of the log, each day's under its date.
pub struct QuoteList {
    heading: &'static str,
    quotes: Vec<Quote>,
    /// What the note takes so far.
    pub tokens: u32,
}

impl QuoteList {
    pub fn new(heading: &'static str) -> Self {
        Self {
            heading,
            quotes: Vec::new(),
            tokens: host::count_tokens(heading),
        }
    }

    /// Adds a quote if the note then takes at most `most` tokens.
    pub fn add(&mut self, quote: Quote, most: u32) {
        let has_day = self.quotes.iter().any(|other| day(other) == day(&quote));
        let is_new_day = !has_day && quote.time_ms.is_some();
        let tokens = self.tokens + quote.tokens + if is_new_day { DAY_TOKENS } else { 0 };
        if tokens <= most {
            self.tokens = tokens;
            self.quotes.push(quote);
        }
    }

    pub fn messages(&self) -> Vec<Seq> {
        self.quotes.iter().map(|quote| quote.seq).collect()
    }

    /// The note, or nothing if it has no quotes.
    pub fn into_text(mut self) -> String {
        if self.quotes.is_empty() {
            return String::new();
        }
        self.quotes.sort_by_key(|quote| (quote.seq, quote.place));
        let mut note = String::from(self.heading);
        for quotes in self.quotes.chunk_by(|one, next| day(one) == day(next)) {
            if let Some(time) = quotes[0].time_ms.and_then(time) {
                write!(note, "\n{}", time.date()).ok();
            }
            for Quote { seq, said, .. } in quotes {
                write!(note, "\n[{seq}] {said}").ok();
            }
        }
        note
    }
}

/// A message's number, author and time, such as `message 12, user Ines, 2026-06-01 09:30 UTC`.
pub fn message(header: &Header) -> String {
    message_by(header, speaker(header))
}

/// Like [`message`], for a message of any conversation.
pub fn message_by(header: &Header, speaker: Option<String>) -> String {
    let mut label = format!("message {}, {}", header.seq, who(header, speaker));
    if let Some(time) = header.time_ms.and_then(time) {
        let (date, hour, minute) = (time.date(), time.hour(), time.minute());
        write!(label, ", {date} {hour:02}:{minute:02} UTC").ok();
    }
    label
}

/// Results can be huge and name no speaker, so they are not read.
fn speaker(header: &Header) -> Option<String> {
    (header.kind != MessageKind::Results).then(|| history::speaker(header.seq))?
}

/// The role comes first, so that no name can pass for another role.
fn who(header: &Header, speaker: Option<String>) -> String {
    let role = match header.kind {
        MessageKind::User => "user",
        MessageKind::Assistant => "assistant",
        MessageKind::Results => return "tool result".into(),
        MessageKind::Context => "context",
        MessageKind::Pinned => "system",
        MessageKind::Failed => "assistant, aborted",
        MessageKind::Hidden => "never sent",
    };
    let Some(name) = speaker else {
        return role.into();
    };
    let name = text::flatten(&name.replace(['[', ']', ':'], " "));
    format!("{role} {}", &name[..name.floor_char_boundary(60)])
}

fn time(ms: u64) -> Option<NaiveDateTime> {
    Some(DateTime::from_timestamp_millis(ms.try_into().ok()?)?.naive_utc())
}

fn day(quote: &Quote) -> Option<u64> {
    quote.time_ms.map(|ms| ms / 86_400_000)
}
