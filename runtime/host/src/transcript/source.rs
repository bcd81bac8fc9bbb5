//! A file's text, a few lines at a time: splits it into JSON values, and knows where each stands.

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{BufRead, Read};

use serde_json::value::RawValue;

use super::error::{Problem, ReadError};
use super::place::{Place, Span};
use crate::message;

/// The least that is read at once. A longer value is held whole.
const WINDOW_BYTES: usize = 256 << 10;
/// Warnings after this many are only counted.
const MAX_WARNINGS: usize = 20;

/// The lines of a file that are in memory at the moment.
#[derive(Default)]
pub struct Source {
    text: String,
    /// Where they start in the file, and on which line.
    offset: u64,
    first_line: usize,
    /// The last place in `text` whose line was asked for, and the line breaks before it.
    counted: Cell<(usize, usize)>,
    warnings: RefCell<Vec<String>>,
    /// The line of the first warning that is not shown, and how many are not.
    unshown: Cell<Option<(usize, usize)>>,
    /// A warning at the first message that no model could be sent.
    unknown_role: OnceCell<String>,
}

/// Calls `each` with every top-level value, however they are laid out. Returns the warnings.
pub fn values(
    input: &mut impl BufRead,
    mut each: impl FnMut(&Source, &str) -> Result<(), ReadError>,
) -> Result<Vec<String>, ReadError> {
    let mut source = Source {
        first_line: 1,
        ..Source::default()
    };
    let mut is_first = true;
    loop {
        let is_end = source.read_more(input)?;
        let mut rest = source.text.trim_end();
        let stopped = loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            match stream.next() {
                Some(Ok(value)) => each(&source, value.get())?,
                other => break other.and_then(Result::err),
            }
            (rest, is_first) = (&rest[stream.byte_offset()..], false);
        };
        let is_last_line = !rest.contains('\n');
        let torn = match stopped {
            // What follows may complete the value, or show which line is to blame.
            Some(error) if !is_end && (error.is_eof() || is_last_line) => None,
            Some(error) if !is_first && is_last_line && is_cut_short(rest, &error) => {
                Some(source.note(rest, "the last line is cut short and was left out"))
            }
            Some(error) => return Err(source.syntax_error(rest, error)),
            None => None,
        };
        if is_end {
            let more = |(line, more)| format!("line {line}: {more} more such entries from here on");
            let last = [
                source.unshown.get().map(more),
                source.unknown_role.take(),
                torn,
            ];
            return Ok(source
                .warnings
                .take()
                .into_iter()
                .chain(last.into_iter().flatten())
                .collect());
        }
        let (done, line) = (source.start_of(rest), source.line(rest));
        source.text.drain(..done);
        (source.offset, source.first_line) = (source.offset + done as u64, line);
        source.counted.take();
    }
}

impl Source {
    /// At least doubles the text, so that a long value is parsed few times. True at the file's end.
    fn read_more(&mut self, input: &mut impl BufRead) -> Result<bool, ReadError> {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        let mut read = || {
            let wanted = bytes.len().max(WINDOW_BYTES) as u64;
            input.take(wanted).read_to_end(&mut bytes)?;
            input.read_until(b'\n', &mut bytes)?;
            Ok(input.fill_buf()?.is_empty())
        };
        let is_end = read().map_err(Problem::Io);
        let error = |before: &[u8], problem| ReadError {
            line: self.first_line + line_breaks(before),
            problem,
        };
        let is_end = is_end.map_err(|problem| error(&bytes, problem))?;
        if is_end {
            drop_unwritten(&mut bytes);
        }
        self.text = String::from_utf8(bytes).map_err(|bad| {
            let valid = &bad.as_bytes()[..bad.utf8_error().valid_up_to()];
            error(valid, Problem::NotUtf8)
        })?;
        Ok(is_end)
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

    /// Checks the message whose JSON is this slice of the text, and says where to find it again.
    pub fn message(&self, json: &str) -> Result<Place, ReadError> {
        self.check(json, json)?;
        Ok(Place::InFile(self.span(json)))
    }

    /// Checks a message that was made of this slice of the text.
    pub fn check(&self, at: &str, json: &str) -> Result<(), ReadError> {
        if let Some(role) = message::check(json).map_err(|error| self.error(at, error))? {
            self.unknown_role.get_or_init(|| {
                let role = &role[..role.floor_char_boundary(40)];
                let text = format!(
                    "messages with an unknown role, such as {role:?}, are kept but never sent"
                );
                self.note(at, &text)
            });
        }
        Ok(())
    }

    /// Where in the file a slice of the text is.
    pub fn span(&self, slice: &str) -> Span {
        Span::new(
            slice,
            self.offset + self.start_of(slice) as u64,
            self.line(slice),
        )
    }

    /// An error at this slice of the text.
    pub fn error(&self, at: &str, problem: impl Into<Problem>) -> ReadError {
        let (line, problem) = (self.line(at), problem.into());
        ReadError { line, problem }
    }

    /// Adds a warning at this slice of the text.
    pub fn warn(&self, at: &str, text: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS {
            return warnings.push(self.note(at, text));
        }
        let (line, count) = self.unshown.get().unwrap_or((self.line(at), 0));
        self.unshown.set(Some((line, count + 1)));
    }

    fn note(&self, at: &str, text: &str) -> String {
        format!("line {}: {text}", self.line(at))
    }

    /// The line that a slice of the text starts on. Asked in order, it counts each line once.
    pub fn line(&self, slice: &str) -> usize {
        let (start, (from, breaks)) = (self.start_of(slice), self.counted.get());
        let between = line_breaks(&self.text.as_bytes()[from.min(start)..from.max(start)]);
        let breaks = match from <= start {
            true => breaks + between,
            false => breaks - between,
        };
        self.counted.set((start, breaks));
        self.first_line + breaks
    }

    fn start_of(&self, slice: &str) -> usize {
        slice.as_ptr().addr() - self.text.as_ptr().addr()
    }
}

/// A crash can stop a write inside a character, or leave zeros where the data was to go. This
/// removes both, so that the rest of that line is recognised as cut short.
fn drop_unwritten(bytes: &mut Vec<u8>) {
    let written = bytes.iter().rposition(|&byte| byte != 0);
    bytes.truncate(written.map_or(0, |last| last + 1));
    let last_chunk = bytes[bytes.len().saturating_sub(3)..].utf8_chunks().last();
    let unfinished = last_chunk.map_or(0, |chunk| chunk.invalid().len());
    if bytes.get(bytes.len() - unfinished) >= Some(&0xc2) {
        bytes.truncate(bytes.len() - unfinished);
    }
}

/// Whether `error` only says that `json` ended too soon.
fn is_cut_short(json: &str, error: &serde_json::Error) -> bool {
    // Half a number, such as `1.`, counts as a syntax error until it gets a digit.
    let with_a_digit = || serde_json::from_str::<&RawValue>(&format!("{json}0")).err();
    error.is_eof() || with_a_digit().is_some_and(|error| error.is_eof())
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
