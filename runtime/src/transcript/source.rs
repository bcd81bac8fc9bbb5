//! A file's text: splits it into JSON values, and knows the line of any slice of itself.

use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::{Problem, ReadError};
use crate::message::{Format, Message};

pub struct Source(Arc<String>);

impl Source {
    pub fn new(mut bytes: Vec<u8>) -> Result<Self, ReadError> {
        // A crash can stop a write inside a character, or leave zeros where the data was to go.
        // What is left of that line is then found torn like any other.
        let written = bytes.iter().rposition(|&byte| byte != 0);
        bytes.truncate(written.map_or(0, |last| last + 1));
        let last_chunk = bytes[bytes.len().saturating_sub(3)..].utf8_chunks().last();
        let unfinished = last_chunk.map_or(0, |chunk| chunk.invalid().len());
        if bytes.get(bytes.len() - unfinished) >= Some(&0xc2) {
            bytes.truncate(bytes.len() - unfinished);
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self(Arc::new(text))),
            Err(error) => Err(ReadError {
                line: line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]),
                problem: Problem::NotUtf8,
            }),
        }
    }

    /// The top-level values, however they are laid out, and a warning if the last line is torn.
    pub fn values(&self) -> Result<(Vec<&str>, Option<String>), ReadError> {
        let mut values = Vec::new();
        let mut rest = self.0.trim_end();
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            match stream.next() {
                None => return Ok((values, None)),
                Some(Ok(value)) => values.push(value.get()),
                Some(Err(error))
                    if !values.is_empty() && !rest.contains('\n') && is_cut_short(rest, &error) =>
                {
                    let warning = self.note(rest, "the last line is cut short and was left out");
                    return Ok((values, Some(warning)));
                }
                Some(Err(error)) => return Err(self.syntax_error(rest, error)),
            }
            rest = &rest[stream.byte_offset()..];
        }
    }

    /// `error` is from parsing the value at the start of `rest`.
    fn syntax_error(&self, rest: &str, error: serde_json::Error) -> ReadError {
        // With an object on each line, a cut line only fails on a later one. Blame the cut one.
        let mut lines = rest.lines().filter(|line| !line.trim().is_empty());
        let error = match (lines.next(), lines.next()) {
            (Some(line), Some(next)) if line.starts_with('{') && next.starts_with('{') => {
                serde_json::from_str::<&RawValue>(line)
                    .err()
                    .unwrap_or(error)
            }
            _ => error,
        };
        let cause = if error.is_eof() {
            "it is cut short".to_owned()
        } else {
            error
                .to_string()
                .replace(&format!(" line {}", error.line()), "")
        };
        ReadError {
            line: self.line(rest) + error.line().saturating_sub(1),
            problem: Problem::Syntax(cause),
        }
    }

    /// The message whose JSON is this slice of the file.
    pub fn message(&self, format: Format, json: &str) -> Result<Message, ReadError> {
        Message::within(format, &self.0, self.range(json)).map_err(|error| self.error(json, error))
    }

    /// An error at this slice of the file.
    pub fn error(&self, at: &str, problem: impl Into<Problem>) -> ReadError {
        let (line, problem) = (self.line(at), problem.into());
        ReadError { line, problem }
    }

    /// A warning at this slice of the file.
    pub fn note(&self, at: &str, text: &str) -> String {
        format!("line {}: {text}", self.line(at))
    }

    fn line(&self, slice: &str) -> usize {
        line_after(&self.0.as_bytes()[..self.range(slice).start])
    }

    fn range(&self, slice: &str) -> Range<usize> {
        let start = slice.as_ptr().addr() - self.0.as_ptr().addr();
        start..start + slice.len()
    }
}

/// Whether `error` only says that `json` ended too soon.
fn is_cut_short(json: &str, error: &serde_json::Error) -> bool {
    // Half a number, such as `1.`, counts as a syntax error until it gets a digit.
    let with_a_digit = || serde_json::from_str::<&RawValue>(&format!("{json}0")).err();
    error.is_eof() || with_a_digit().is_some_and(|error| error.is_eof())
}

fn line_after(bytes: &[u8]) -> usize {
    1 + memchr::memchr_iter(b'\n', bytes).count()
}
