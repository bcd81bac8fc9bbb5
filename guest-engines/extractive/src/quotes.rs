//! What could be quoted from a source and how much each quote matters, and the form of a summary.
//!
//! A summary has a line for each message that it quotes, such as `[12] User: Use tabs.`

use std::borrow::Cow;

use creel_sdk::{Passage, Seq, Voice};

use crate::identifiers;
use crate::text::{mentions, sentences, shorten};

const LONGEST_QUOTE: usize = 320;
const LONGEST_TOOL_QUOTE: usize = 160;
/// Of a longer message, such as a pasted document, the rest is read only for rules and decisions.
const MOST_SENTENCES: usize = 40;

#[rustfmt::skip]
const DECISIVE: &[&str] = &[
    "agreed", "always", "because", "cause", "chose", "decided", "decision", "deadline", "don't",
    "fixed", "important", "instead", "must", "never", "prefer", "remaining", "remember", "root",
    "todo", "won't", "决定", "必须", "不要", "记住", "因为", "決定", "決め", "必ず", "결정", "반드시",
    "решил", "нельзя", "должн", "قرر", "يجب", "ตัดสินใจ", "ห้าม",
];
#[rustfmt::skip]
const FAILING: &[&str] = &[
    "cannot", "denied", "error", "exception", "failed", "fatal", "panicked", "refused", "错误", "失败",
    "エラー", "오류", "ошибк", "خطأ",
];
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "apply", "book", "cancel", "create", "delete", "edit", "patch", "remove", "send", "update", "write",
];
/// How an assistant announces a step that the next message then shows.
const FILLERS: &[&str] = &[
    "Let me",
    "Let's",
    "Now ",
    "I'll check",
    "Please ",
    "Thank",
    "If you",
];

/// Whose words a quote holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
    Error,
    Call,
    Output,
    /// Context, or a summary by someone else.
    Note,
}

pub const ROLES: [(Role, &str); 6] = [
    (Role::User, "User: "),
    (Role::Assistant, "Assistant: "),
    (Role::Error, "Error: "),
    (Role::Call, "Call: "),
    (Role::Output, "Output: "),
    (Role::Note, "Note: "),
];

pub struct Quote<'a> {
    pub role: Role,
    pub text: Cow<'a, str>,
    pub weight: f32,
    pub seq: Option<Seq>,
    /// Quotes with the same number share a line.
    pub line: usize,
}

/// Every quote that could be made, in order.
pub fn find(source: &[Passage]) -> Vec<Quote<'_>> {
    let mut finder = Finder::default();
    for (place, passage) in source.iter().enumerate() {
        let (seq, text) = (passage.seq, passage.text.as_str());
        let ends_turn = source
            .get(place + 1)
            .is_none_or(|next| next.voice == Voice::User);
        match passage.voice {
            Voice::User => finder.prose(Role::User, seq, text, 8.0),
            Voice::Assistant if ends_turn => finder.prose(Role::Assistant, seq, text, 4.0),
            Voice::Assistant => finder.prose(Role::Assistant, seq, text, 2.0),
            Voice::Context => finder.prose(Role::Note, seq, text, 2.0),
            Voice::Summary => text.lines().for_each(|line| finder.summary_line(line)),
            Voice::Call => finder.call(seq, text),
            Voice::Output | Voice::Failure => finder.output(seq, text, passage.voice),
            Voice::Thinking => {}
        }
    }

    // The first request tends to set the task, and the last is the one in hand.
    let mut quotes = finder.quotes;
    let requests = || quotes.iter().filter(|quote| quote.role == Role::User);
    let ends = [requests().next(), requests().next_back()].map(|quote| Some(quote?.line));
    for quote in quotes
        .iter_mut()
        .filter(|quote| ends.contains(&Some(quote.line)))
    {
        quote.weight *= 2.5;
    }
    quotes
}

/// The lines of a summary that makes these quotes, which are in order.
pub fn write(quotes: &[&Quote]) -> String {
    let mut lines = String::new();
    for line in quotes.chunk_by(|left, right| left.line == right.line) {
        let texts: Vec<&str> = line.iter().map(|quote| quote.text.as_ref()).collect();
        lines += &format!("{}{}\n", label(line[0]), texts.join(" "));
    }
    lines
}

