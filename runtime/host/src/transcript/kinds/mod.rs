//! The kinds of file. To add one, write its module and list it in [`KINDS`].

mod chat;
mod claude_code;
mod codex;
mod foreign;
mod logged;
mod reader;
mod session;

use std::io::BufRead;

use super::error::{Problem, ReadError};
use super::item::Transcript;
use super::place::Place;
use super::source::{self, Source};
use crate::message::json::{self, Object};
use crate::message::{self, MessageError};
use reader::{Begin, Reader};

/// The first that recognises a file reads it.
const KINDS: &[Begin] = &[
    claude_code::begin,
    codex::begin,
    session::begin,
    chat::begin,
];
/// The members in which an object holds a whole conversation.
const LISTS: [&str; 3] = ["messages", "input", "items"];
/// A record with one of these is more than bookkeeping.
const CONTENTS: [&str; 7] = [
    "role", "message", "content", "text", "parts", "payload", "data",
];

#[derive(Default)]
struct Reading {
    /// None until a record shows which kind of file it is.
    reader: Option<Box<dyn Reader>>,
    first_line: Option<usize>,
    /// Whether the first value held a list, and so the whole conversation.
    is_complete: bool,
}

pub fn read(input: &mut impl BufRead) -> Result<Transcript<Place>, ReadError> {
    let mut reading = Reading::default();
    let warnings = source::values(input, |source, value| match reading.first_line {
        None => reading.begin(source, value),
        Some(_) if reading.is_complete => Err(source.error(value, Problem::SecondConversation)),
        Some(_) => reading.push(source, value),
    })?;
    let found = match (reading.reader, reading.first_line) {
        (Some(reader), _) => reader.finish(),
        (None, Some(_)) => Err(Problem::Unknown),
        (None, None) => Err(Problem::Empty),
    };
    let line = reading.first_line.unwrap_or(1);
    let found = found.map_err(|problem| ReadError { line, problem })?;
    Ok(Transcript { warnings, ..found })
}

impl Reading {
    /// Reads a file's first value, which is one record or holds a list of them.
    fn begin(&mut self, source: &Source, value: &str) -> Result<(), ReadError> {
        self.first_line = Some(source.line(value));
        let body = Object::lenient(value);
        let is_body = body.get("role").is_none();
        let list = LISTS
            .iter()
            .find_map(|key| json::array(body.get(key).filter(|_| is_body)?));
        let list = list.or_else(|| json::array(value));
        let is_prompt = body.get("model").is_some() && body.string("input").is_some();
        let Some(records) = list.or(is_prompt.then(Vec::new)) else {
            return self.push(source, value);
        };
        refuse_foreign(source, value, &body)?;
        self.is_complete = true;
        let first = Object::lenient(records.first().unwrap_or(&""));
        refuse_foreign(source, records.first().unwrap_or(&value), &first)?;
        let reader = recognise(&first).unwrap_or_else(chat::reader);
        self.reader.insert(reader).read_body(source, &body)?;
        records
            .into_iter()
            .try_for_each(|record| self.push(source, record))
    }

    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError> {
        if self.reader.is_none() {
            let first = Object::lenient(record);
            refuse_foreign(source, record, &first)?;
            self.reader = recognise(&first);
            // Logs open with titles, settings and the like, of which each version has new types.
            let has_content = CONTENTS.iter().any(|key| first.get(key).is_some());
            if self.reader.is_none() && (has_content || first.get("type").is_none()) {
                let problem = match message::check(record) {
                    Err(error @ MessageError::Foreign(_)) => error.into(),
                    _ => Problem::Unknown,
                };
                return Err(source.error(record, problem));
            }
        }
        let pushed = self
            .reader
            .as_mut()
            .map_or(Ok(()), |reader| reader.push(source, record));
        // Some programs lay their logs out like one that creel reads, and differ only further in.
        pushed.map_err(|error| match foreign::program(&Object::lenient(record)) {
            Some(program) => source.error(record, Problem::Foreign(program)),
            None => error,
        })
    }
}

fn recognise(first: &Object) -> Option<Box<dyn Reader>> {
    KINDS.iter().find_map(|begin| begin(first))
}

fn refuse_foreign(source: &Source, at: &str, value: &Object) -> Result<(), ReadError> {
    match foreign::program(value).filter(|_| value.get("role").is_none()) {
        Some(program) => Err(source.error(at, Problem::Foreign(program))),
        None => Ok(()),
    }
}
