//! Why a file cannot be read.

use std::io;

use crate::message::MessageError;

/// The most that a compressed file may unpack to.
pub(super) const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// The kinds of file, for someone who has tried another.
const READABLE: &str = "creel reads the logs of OpenClaw, pi, Claude Code and Codex, and messages \
    or request bodies for OpenAI chat, OpenAI Responses and Anthropic";

/// Why a file could not be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ReadError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The system cannot read it.
    #[error(transparent)]
    Io(io::Error),
    /// A long transcript that is no file has to be copied to one.
    #[error("cannot copy it to the temporary folder {:?}: {}", std::env::temp_dir(), .0)]
    Copy(io::Error),
    /// It is no longer what it was when the file was checked.
    #[error("the file was rewritten while it was being read; try again")]
    Changed,
    /// The bytes are not UTF-8.
    #[error("this is not UTF-8 text; save the file as UTF-8")]
    NotUtf8,
    /// There is nothing but white space.
    #[error("the file is empty")]
    Empty,
    /// The text is not JSON.
    #[error("invalid JSON: {0}")]
    Syntax(String),
    /// A message is malformed or past a limit.
    #[error(transparent)]
    Message(MessageError),
    /// An entry lacks something that its type requires.
    #[error("this entry needs {0}")]
    Incomplete(&'static str),
    /// The file holds more than one conversation.
    #[error("a second conversation starts here; give each its own file")]
    SecondConversation,
    /// It is compressed, and does not unpack.
    #[error("cannot unpack it: {0}")]
    Unpack(io::Error),
    /// It is compressed, and unpacks to more than the limit.
    #[error("it unpacks to over {} GiB; unpack it with `zstd -d` first", MAX_UNPACKED_BYTES >> 30)]
    UnpacksTooLarge,
    /// It is this program's log, of a session in which nothing was said.
    #[error("this {0} log holds no messages")]
    NoMessages(&'static str),
    /// It comes from this program, whose files creel does not read.
    #[error("this looks like a file from {0}; {READABLE}")]
    Foreign(&'static str),
    /// It is JSON, of some other kind.
    #[error("not a conversation: {READABLE}")]
    Unknown,
}

impl From<MessageError> for Problem {
    fn from(error: MessageError) -> Self {
        match error {
            MessageError::Foreign(program) => Self::Foreign(program),
            error => Self::Message(error),
        }
    }
}
