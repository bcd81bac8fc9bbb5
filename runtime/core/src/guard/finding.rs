//! What the host had to repair or report, and whose doing it was.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One broken rule.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Finding {
    /// Which.
    pub rule: Rule,
    /// The message concerned, if there is one.
    pub seq: Option<u32>,
    /// Whose doing it is.
    pub fault: Fault,
    /// Figures or a cause, free of control characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// What can be wrong with a context, or with the call that should have planned it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// A result without its call. It is dropped.
    OrphanResult,
    /// A call without its result. The real result is brought back, or an error result added.
    UnansweredCall,
    /// An aborted or failed reply. It is left out, with its results.
    FailedTurn,
    /// A result that is not directly after its call. It is moved.
    MisplacedResult,
    /// A second result for one call. The first stays.
    DuplicateResult,
    /// A step out of range, repeated or out of order. The plan is refused.
    BadReference,
    /// The user message being answered is missing. It is put back.
    LostRequest,
    /// The newest calls of the turn under way, or what came after them, are missing. They are put back.
    LostTurn,
    /// The plan exceeds the budget. It is clipped, and then its oldest groups are left out.
    OverBudget,
    /// The context has more images or bytes than the provider takes. The oldest attachments go.
    OverLimit,
    /// Signed thinking follows another prefix than it was written under. It is removed.
    StaleThinking,
    /// The engine said that it compacted, and nothing shrank. Its writes are discarded.
    FalseCompaction,
    /// The engine had nothing to do, over budget and with history left to compact.
    NoCompaction,
    /// An engine that claims to be lossless neither keeps nor covers a message.
    LostHistory,
    /// A hook trapped, passed a limit, lacked a grant or returned an error.
    FailedCall,
    /// No summary could be had. Nothing is stored, and the host tries again later.
    FailedSummary,
    /// A hook took over a quarter of its time. Its answer is used, but it counts as a failure.
    SlowCall,
    /// The engine asked for more summaries than the size of the conversation allows. It gets none.
    Overspend,
}

/// Whose doing a finding is.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// The transcript's: a pass-through would have it too.
    Source,
    /// Nobody's: routine fitting.
    Host,
    /// The engine's.
    Engine,
}

impl Finding {
    /// A finding with no detail.
    pub fn new(rule: Rule, seq: impl Into<Option<u32>>, fault: Fault) -> Self {
        Self {
            rule,
            seq: seq.into(),
            fault,
            detail: None,
        }
    }

    /// The same finding with this detail.
    pub fn because(self, detail: impl fmt::Display) -> Self {
        let detail = Some(crate::text::printable(&detail.to_string()).into_owned());
        Self { detail, ..self }
    }

    /// Whether the engine is to blame.
    pub fn blames_engine(&self) -> bool {
        self.fault == Fault::Engine
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.rule, self.fault)?;
        if let Some(seq) = self.seq {
            write!(f, " at message {seq}")?;
        }
        match &self.detail {
            Some(detail) => write!(f, ": {detail}"),
            None => Ok(()),
        }
    }
}
