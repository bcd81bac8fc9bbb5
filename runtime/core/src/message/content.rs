//! What a model reads in a message, the same for every format.

use serde::{Deserialize, Serialize};

use crate::text::printable_line;

/// The longest name of a speaker, in characters.
const LONGEST_NAME: usize = 80;

/// What a message is to the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// A request from the user.
    User,
    /// A reply, perhaps with tool calls.
    Assistant,
    /// One or more tool results, perhaps with other blocks beside them.
    Results,
    /// Something else that the model reads, such as a shell command that the user ran.
    Context,
    /// A system or developer message: always sent.
    Pinned,
    /// An aborted or failed reply: never sent, nor are its results.
    Failed,
    /// Bookkeeping, an empty message, or a role that no model knows: never sent.
    Hidden,
}

/// A message, parsed.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    /// What it is.
    pub kind: Kind,
    /// When it was written, in milliseconds since 1970, if it says.
    pub time_ms: Option<u64>,
    /// Whether the user kept it from the model. No engine may see it.
    pub withheld: bool,
    /// Who wrote it, if it names them, as one short and printable line.
    pub speaker: Option<String>,
    /// The model that wrote a reply, if it says: `provider/model` if it names both.
    pub model: Option<String>,
    /// Its blocks in order, without blank text. Only replies have calls and thinking.
    pub parts: Vec<Part>,
    /// One for each part that was read from JSON.
    pub(super) details: Vec<Details>,
}

/// What is known of a part beside its text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Details {
    /// Its size as JSON.
    pub bytes: u32,
    /// How many images and other attachments it is or holds.
    pub images: u16,
    /// An estimate of what those cost, and of what its encrypted data does.
    pub opaque_tokens: u32,
    /// Whether it is a result which says that its tool is still running.
    pub running: bool,
}

impl Details {
    /// Counts in something that lies inside the part.
    pub fn add(&mut self, inner: Self) {
        self.images = self.images.saturating_add(inner.images);
        self.opaque_tokens = self.opaque_tokens.saturating_add(inner.opaque_tokens);
    }
}

impl Content {
    /// A message of these parts that says nothing else about itself.
    pub fn new(kind: Kind, parts: Vec<Part>) -> Self {
        Self {
            kind,
            time_ms: None,
            withheld: false,
            speaker: None,
            model: None,
            parts,
            details: Vec::new(),
        }
    }

    /// Names the speaker, unless the name is blank or there is one already.
    pub(super) fn set_speaker(&mut self, name: &str) {
        let name = String::from_iter(name.trim().chars().take(LONGEST_NAME));
        if self.speaker.is_none() && !name.is_empty() {
            self.speaker = Some(printable_line(&name));
        }
    }
}

/// One block of a message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// An image, or another attachment that is not text.
    Image,
    /// Reasoning.
    Thinking {
        /// Empty if the provider withheld it.
        text: String,
        /// Whether it has a signature that may bind it to the messages before it.
        signed: bool,
    },
    /// A tool call.
    Call {
        /// What its result will name. Ids repeat in real transcripts.
        id: String,
        /// The tool.
        name: String,
        /// JSON text.
        arguments: String,
    },
    /// A tool result.
    Result {
        /// The id of the call that it answers.
        id: String,
        /// Its text blocks, a line apart.
        text: String,
        /// How many images it holds.
        images: u16,
        /// Whether the tool failed.
        is_error: bool,
    },
    /// What a shell command of the user's printed. It clips like a result and answers no call.
    Output(String),
    /// A call to a tool that the provider runs itself.
    ServerCall {
        /// What its result will name.
        id: String,
        /// The tool.
        name: String,
        /// JSON text.
        arguments: String,
    },
    /// The result of such a call, which stands in a reply. It cannot be clipped.
    ServerResult {
        /// The id of the call that it answers.
        id: String,
        /// What can be read of it.
        text: String,
        /// Whether the tool failed.
        is_error: bool,
    },
    /// A block of an unknown type, as JSON text without its attachments and encrypted data.
    Other(String),
}

impl Part {
    /// Its text or arguments, whole. Empty for an image.
    pub fn text(&self) -> &str {
        match self {
            Part::Text(text)
            | Part::Thinking { text, .. }
            | Part::Result { text, .. }
            | Part::ServerResult { text, .. }
            | Part::Output(text)
            | Part::Other(text) => text,
            Part::Call { arguments, .. } | Part::ServerCall { arguments, .. } => arguments,
            Part::Image => "",
        }
    }
}
