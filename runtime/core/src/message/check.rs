//! Decides whether some JSON is a message that creel can read whole.

use super::json::{self, Object};
use super::read;

/// The largest message, in bytes of JSON.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The deepest that arrays and objects may nest in a message.
pub const MAX_DEPTH: usize = 100;
/// The most blocks and tool calls in one message.
pub const MAX_PARTS: usize = 10_000;

/// Why some text is not a message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// It does not parse.
    #[error("a message must be a JSON object: {0}")]
    NotAnObject(serde_json::Error),
    /// It has no `role`.
    #[error("a message needs a `role`, as a string")]
    NoRole,
    /// It is past [`MAX_MESSAGE_BYTES`].
    #[error("a message of {0} bytes is over the limit of {limit} MiB", limit = MAX_MESSAGE_BYTES >> 20)]
    TooLarge(usize),
    /// It is past [`MAX_DEPTH`].
    #[error("a message is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// It is past [`MAX_PARTS`].
    #[error("a message with {0} blocks and calls is over the limit of {MAX_PARTS}")]
    TooManyParts(usize),
}

/// Checks the JSON of a message. Returns its role if no format has such a one.
pub fn check(json: &str) -> Result<Option<String>, MessageError> {
    if json.len() > MAX_MESSAGE_BYTES {
        return Err(MessageError::TooLarge(json.len()));
    }
    let json = json::mend(json);
    let message = Object::parse(&json).map_err(MessageError::NotAnObject)?;
    let role = message.string("role").ok_or(MessageError::NoRole)?;
    if json::nests_deeper(&json, MAX_DEPTH) {
        return Err(MessageError::TooDeep);
    }
    // Each part takes two bytes or more, so most messages need no counting.
    if json.len() > 2 * MAX_PARTS {
        let parts = message.array("content").len() + message.array("tool_calls").len();
        if parts > MAX_PARTS {
            return Err(MessageError::TooManyParts(parts));
        }
    }
    Ok(read::kind(&message, &role).is_none().then(|| role.into()))
}
