//! Messages as plain text, for engines and summarisers.

use serde::{Deserialize, Serialize};

use crate::message::{Content, Kind, Message, Part};
use crate::secrets::Known;

/// One part of a message as plain text, the same whatever format the message came in.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Passage {
    /// The message that it comes from, if one.
    pub seq: Option<u32>,
    /// Whose words they are.
    pub voice: Voice,
    /// The words.
    pub text: String,
}

/// Whose words a passage holds.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Voice {
    /// The user's text.
    User,
    /// The assistant's text.
    Assistant,
    /// The assistant's reasoning.
    Thinking,
    /// A tool call: its name, a space, and its arguments as JSON.
    Call,
    /// A tool's output.
    Output,
    /// A failed tool's output.
    Failure,
    /// Anything else that a model is shown, such as a system message or a shell command.
    Context,
    /// An earlier summary.
    Summary,
}

/// The text of a message, whose clip markers name `seq`.
pub fn passages(seq: u32, message: &Message, clip: Option<u32>) -> Vec<Passage> {
    of_content(seq, &message.content(), clip)
}

/// Like [`passages`], without credentials. They are masked before the clip, which could part one
/// from its name, and `known` remembers them for the messages that follow.
pub fn masked_passages(
    seq: u32,
    message: &Message,
    clip: Option<u32>,
    known: &mut Known,
) -> Vec<Passage> {
    let mut content = message.content();
    for part in &mut content.parts {
        if let Part::Result { text, .. }
        | Part::Output(text)
        | Part::Call {
            arguments: text, ..
        } = part
        {
            *text = known.mask(text).into_owned();
        }
    }
    let mut passages = of_content(seq, &content, clip);
    for passage in &mut passages {
        passage.text = known.mask(&passage.text).into_owned();
    }
    passages
}

fn of_content(seq: u32, content: &Content, clip: Option<u32>) -> Vec<Passage> {
    let speaker = match content.kind {
        Kind::User | Kind::Results => Voice::User,
        Kind::Assistant | Kind::Failed => Voice::Assistant,
        Kind::Context | Kind::Pinned | Kind::Hidden => Voice::Context,
    };
    let passage = |part: &Part| Passage {
        seq: Some(seq),
        voice: match part {
            Part::Thinking { .. } => Voice::Thinking,
            Part::Call { .. } | Part::ServerCall { .. } => Voice::Call,
            Part::Result { is_error: true, .. } | Part::ServerResult { is_error: true, .. } => {
                Voice::Failure
            }
            Part::Result { .. } | Part::ServerResult { .. } => Voice::Output,
            Part::Other(_) | Part::Output(_) => Voice::Context,
            Part::Text(_) | Part::Image => speaker,
        },
        text: part.clipped_text(seq, clip).into_owned(),
    };
    let passages = content.parts.iter().map(passage);
    passages
        .filter(|passage| !passage.text.is_empty())
        .collect()
}
