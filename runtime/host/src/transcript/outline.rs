//! A conversation that has been checked, with its messages left in the file until they are wanted.
//!
//! Which entries count is known only at a file's end, so it is read twice instead of being held.

use std::io::{self, BufReader, Read, Seek};
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::{Item, Problem, ReadError, Transcript, reader};
use crate::message::{Format, Message};

/// A [`Transcript`] that takes about 100 bytes of memory for each message, whatever its size.
pub struct Outline {
    /// What was odd about the file, each naming its line.
    pub warnings: Vec<String>,
    pub(crate) items: Vec<Item<Place>>,
    system_apart: bool,
    file: File,
}

/// Where a message is.
pub(crate) enum Place {
    InFile {
        offset: u64,
        bytes: u32,
        line: u32,
        digest: u32,
    },
    /// It is no slice of a file.
    Held(Message),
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
    pub fn read(file: impl Read + Seek + Send + 'static) -> Result<Self, ReadError> {
        let mut file = File::new(Format::OpenClaw, file);
        file.input.rewind().map_err(|cause| ReadError {
            line: 1,
            problem: Problem::Io(cause),
        })?;
        let found = reader::read(&mut file.input)?;
        file.format = found.format;
        Ok(Self {
            warnings: found.warnings,
            items: found.items,
            system_apart: found.system_apart,
            file,
        })
    }

    /// Reads every message into memory.
    pub fn load(mut self) -> Result<Transcript, ReadError> {
        let load = |item: Item<Place>| item.try_map(|place| self.file.read(&place));
        Ok(Transcript {
            items: self.items.into_iter().map(load).collect::<Result<_, _>>()?,
            format: self.file.format,
            warnings: self.warnings,
            system_apart: self.system_apart,
        })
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

impl From<Transcript> for Outline {
    fn from(transcript: Transcript) -> Self {
        let hold = |item: Item| {
            let Ok(held) = item.try_map(|it| Ok::<_, std::convert::Infallible>(Place::Held(it)));
            held
        };
        Self {
            warnings: transcript.warnings,
            items: transcript.items.into_iter().map(hold).collect(),
            system_apart: transcript.system_apart,
            file: File::new(transcript.format, io::empty()),
        }
    }
}

impl Place {
    pub fn in_file(json: &str, offset: u64, line: usize) -> Self {
        Self::InFile {
            offset,
            bytes: json.len() as u32,
            line: line as u32,
            digest: digest(json.as_bytes()),
        }
    }
}

impl File {
    fn new(format: Format, input: impl Input + 'static) -> Self {
        Self {
            format,
            input: BufReader::with_capacity(64 << 10, Box::new(input)),
            position: None,
        }
    }

    fn read(&mut self, place: &Place) -> Result<Message, ReadError> {
        match *place {
            Place::Held(ref message) => Ok(message.clone()),
            Place::InFile {
                offset,
                bytes,
                line,
                digest: expected,
            } => {
                let error = |problem| ReadError {
                    line: line as usize,
                    problem,
                };
                let json = self.read_at(offset, bytes.into());
                let json = json.map_err(|cause| error(Problem::Io(cause)))?;
                match str::from_utf8(&json) {
                    Ok(text) if digest(&json) == expected => {
                        Ok(Message::trusted(self.format, text.into()))
                    }
                    _ => Err(error(Problem::Changed)),
                }
            }
        }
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

fn digest(json: &[u8]) -> u32 {
    xxh3_64(json) as u32
}
