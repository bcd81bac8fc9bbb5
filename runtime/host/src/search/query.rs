//! What a search is asked, and what it answers.

use std::ops::Range;

use crate::message::Kind;

/// The most hits that one search returns.
pub const MAX_HITS: u32 = 200;

/// What to look for, and where. Start from [`Query::text`] or [`Query::regex`], and set the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// Plain words, in which "quoted words" are a phrase; or a regular expression.
    pub text: String,
    /// Whether `text` is a regular expression, in the syntax of the `regex` crate.
    pub regex: bool,
    /// The most hits to return, up to [`MAX_HITS`]. It starts at 10.
    pub limit: u32,
    /// The search behaves as if the log held only these messages, so later ones change no answer.
    pub seqs: Range<u32>,
    /// Only messages written at or after this time, in milliseconds since 1970. A message that
    /// gives no time counts as written with the last one that did.
    pub since_ms: Option<u64>,
    /// Only messages written before this time.
    pub before_ms: Option<u64>,
    /// Whether to search the messages that the user withheld from the model too. This is for
    /// showing hits to a person.
    pub include_withheld: bool,
}

impl Query {
    /// Looks for words and phrases, and lists the best hits first.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            regex: false,
            limit: 10,
            seqs: 0..u32::MAX,
            since_ms: None,
            before_ms: None,
            include_withheld: false,
        }
    }

    /// Looks for a regular expression, and lists the newest hits first.
    pub fn regex(pattern: impl Into<String>) -> Self {
        Self {
            regex: true,
            ..Self::text(pattern)
        }
    }
}

/// A message that matched.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its place in the log.
    pub seq: u32,
    /// The text around the match, on one line, with credentials masked.
    pub snippet: String,
    /// What the message is to the conversation.
    pub kind: Kind,
    /// The name of whoever wrote it, if it says.
    pub speaker: Option<String>,
    /// When it was written, in milliseconds since 1970, if it says.
    pub time_ms: Option<u64>,
}

/// The answer to a query.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Matches {
    /// The messages that matched.
    pub hits: Vec<Hit>,
    /// Set when the search stopped early: some messages before this one were not looked at.
    pub stopped_at: Option<u32>,
    /// About how many bytes the search read.
    pub work: u64,
}
