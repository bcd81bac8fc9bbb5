//! A request's JSON in pieces, each of which stays the text that it came as.

use creel::Format;
use creel::message::json::Object;

use super::memo::{Facts, Memos, Preamble, Role};
use super::notes::Notes;
use super::split::split;

/// With one of these the provider holds history that the request does not show.
const HELD_HISTORY: [&str; 2] = ["previous_response_id", "conversation"];

pub struct Body<'a> {
    pub format: Format,
    /// All its members. The list of messages is there only to keep its place.
    pub fields: Object<'a>,
    /// The system messages that open the list. Like the field `system`, they are never stored: they
    /// change freely, and conversations that begin alike may differ in them.
    pub opening: Vec<&'a str>,
    /// The conversation, which is never empty.
    pub history: Vec<Piece<'a>>,
    /// What has to stay last and is never stored: passing notes, and an order to the provider.
    pub closing: Vec<&'a str>,
    /// All that is sent beside the conversation.
    pub preambles: Vec<Preamble>,
}

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub json: &'a str,
    pub facts: Facts,
}

impl Piece<'_> {
    pub fn is_reply(&self) -> bool {
        self.facts.role == Role::Reply
    }
}

/// Why a request goes through as it came.
#[derive(Debug, thiserror::Error)]
pub enum Unplanned {
    #[error("its body is compressed, or is not JSON with a list of messages")]
    Unreadable,
    #[error("the provider holds its history")]
    HeldHistory,
    #[error("it has no conversation")]
    Empty,
    #[error("it asks for several replies, for one in the background, or has the old `functions`")]
    OtherReply,
}

impl<'a> Body<'a> {
    pub fn parse(
        format: Format,
        bytes: &'a [u8],
        memos: &Memos,
        notes: &Notes,
    ) -> Result<Self, Unplanned> {
        let text = str::from_utf8(bytes).map_err(|_| Unplanned::Unreadable)?;
        let (fields, mut history) = split(format, text, memos).ok_or(Unplanned::Unreadable)?;
        if fields.has_any(&HELD_HISTORY) {
            return Err(Unplanned::HeldHistory);
        }
        let wants_several = fields.get("n").is_some_and(|n| n != "1");
        if wants_several || fields.is_true("background") || fields.has_any(&["functions"]) {
            return Err(Unplanned::OtherReply);
        }

        if history.iter().any(|it| it.facts.role == Role::Reference) {
            return Err(Unplanned::HeldHistory);
        }
        let trigger = history.pop_if(|last| last.facts.role == Role::CompactionTrigger);
        let start = history.iter().position(|it| it.facts.role != Role::System);
        let opening = history.drain(..start.ok_or(Unplanned::Empty)?);
        let opening = Vec::from_iter(opening.map(|piece| piece.json));
        let passing = history.split_off(history.len() - notes.count(&history));
        let closing = Vec::from_iter(passing.iter().chain(&trigger).map(|piece| piece.json));

        let beside = ["system", "instructions", "tools"].map(|key| fields.get(key));
        let beside = beside
            .into_iter()
            .flatten()
            .chain(opening.iter().chain(&closing).copied());
        Ok(Self {
            format,
            preambles: beside.map(|json| memos.preamble(json)).collect(),
            closing,
            fields,
            opening,
            history,
        })
    }

    /// The names of the client's own tools.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        let names = self.preambles.iter().flat_map(|it| it.tool_names.iter());
        names.map(String::as_str)
    }
}

/// The member that holds the messages.
pub fn list_key(format: Format) -> &'static str {
    match format {
        Format::Responses => "input",
        _ => "messages",
    }
}