/// What begins a quote's line.
pub fn label(quote: &Quote) -> String {
    let (_, role) = ROLES[quote.role as usize];
    quote
        .seq
        .map_or(role.into(), |seq| format!("[{seq}] {role}"))
}

#[derive(Default)]
struct Finder<'a> {
    quotes: Vec<Quote<'a>>,
    line: usize,
}

impl<'a> Finder<'a> {
    fn prose(&mut self, role: Role, seq: Option<Seq>, text: &'a str, opening_weight: f32) {
        self.line += 1;
        for (place, sentence) in sentences(text).enumerate() {
            let text = shorten(sentence, LONGEST_QUOTE);
            let mut weight = opening_weight * (0.35 + 0.65 / (1 + place) as f32);
            if role == Role::Assistant && FILLERS.iter().any(|filler| text.starts_with(filler)) {
                weight /= 4.0;
            } else if mentions(&text, DECISIVE) {
                weight += 4.5;
            } else if place >= MOST_SENTENCES {
                continue;
            }
            // What a colon leads to is not in the quote.
            if text.ends_with(':') {
                weight /= 2.0;
            }
            self.push(role, seq, text, weight);
        }
    }

    /// A call is told by its tool and the first thing that it names.
    fn call(&mut self, seq: Option<Seq>, text: &'a str) {
        let (tool, arguments) = text.split_once(' ').unwrap_or((text, ""));
        let changes = mentions(tool, CHANGING);
        let text = match creel_identifiers::find(arguments).next() {
            Some(subject) if changes => format!("{tool} {subject}").into(),
            _ => shorten(text, LONGEST_TOOL_QUOTE),
        };
        self.line += 1;
        self.push(Role::Call, seq, text, if changes { 4.0 } else { 0.7 });
    }

    fn output(&mut self, seq: Option<Seq>, text: &'a str, voice: Voice) {
        let unlabelled = text.strip_prefix(ROLES[Role::Error as usize].1);
        let lines = unlabelled
            .unwrap_or(text)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let mut lines = lines
            .map(|line| shorten(line, LONGEST_TOOL_QUOTE))
            .take(MOST_SENTENCES);
        let Some(first) = lines.next() else { return };
        self.line += 1;
        // Not every format marks a failure, but its first words usually do.
        if unlabelled.is_some() || mentions(&shorten(&first, 40), FAILING) {
            self.push(Role::Error, seq, first, 6.0);
        } else if voice == Voice::Failure {
            let cause = lines.find(|line| mentions(line, FAILING));
            self.push(Role::Error, seq, cause.unwrap_or(first), 6.0);
        } else {
            self.push(Role::Output, seq, first, 0.5);
        }
    }

    /// A line of an earlier summary has been chosen once, and so counts for more than new text.
    fn summary_line(&mut self, line: &'a str) {
        if line.starts_with(identifiers::LABEL) {
            return;
        }
        let numbered = line
            .strip_prefix('[')
            .and_then(|line| line.split_once("] "));
        let numbered = numbered.and_then(|(seq, rest)| Some((Some(seq.parse().ok()?), rest)));
        let (seq, rest) = numbered.unwrap_or((None, line));
        let labelled = |&(role, label): &(Role, &str)| Some((role, rest.strip_prefix(label)?));
        let (role, text) = ROLES
            .iter()
            .find_map(labelled)
            .unwrap_or((Role::Note, rest));
        let weight = match role {
            Role::User => 9.0,
            Role::Note => 8.0,
            Role::Assistant | Role::Error => 5.0,
            Role::Call => 3.0,
            Role::Output => 0.5,
        };
        self.prose(role, seq, text, weight);
    }

    fn push(&mut self, role: Role, seq: Option<Seq>, text: Cow<'a, str>, weight: f32) {
        let line = self.line;
        self.quotes.push(Quote {
            role,
            text,
            weight,
            seq,
            line,
        });
    }
}
