//! What an engine asks to be shown to the model. `wit/types.wit` is the contract for these.

use serde::{Deserialize, Serialize};

/// What the model should see.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Plan {
    /// The context, in order.
    pub steps: Vec<Step>,
    /// Text for the system prompt.
    pub system_prompt_addition: Option<String>,
    /// Asks the host to compact now, though the limit is not near.
    pub wants_compaction: bool,
}

/// One piece of a context.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Step {
    /// These messages, untouched.
    Keep(Range),
    /// These messages, cut by the host.
    Clip(Clip),
    /// One message, reworded.
    Replace(Replacement),
    /// The engine's own text.
    Note(Note),
}

/// Messages by number. An engine chooses both ends, so they may be in the wrong order.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Range {
    /// The first message.
    pub start: u32,
    /// One past the last message.
    pub end: u32,
}

/// Messages with their results cut short, their long calls folded and their images left out.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Clip {
    /// The messages.
    pub range: Range,
    /// The most tokens that one result, or one call's arguments, may take.
    pub tokens: u32,
}

/// Other text in place of one message's text.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Replacement {
    /// The message.
    pub seq: u32,
    /// What stands in for its text.
    pub text: String,
}

/// The contract's records cannot gain a field, so the number of a result travels at the start of
/// the text, between this and a colon.
const RESULT_MARK: &str = "\0result ";

impl Replacement {
    /// Other text in place of one tool result alone: the message's `nth`, from 0.
    pub fn of_result(seq: u32, nth: u16, text: &str) -> Self {
        let text = format!("{RESULT_MARK}{nth}:{text}");
        Self { seq, text }
    }

    /// The number and the text that [`of_result`](Self::of_result) was given, if that made it.
    pub fn result(&self) -> Option<(u16, &str)> {
        let (nth, text) = self.text.strip_prefix(RESULT_MARK)?.split_once(':')?;
        Some((nth.parse().ok()?, text))
    }
}

/// Text written by the engine.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Note {
    /// The text.
    pub text: String,
    /// The messages that it summarises, if any.
    pub covers: Option<Range>,
}
