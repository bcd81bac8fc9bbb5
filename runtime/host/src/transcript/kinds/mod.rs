//! The kinds of file. To add one, write its module and list it in [`KINDS`].

mod chat;
mod reader;
mod session;

use std::io::BufRead;

use super::error::{Problem, ReadError};
use super::item::Transcript;
use super::place::Place;
use super::source::{self, Source};
use crate::message::json::{self, Object};
use reader::{Begin, Reader};

/// The first that recognises a file reads it.
const KINDS: &[Begin] = &[session::begin, chat::begin];

/// A file whose kind is known.
struct Reading {
    reader: Box<dyn Reader>,
    first_line: usize,
    /// Whether its first value was a list, and so the whole conversation.
    is_complete: bool,
}

pub fn read(input: &mut impl BufRead) -> Result<Transcript<Place>, ReadError> {
    let mut reading: Option<Reading> = None;
    let warnings = source::values(input, |source, value| match &mut reading {
        None => begin(source, value).map(|begun| reading = Some(begun)),
        Some(reading) if reading.is_complete => {
            Err(source.error(value, Problem::SecondConversation))
        }
        Some(reading) => reading.reader.push(source, value),
    })?;
    let line = reading.as_ref().map_or(1, |reading| reading.first_line);
    let found = reading.map_or(Err(Problem::Empty), |reading| reading.reader.finish());
    let found = found.map_err(|problem| ReadError { line, problem })?;
    Ok(Transcript { warnings, ..found })
}

/// Reads a file's first value, which is one record or holds a list of them.
fn begin(source: &Source, value: &str) -> Result<Reading, ReadError> {
    let body = Object::lenient(value);
    let list = match body.get("messages") {
        Some(messages) if body.get("role").is_none() => json::array(messages),
        _ => json::array(value),
    };
    let is_complete = list.is_some();
    let records = list.unwrap_or_else(|| vec![value]);
    let first = records.first().copied().unwrap_or(value);
    let (first_line, first) = (source.line(first), Object::lenient(first));
    let reader = KINDS.iter().find_map(|begin| begin(&first));
    let reader = reader.or_else(|| is_complete.then(chat::reader));
    let mut reader = reader.ok_or_else(|| source.error(value, Problem::Unknown))?;
    if is_complete {
        reader.read_body(source, &body)?;
    }
    records
        .into_iter()
        .try_for_each(|record| reader.push(source, record))?;
    Ok(Reading {
        reader,
        first_line,
        is_complete,
    })
}
