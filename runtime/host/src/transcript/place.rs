//! Where in a file a message is, so that it can be read again when it is wanted.

use xxhash_rust::xxh3::xxh3_64;

use crate::message::Message;

/// Where a message is.
pub enum Place {
    /// This text of the file is its JSON.
    InFile(Span),
    /// It has to be put together from the file's entries.
    Built(Box<Built>),
    /// It is in memory.
    Held(Message),
}

/// Makes a message's JSON of the texts of one or more spans.
pub type Build = fn(&[&str]) -> String;

pub struct Built {
    pub spans: Box<[Span]>,
    pub build: Build,
}

impl Place {
    pub fn built(spans: impl IntoIterator<Item = Span>, build: Build) -> Self {
        let spans = spans.into_iter().collect();
        Self::Built(Box::new(Built { spans, build }))
    }

    /// Where in the file it begins.
    pub fn first_span(&self) -> Option<Span> {
        match self {
            Self::InFile(span) => Some(*span),
            Self::Built(built) => built.spans.first().copied(),
            Self::Held(_) => None,
        }
    }
}

/// A stretch of a file's text.
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: u64,
    pub bytes: u32,
    pub line: u32,
    digest: u32,
}

impl Span {
    pub fn new(text: &str, offset: u64, line: usize) -> Self {
        Self {
            offset,
            bytes: text.len() as u32,
            line: line as u32,
            digest: xxh3_64(text.as_bytes()) as u32,
        }
    }

    /// Whether these are still the bytes that the file had here.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        xxh3_64(bytes) as u32 == self.digest
    }
}
