//! Decides whether some JSON is a message that creel can read whole.

use super::json::{self, Object};
use super::{Format, Kind, Part, foreign, format, read};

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
    /// It has no `role`, and is no item of a format that does without.
    #[error(
        "a message needs a `role`, as a string; creel reads {} messages",
        format::titles()
    )]
    NoRole,
    /// It has the shape of this other program's messages.
    #[error("this is a message from {0}; creel reads {titles} messages", titles = format::titles())]
    Foreign(&'static str),
    /// Its content seems to be in this field, where no format has it.
    #[error("this message has no content where creel looks, but has `{0}`; creel reads {titles} messages", titles = format::titles())]
    NoContent(String),
    /// It has no `role`, and is an item of this format rather than of the one that was named.
    #[error("this message is in the format `{0}`, not in the one that was named")]
    OtherFormat(Format),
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
    check_as(json, None)
}

/// The same, for a message that is said to be in a certain format.
pub fn check_as(json: &str, named: Option<Format>) -> Result<Option<String>, MessageError> {
    if json.len() > MAX_MESSAGE_BYTES {
        return Err(MessageError::TooLarge(json.len()));
    }
    let json = json::mend(json);
    let message = Object::parse(&json).map_err(MessageError::NotAnObject)?;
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

    let owner = || Format::owner(&message, Format::all());
    let allows_any_field = || owner().is_some_and(|owner| owner.codec().allows_any_field());
    if let Some(program) = foreign::program(&message).filter(|_| !allows_any_field()) {
        return Err(MessageError::Foreign(program));
    }
    let kind = read::kind(&message, &read::role(&message));
    let Some(role) = message.string("role") else {
        return match kind.and_then(|_| owner()) {
            None => Err(MessageError::NoRole),
            Some(owner) if named.is_some_and(|named| named != owner) => {
                Err(MessageError::OtherFormat(owner))
            }
            Some(_) => Ok(None),
        };
    };
    if kind.is_some_and(|kind| kind != Kind::Context)
        && let Some(field) = foreign::unread_field(&message)
        && reads_as_empty(&message)
        && !allows_any_field()
    {
        return Err(MessageError::NoContent(field.chars().take(60).collect()));
    }
    Ok(kind.is_none().then(|| role.into()))
}

fn reads_as_empty(message: &Object) -> bool {
    let is_empty =
        |part: &Part| matches!(part, Part::Result { text, images: 0, .. } if text.is_empty());
    let content = read::content(message);
    !content.withheld && content.parts.iter().all(is_empty)
}
