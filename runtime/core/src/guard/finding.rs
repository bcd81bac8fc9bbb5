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

impl Rule {
    /// What happened and what the host did about it, for people.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::OrphanResult => "A tool result had no call, and was dropped.",
            Self::UnansweredCall => "A call had no result. It got the real one back, or an error.",
            Self::FailedTurn => "A reply had been aborted or had failed, and was left out.",
            Self::MisplacedResult => "A tool result did not follow its call, and was moved.",
            Self::DuplicateResult => "A call had a second result. Only the first was sent.",
            Self::BadReference => "The plan named messages out of range or order, and was refused.",
            Self::LostRequest => "The message being answered was missing, and was put back.",
            Self::LostTurn => {
                "The newest steps of the running turn were missing, and were put back."
            }
            Self::OverBudget => {
                "The plan was over budget, so the host clipped or left out messages."
            }
            Self::OverLimit => "There were more images or bytes than the provider takes.",
            Self::StaleThinking => {
                "Signed thinking was removed, as the history before it had changed."
            }
            Self::FalseCompaction => "The engine said that it had compacted, and nothing shrank.",
            Self::NoCompaction => "The engine was over budget, and did not compact when asked.",
            Self::LostHistory => "An engine that claims to be lossless left a message uncovered.",
            Self::FailedCall => "The engine crashed, passed a limit or returned an error.",
            Self::FailedSummary => "No summary could be had. The host tried again later.",
            Self::SlowCall => "The engine took over a quarter of its time. Its answer was used.",
            Self::Overspend => {
                "The engine asked for more summaries than it may have, and got none."
            }
        }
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
