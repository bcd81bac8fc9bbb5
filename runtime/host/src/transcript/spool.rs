//! Collects entries that come from no file, so that they can be read like one.

use std::io::{self, BufWriter, Write};

use tempfile::SpooledTempFile;

use super::error::{Problem, ReadError};
use super::outline::Outline;
use super::unpack;
use crate::message::json;

/// A session file that is being written, with an entry on each line.
pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    lines: usize,
}

impl Default for Spool {
    fn default() -> Self {
        Self::new()
    }
}

impl Spool {
    /// An empty one.
    pub fn new() -> Self {
        let file = BufWriter::new(unpack::temporary_file());
        Self { file, lines: 0 }
    }

    /// How many entries it has.
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// Adds an entry, given as JSON.
    pub fn push(&mut self, entry: &str) -> Result<(), ReadError> {
        self.lines += 1;
        let written = writeln!(self.file, "{}", json::one_line(entry));
        written.map_err(|cause| no_room(self.lines, cause))
    }

    /// Reads the entries as a transcript.
    pub fn read(self) -> Result<Outline, ReadError> {
        let flushed = self.file.into_inner();
        Outline::read(flushed.map_err(|cause| no_room(self.lines, cause.into()))?)
    }
}

fn no_room(line: usize, cause: io::Error) -> ReadError {
    let problem = Problem::Copy(cause);
    ReadError { line, problem }
}
