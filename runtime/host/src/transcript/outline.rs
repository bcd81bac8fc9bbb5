//! A conversation that has been checked, with its messages left in the file until they are wanted.
//!
//! Which entries count is known only at a file's end, so it is read twice instead of being held.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::ops::Range;

use super::error::{Problem, ReadError};
use super::item::{Item, Transcript};
use super::place::{Place, Span};
use super::{kinds, unpack};
use crate::message::{Format, Message};

/// A [`Transcript`] that takes about 100 bytes of memory for each message, whatever its size.
pub struct Outline {
    /// What was odd about the file, each naming its line.
    pub warnings: Vec<String>,
    /// The model that a request names, or the last one that a log names.
    pub model: Option<String>,
    pub(crate) items: Vec<Item<Place>>,
    system_apart: bool,
    file: File,
}

trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

struct File {
    format: Format,
    input: BufReader<Box<dyn Input>>,
    /// Where the last message that was read ends.
    position: Option<u64>,
}

impl Outline {
    /// Checks a whole file, from its start. It may grow afterwards, but what was read must stay.
    /// A file that zstd compressed is unpacked first, into a temporary file if it is large.
    pub fn read(file: impl Read + Seek + Send + 'static) -> Result<Self, ReadError> {
        let at_start = |problem| ReadError { line: 1, problem };
        let mut file = File::new(file);
        let start = file.input.rewind().and_then(|()| file.input.fill_buf());
        if unpack::is_packed(start.map_err(|cause| at_start(Problem::Io(cause)))?) {
            file = File::new(unpack::to_temporary_file(file.input).map_err(at_start)?);
        }
        let found = kinds::read(&mut file.input)?;
        Ok(Self::new(found, file))
    }

    /// The outline of messages whose places in `file` are known already.
    pub(super) fn of(found: Transcript<Place>, file: impl Read + Seek + Send + 'static) -> Self {
        Self::new(found, File::new(file))
    }

    fn new(found: Transcript<Place>, file: File) -> Self {
        Self {
            warnings: found.warnings,
            model: found.model,
            items: found.items,
            system_apart: found.system_apart,
            file: File {
                format: found.format,
                ..file
            },
        }
    }

    /// Reads every message into memory.
    pub fn load(mut self) -> Result<Transcript, ReadError> {
        let found = Transcript {
            warnings: self.warnings,
            model: self.model,
            system_apart: self.system_apart,
            ..Transcript::new(self.file.format, self.items)
        };
        found.try_map(|place| self.file.read(&place))
    }

    /// The messages among a range of the items, with their keys, read as they are needed.
    pub(crate) fn messages(
        &mut self,
        items: Range<usize>,
    ) -> impl Iterator<Item = Result<(Message, Option<String>), ReadError>> + Send {
        self.items[items].iter().filter_map(|item| {
            let Item::Message { message, key } = item else {
                return None;
            };
            Some(self.file.read(message).map(|read| (read, key.clone())))
        })
    }
}

impl Transcript {
    /// Reads a whole file. [`Outline`] does so without holding it in memory.
    pub fn read<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self, ReadError> {
        Outline::read(Cursor::new(bytes.into().into_owned()))?.load()
    }
}

impl From<Transcript> for Outline {
    fn from(transcript: Transcript) -> Self {
        let Ok(held) = transcript.try_map(|message| Ok::<_, Infallible>(Place::Held(message)));
        Self::new(held, File::new(io::empty()))
    }
}

impl File {
    fn new(input: impl Input + 'static) -> Self {
        Self {
            format: Format::OpenClaw,
            input: BufReader::with_capacity(64 << 10, Box::new(input)),
            position: None,
        }
    }

    fn read(&mut self, place: &Place) -> Result<Message, ReadError> {
        match place {
            Place::Held(message) => Ok(message.clone()),
            Place::InFile(span) => Ok(Message::trusted(self.format, self.text(span)?.into())),
            Place::Built(built) => {
                let texts = built.spans.iter().map(|span| self.text(span));
                let texts = texts.collect::<Result<Vec<_>, _>>()?;
                let json = (built.build)(&Vec::from_iter(texts.iter().map(String::as_str)));
                // The pieces were checked one by one, and together they may be past a limit.
                Message::new(self.format, json).map_err(|error| ReadError {
                    line: built.spans[0].line as usize,
                    problem: error.into(),
                })
            }
        }
    }

    fn text(&mut self, span: &Span) -> Result<String, ReadError> {
        let error = |problem| ReadError {
            line: span.line as usize,
            problem,
        };
        let bytes = self.read_at(span.offset, span.bytes.into());
        let bytes = bytes.map_err(|cause| error(Problem::Io(cause)))?;
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| span.matches(text.as_bytes()));
        text.ok_or_else(|| error(Problem::Changed))
    }

    fn read_at(&mut self, offset: u64, bytes: u64) -> io::Result<Vec<u8>> {
        // Only a relative seek keeps what is buffered.
        match self.position.take() {
            Some(position) => self.input.seek_relative(offset as i64 - position as i64)?,
            None => drop(self.input.seek(io::SeekFrom::Start(offset))?),
        }
        let mut read = Vec::with_capacity(bytes as usize);
        self.input.by_ref().take(bytes).read_to_end(&mut read)?;
        self.position = Some(offset + read.len() as u64);
        Ok(read)
    }
}
