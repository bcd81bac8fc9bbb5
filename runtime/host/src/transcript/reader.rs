//! Tells from a file's first value what kind of file it is, and feeds its records to that reader.

use std::io::BufRead;

use super::chat::Chat;
use super::entries::Entries;
use super::outline::Place;
use super::source::{self, Source};
use super::{Problem, ReadError, Transcript};
use crate::message::json::{self, Object};

enum Reader {
    Entries(Entries),
    Chat(Chat),
}

pub fn read(input: &mut impl BufRead) -> Result<Transcript<Place>, ReadError> {
    let mut begun: Option<(Reader, bool)> = None;
    let warnings = source::values(input, |source, value| match &mut begun {
        None => Reader::begin(source, value).map(|reader| begun = Some(reader)),
        Some((_, true)) => Err(source.error(value, Problem::SecondConversation)),
        Some((reader, false)) => reader.push(source, value),
    })?;
    let mut transcript = match begun {
        Some((Reader::Entries(entries), _)) => entries.finish()?,
        Some((Reader::Chat(chat), _)) => chat.finish(),
        None => {
            let (line, problem) = (1, Problem::Empty);
            return Err(ReadError { line, problem });
        }
    };
    transcript.warnings.extend(warnings);
    Ok(transcript)
}

impl Reader {
    /// Also says whether this value is a list, and so the whole conversation.
    fn begin(source: &Source, value: &str) -> Result<(Self, bool), ReadError> {
        let body = Object::lenient(value);
        let list = match body.get("messages") {
            Some(messages) if body.get("role").is_none() => json::array(messages),
            _ => json::array(value),
        };
        let (records, system) = match &list {
            Some(list) => (&list[..], body.get("system")),
            None => (&[value][..], None),
        };
        let mut reader = match records
            .first()
            .map(|&first| (first, Object::lenient(first)))
        {
            Some((at, first)) if first.get("role").is_none() && first.get("type").is_some() => {
                Self::Entries(Entries::new(source.line(at)))
            }
            Some((at, first)) if first.get("role").is_none() && list.is_none() => {
                return Err(source.error(at, Problem::Unknown));
            }
            _ => Self::Chat(Chat::new(source, system)?),
        };
        for record in records {
            reader.push(source, record)?;
        }
        Ok((reader, list.is_some()))
    }

    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        match self {
            Self::Entries(entries) => entries.push(source, record),
            Self::Chat(chat) => chat.push(source, record),
        }
    }
}
