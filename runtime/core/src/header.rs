//! What is worked out about a message once, when it is appended.

use serde::{Deserialize, Serialize};

use crate::message::{Format, Kind, MAX_PARTS, PartKind, Shape};

/// The version of all that is derived from a message and stored: its header and its search keywords.
/// Raise it with any change to parsing, counting, linking, stemming or the types in a header. A
/// store then derives them again from the messages.
pub const VERSION: u32 = 2;

/// How many messages after the end of its call's group a result may come, and still be paired.
pub const REACH: u32 = 512;
/// The most messages that a reply and its results can take: one for each call and each result.
pub const LONGEST_GROUP: u32 = 2 * MAX_PARTS as u32;

/// All that planning and the guard know of a message. It is stored: see [`VERSION`].
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Header {
    /// Its place in the log.
    pub seq: u32,
    /// The format that it came in.
    pub format: Format,
    /// Its kind, time and parts. A paired result has its call's `tool`.
    pub shape: Shape,
    /// For each part of a message of results, what it answers. Empty for other kinds.
    pub links: Vec<Link>,
    /// What keeping it costs. 0 for the system prompt, and for a message that is never sent.
    pub tokens: u32,
    /// Its size as JSON.
    pub bytes: u32,
    /// A hash of the message that leaves out what clients change between requests.
    pub fingerprint: u64,
    /// The totals of all earlier messages.
    pub before: Totals,
    /// The first message of its group.
    pub group: u32,
    /// The newest user request at or before it.
    pub request: Option<u32>,
    /// The newest pinned message at or before it.
    pub pinned: Option<u32>,
    /// For a reply, the digest of the request that it answered. 0 is the log, untouched.
    pub written_under: u64,
}

/// Sums over the start of a log, so that any range is sized from its two ends.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Totals {
    /// Of [`Header::tokens`].
    pub tokens: u64,
    /// Of [`Header::bytes`].
    pub bytes: u64,
    /// How many groups that a model may be sent.
    pub groups: u32,
}

/// What one part of a message of results answers.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Link {
    /// The part is not a result.
    None,
    /// This call.
    Answers {
        /// The call's message.
        seq: u32,
        /// The call's place in it.
        part: u16,
    },
    /// This call again, after a result which said that it was still running.
    Updates {
        /// The call's message.
        seq: u32,
        /// The call's place in it.
        part: u16,
    },
    /// A call of this failed turn.
    Failed(u32),
    /// A call that has its result already.
    Duplicate,
    /// No call.
    Orphan,
}

impl Link {
    /// The message with the call, if the part answers one.
    pub fn call(self) -> Option<u32> {
        match self {
            Self::Answers { seq, .. } | Self::Updates { seq, .. } | Self::Failed(seq) => Some(seq),
            Self::None | Self::Duplicate | Self::Orphan => None,
        }
    }

    /// Whether the part is sent where it stands in the log, and not straight after a call.
    pub(crate) fn stays_in_place(self) -> bool {
        matches!(self, Self::None | Self::Updates { .. })
    }
}

impl Header {
    /// Whether it is a system message from before the conversation began.
    pub fn is_system_prompt(&self) -> bool {
        self.shape.kind == Kind::Pinned && self.before.groups == 0
    }

    /// Whether it leads a group that a model may be sent.
    pub fn leads(&self) -> bool {
        self.starts_group()
            && matches!(
                self.shape.kind,
                Kind::User | Kind::Assistant | Kind::Context
            )
    }

    /// Whether a cut just before it leaves every call with its results.
    pub fn starts_group(&self) -> bool {
        self.group == self.seq
    }

    /// Whether it is a reply that waits for no result.
    pub fn ends_turn(&self) -> bool {
        let calls = self.shape.parts.iter().any(|p| p.kind == PartKind::Call);
        self.shape.kind == Kind::Assistant && !calls
    }

    /// The totals up to and including it.
    pub fn through(&self) -> Totals {
        Totals {
            tokens: self.before.tokens + u64::from(self.tokens),
            bytes: self.before.bytes + u64::from(self.bytes),
            groups: self.before.groups + u32::from(self.leads()),
        }
    }

    /// Whether it points only backwards, so that following it cannot leave the log.
    pub fn is_plausible_at(&self, seq: u32) -> bool {
        let mut pointers = [Some(self.group), self.request, self.pinned].into_iter();
        self.seq == seq
            && pointers.all(|pointer| pointer <= Some(seq))
            && self.links.len() <= self.shape.parts.len()
            && self.links.iter().all(|link| link.call() < Some(seq))
    }

    /// The places of the parts whose link passes the test.
    pub fn parts_where(&self, test: impl Fn(Link) -> bool) -> impl Iterator<Item = u16> {
        let links = (0..=u16::MAX).zip(&self.links);
        links.filter_map(move |(part, &link)| test(link).then_some(part))
    }
}
