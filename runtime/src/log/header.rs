//! What is worked out about a message once, when it is appended.

use serde::{Deserialize, Serialize};

use crate::message::{Format, Kind, PartKind, Shape};

/// How many messages after its call a result may come and still be paired with it.
pub(crate) const REACH: u32 = 512;

/// All that planning and the guard know of a message. Its encoding is part of the store's format.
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
    /// What keeping it costs. 0 if it is pinned or never sent.
    pub tokens: u32,
    /// Its size as JSON.
    pub bytes: u32,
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
    /// A call of this failed turn.
    Failed(u32),
    /// A call that has its result already.
    Duplicate,
    /// No call.
    Orphan,
}

impl Header {
    /// Whether it leads a group that a model may be sent.
    pub fn leads(&self) -> bool {
        matches!(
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
    pub(super) fn is_plausible_at(&self, seq: u32) -> bool {
        let mut pointers = [Some(self.group), self.request, self.pinned].into_iter();
        self.seq == seq
            && pointers.all(|pointer| pointer <= Some(seq))
            && self.links.len() <= self.shape.parts.len()
            && !(self.links.iter())
                .any(|link| matches!(link, Link::Answers { seq: call, .. } if *call >= seq))
    }

    /// The places of the parts whose link passes the test.
    pub(crate) fn parts_where(&self, test: impl Fn(Link) -> bool) -> impl Iterator<Item = u16> {
        let links = (0..=u16::MAX).zip(&self.links);
        links.filter_map(move |(part, &link)| test(link).then_some(part))
    }
}
