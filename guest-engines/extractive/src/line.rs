//! The form of a summary: one line for each message that it quotes.
//!
//! `[12, 2026-06-01] User (Ines): Use tabs. (noted)` gives the message's number, its day if that
//! has changed, who spoke, their words, and what came of them. A summary can be read back into lines.

use creel_sdk::Seq;

/// Whose words a line holds.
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
    (Role::User, "User"),
    (Role::Assistant, "Assistant"),
    (Role::Error, "Error"),
    (Role::Call, "Call"),
    (Role::Output, "Output"),
    (Role::Note, "Note"),
];

/// What came of the user's words. The line says so, or an old request would look like a new one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Outcome {
    Nothing,
    /// They got a short acknowledgement.
    Noted,
    Answered,
    /// They set off tool calls.
    ActedOn,
}

const OUTCOMES: [(Outcome, &str); 4] = [
    (Outcome::Nothing, ""),
    (Outcome::Noted, " (noted)"),
    (Outcome::Answered, " (answered)"),
    (Outcome::ActedOn, " (acted on)"),
];

/// Everything in a line but the words.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub role: Role,
    pub seq: Option<Seq>,
    pub day: Option<&'a str>,
    pub speaker: Option<&'a str>,
    pub outcome: Outcome,
}

impl<'a> Line<'a> {
    /// The line with these words.
    pub fn write(&self, words: &str, shows_day: bool) -> String {
        let day = self.day.filter(|_| shows_day).map(String::from);
        let place: Vec<_> = self
            .seq
            .map(|seq| seq.to_string())
            .into_iter()
            .chain(day)
            .collect();
        let mut line = match place.is_empty() {
            true => String::new(),
            false => format!("[{}] ", place.join(", ")),
        };
        line += ROLES[self.role as usize].1;
        if let Some(speaker) = self.speaker {
            // A name must not end the label and put words in somebody's mouth.
            line += &format!(" ({})", speaker.replace(['(', ')', ':'], " ").trim());
        }
        format!("{line}: {words}{}\n", OUTCOMES[self.outcome as usize].1)
    }

    /// Reads a line that [`Self::write`] wrote, into its label and its words.
    pub fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let placed = text.strip_prefix('[').and_then(|it| it.split_once("] "));
        let (place, rest) = placed.unwrap_or(("", text));
        let (label, words) = rest.split_once(": ")?;
        let named = label.strip_suffix(')').and_then(|it| it.split_once(" ("));
        let (name, speaker) = named.map_or((label, None), |(role, name)| (role, Some(name)));
        let &(role, _) = ROLES.iter().find(|(_, known)| *known == name)?;
        let mut endings = OUTCOMES.iter().rev().filter(|_| role == Role::User);
        let ending = endings.find_map(|&(outcome, end)| Some((outcome, words.strip_suffix(end)?)));
        let (outcome, words) = ending.unwrap_or((Outcome::Nothing, words));
        let line = Self {
            role,
            seq: place.split(", ").find_map(|it| it.parse().ok()),
            day: place.split(", ").find(|it| is_day(it)),
            speaker,
            outcome,
        };
        Some((line, words))
    }
}

pub fn is_day(text: &str) -> bool {
    let is_in_place = |(at, byte): (usize, u8)| byte.is_ascii_digit() != matches!(at, 4 | 7);
    text.len() == 10 && text.bytes().enumerate().all(is_in_place)
}
