//! What could be quoted from a source, and how much each quote matters.

use std::borrow::Cow;

use creel_prose::sentences;
use creel_sdk::{Passage, Seq, Voice};

use crate::identifiers;
use crate::line::{Line, Outcome, Role, is_day};
use crate::text::{mentions, shorten};

/// How the host begins the passage that says who wrote the next one, and when.
const ATTRIBUTION: &str = "[Written";
/// A reply of at most this many bytes, with no call, only acknowledges what was said.
const ACKNOWLEDGEMENT: usize = 120;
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

pub struct Quote<'a> {
    pub text: Cow<'a, str>,
    pub weight: f32,
    /// Its position in [`Quotes::lines`].
    pub line: usize,
}

/// Every quote that could be made, in order, and the lines that they would stand on.
#[derive(Default)]
pub struct Quotes<'a> {
    pub quotes: Vec<Quote<'a>>,
    pub lines: Vec<Line<'a>>,
    day: Option<&'a str>,
    /// Who wrote the message that is being read.
    speaker: Option<&'a str>,
    /// The lines of the user's that the current reply answers.
    requests: Vec<usize>,
    /// What the reply has come to so far, and its bytes of text.
    reply: Option<(Outcome, usize)>,
}

/// The text of a passage by which the host says who wrote the next one, and when.
pub fn attribution(passage: &Passage) -> Option<&str> {
    let is_hosts = passage.voice == Voice::Context && passage.seq.is_none();
    let text = passage
        .text
        .strip_prefix(ATTRIBUTION)
        .filter(|_| is_hosts)?;
    text.strip_suffix(']')
}

impl<'a> Quotes<'a> {
    pub fn find(source: &'a [Passage]) -> Self {
        let mut found = Self::default();
        for (place, passage) in source.iter().enumerate() {
            let mut later = source[place + 1..].iter();
            let next = later.find(|next| attribution(next).is_none());
            found.read(passage, next.is_none_or(|next| next.voice == Voice::User));
            if attribution(passage).is_none() && next.is_none_or(|next| next.seq != passage.seq) {
                found.speaker = None;
            }
        }
        found.end_reply();

        // The first request tends to set the task, and the last is the one in hand.
        let requests = || {
            found
                .quotes
                .iter()
                .filter(|quote| found.role(quote) == Role::User)
        };
        let ends = [requests().next(), requests().next_back()].map(|quote| Some(quote?.line));
        for quote in &mut found.quotes {
            if ends.contains(&Some(quote.line)) {
                quote.weight *= 2.5;
            }
        }
        found
    }

    pub fn role(&self, quote: &Quote) -> Role {
        self.lines[quote.line].role
    }

    /// The summary that makes these quotes, which are in order.
    pub fn write(&self, chosen: &[&Quote]) -> String {
        let (mut summary, mut day) = (String::new(), None);
        for quotes in chosen.chunk_by(|left, right| left.line == right.line) {
            let texts: Vec<&str> = quotes.iter().map(|quote| quote.text.as_ref()).collect();
            let line = &self.lines[quotes[0].line];
            summary += &line.write(&texts.join(" "), line.day != day);
            day = line.day;
        }
        summary
    }

    fn read(&mut self, passage: &'a Passage, ends_turn: bool) {
        if let Some(text) = attribution(passage) {
            let (when, speaker) = text.split_once(" by ").unzip();
            self.day = when
                .unwrap_or(text)
                .split(' ')
                .find(|it| is_day(it))
                .or(self.day);
            self.speaker = speaker;
            return;
        }
        let (seq, text) = (passage.seq, passage.text.as_str());
        match passage.voice {
            Voice::User => self.prose(self.label(Role::User, seq), text, 8.0),
            Voice::Assistant => {
                self.add_to_reply(Outcome::Noted, text.len());
                let weight = if ends_turn { 4.0 } else { 2.0 };
                self.prose(self.label(Role::Assistant, seq), text, weight);
            }
            Voice::Context => self.prose(self.label(Role::Note, seq), text, 2.0),
            Voice::Summary => text.lines().for_each(|line| self.summary_line(line)),
            Voice::Call => {
                self.add_to_reply(Outcome::ActedOn, 0);
                self.call(seq, text);
            }
            Voice::Output | Voice::Failure => self.output(seq, text, passage.voice),
            Voice::Thinking => {}
        }
    }

    fn add_to_reply(&mut self, outcome: Outcome, bytes: usize) {
        let (so_far, length) = self.reply.get_or_insert((outcome, 0));
        *length += bytes;
        if outcome > *so_far {
            *so_far = outcome;
        } else if *so_far == Outcome::Noted && *length > ACKNOWLEDGEMENT {
            *so_far = Outcome::Answered;
        }
    }

    fn end_reply(&mut self) {
        if let Some((outcome, _)) = self.reply.take() {
            for request in self.requests.drain(..) {
                self.lines[request].outcome = outcome;
            }
        }
    }

    fn label(&self, role: Role, seq: Option<Seq>) -> Line<'a> {
        Line {
            role,
            seq,
            day: self.day,
            speaker: self.speaker,
            outcome: Outcome::Nothing,
        }
    }

    fn prose(&mut self, line: Line<'a>, text: &'a str, opening_weight: f32) {
        let role = line.role;
        if role == Role::User {
            self.end_reply();
            let is_open = line.outcome == Outcome::Nothing;
            self.requests.extend(is_open.then_some(self.lines.len()));
        }
        self.lines.push(line);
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
            self.push(text, weight);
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
        self.lines.push(self.label(Role::Call, seq));
        self.push(text, if changes { 4.0 } else { 0.7 });
    }

    fn output(&mut self, seq: Option<Seq>, text: &'a str, voice: Voice) {
        let unlabelled = text.strip_prefix("Error: ");
        let lines = unlabelled
            .unwrap_or(text)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let mut lines = lines
            .map(|line| shorten(line, LONGEST_TOOL_QUOTE))
            .take(MOST_SENTENCES);
        let Some(first) = lines.next() else { return };
        // Not every format marks a failure, but its first words usually do.
        let (role, text) = if unlabelled.is_some() || mentions(&shorten(&first, 40), FAILING) {
            (Role::Error, first)
        } else if voice == Voice::Failure {
            let cause = lines.find(|line| mentions(line, FAILING));
            (Role::Error, cause.unwrap_or(first))
        } else {
            (Role::Output, first)
        };
        self.lines.push(self.label(role, seq));
        self.push(text, if role == Role::Error { 6.0 } else { 0.5 });
    }

    /// A line of an earlier summary has been chosen once, and so counts for more than new text.
    fn summary_line(&mut self, line: &'a str) {
        if line.starts_with(identifiers::LABEL) {
            return;
        }
        let (mut line, text) = Line::read(line).unwrap_or((self.label(Role::Note, None), line));
        line.day = line.day.or(self.day);
        self.day = line.day;
        let weight = match line.role {
            Role::User => 9.0,
            Role::Note => 8.0,
            Role::Assistant | Role::Error => 5.0,
            Role::Call => 3.0,
            Role::Output => 0.5,
        };
        self.prose(line, text, weight);
    }

    /// Adds a quote to the newest line.
    fn push(&mut self, text: Cow<'a, str>, weight: f32) {
        let line = self.lines.len() - 1;
        self.quotes.push(Quote { text, weight, line });
    }
}
