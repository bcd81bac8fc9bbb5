//! What a model reads in a message, the same for every format.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::clip;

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
    /// Who wrote it, if it names them.
    pub speaker: Option<String>,
    /// The model that wrote a reply, if it says.
    pub model: Option<String>,
    /// Its blocks in order, without blank text. Only replies have calls and thinking.
    pub parts: Vec<Part>,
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
        }
    }
}

/// One block of a message.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Text.
    Text(String),
    /// An image, or another attachment that is not text.
    Image,
    /// Reasoning.
    Thinking {
        /// Empty if the provider withheld it.
        text: String,
        /// Whether a signature binds it to the messages before it.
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
    /// A block of an unknown type, as JSON text.
    Other(String),
}

impl Part {
    /// Its text or arguments, whole. Empty for an image.
    pub fn text(&self) -> &str {
        match self {
            Part::Text(text)
            | Part::Thinking { text, .. }
            | Part::Result { text, .. }
            | Part::Output(text)
            | Part::Other(text) => text,
            Part::Call { arguments, .. } => arguments,
            Part::Image => "",
        }
    }

    /// The part as plain text, cut as a `clip` step cuts it. A call is its name, a space and its
    /// arguments; an image is a marker.
    pub fn clipped_text(&self, seq: u32, clip: Option<u32>) -> Cow<'_, str> {
        let cut = clip.and_then(|tokens| clip::part(self, seq, tokens));
        match (self, cut) {
            (Part::Call { name, .. }, _) => {
                let cut = clip.and_then(|tokens| clip::text(self.text(), seq, tokens));
                format!("{name} {}", cut.as_deref().unwrap_or(self.text())).into()
            }
            (_, Some(cut)) => cut.into(),
            (Part::Image, None) => clip::image_marker(seq).into(),
            (_, None) => self.text().into(),
        }
    }
}
