//! What a trial can find, and why it matters.

use serde::Serialize;

use creel::Error;
use creel::StoreError;
use creel::sandbox::Failure;
use creel::text::printable;
use creel::{Finding, Quarantine, Rule, Session};

/// What a guest did wrong. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// The guard's rule, or a name that the check gives.
    pub rule: String,
    /// What happened.
    pub detail: String,
    /// Why it matters.
    pub why: &'static str,
    /// The host would have had to step in, which fails any check.
    #[serde(skip)]
    pub(super) breaks_rule: bool,
    /// Equal for problems that one fault would explain.
    #[serde(skip)]
    pub(super) fault: String,
}

/// Why a trial ended early.
pub enum Stop {
    Problem(Problem),
    /// The check does not apply to this guest, for this reason.
    Skip(&'static str),
    Error(Box<Error>),
}

pub type Trial<T = ()> = Result<T, Stop>;

/// A problem of the check's own, which the check's row in the table explains.
pub fn problem(rule: &str, detail: impl AsRef<str>) -> Stop {
    Stop::Problem(Problem {
        rule: rule.into(),
        detail: printable(detail.as_ref()).into_owned(),
        why: "",
        breaks_rule: false,
        fault: fault(rule, ""),
    })
}

/// Stops at the first finding that is the engine's fault. One slow request may be the machine's, so
/// slowness counts only once it has the engine set aside.
pub fn judge(findings: &[Finding]) -> Trial {
    let is_fault = |it: &&Finding| it.blames_engine() && it.rule != Rule::SlowCall;
    let blamed = findings.iter().find(is_fault);
    blamed.map_or(Ok(()), |finding| Err(finding.into()))
}

/// Stops if the engine has been set aside, since `legacy` would then be judged in its place.
pub fn at_work(session: &Session) -> Trial {
    let slow = |it: &Quarantine| Err(broken(Rule::SlowCall, it.reason.clone(), ""));
    session.quarantine().map_or(Ok(()), slow)
}

impl From<&Finding> for Stop {
    fn from(finding: &Finding) -> Self {
        let place = finding.seq.map(|seq| format!("at message {seq}"));
        let detail: Vec<_> = place.into_iter().chain(finding.detail.clone()).collect();
        let cause = finding.detail.as_deref().unwrap_or_default();
        broken(finding.rule, detail.join(": "), cause)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        broken(Rule::FailedCall, failure.to_string(), &failure.to_string())
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Engine(finding) => (&finding).into(),
            error => Self::Error(error.into()),
        }
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

fn broken(rule: Rule, detail: String, cause: &str) -> Stop {
    Stop::Problem(Problem {
        rule: rule.to_string(),
        detail,
        why: why(rule),
        breaks_rule: true,
        fault: fault(&rule.to_string(), cause),
    })
}

/// One mistake may break any of several rules, while failed calls differ by their hook and cause.
fn fault(rule: &str, cause: &str) -> String {
    match rule {
        "orphan-result" | "unanswered-call" | "misplaced-result" => "pairing".into(),
        "over-budget" | "no-compaction" => "budget".into(),
        "failed-call" => cause
            .lines()
            .take(1)
            .map(|line| line.replace(char::is_numeric, ""))
            .collect(),
        rule => rule.into(),
    }
}

fn why(rule: Rule) -> &'static str {
    match rule {
        Rule::OrphanResult
        | Rule::UnansweredCall
        | Rule::MisplacedResult
        | Rule::DuplicateResult
        | Rule::FailedTurn => {
            "Providers refuse a request whose calls and results do not pair up. Cut only where a \
             header's `starts-group` is true."
        }
        Rule::BadReference => {
            "Steps must ascend, without overlap, inside the log, or the whole plan is refused."
        }
        Rule::LostRequest => {
            "The model cannot answer a request that it does not see. Keep the last header's \
             `request`."
        }
        Rule::LostTurn => {
            "A model that cannot see what its tools answered calls them again. Keep the last \
             header's group."
        }
        Rule::Overspend => {
            "Summaries are paid for, so the host refuses them beyond `spendPerToken`. Summarise \
             each message once, and then the summaries."
        }
        Rule::SlowCall => "People wait for every hook, and the host sets a slow engine aside.",
        Rule::OverBudget => {
            "An engine that owns compaction must fit the budget, or the host drops history \
             blindly. `measure` gives the host's count."
        }
        Rule::StaleThinking => "Providers refuse signed thinking after a prefix that has changed.",
        Rule::FalseCompaction => {
            "A caller that believes `done` sends the same oversized request again and again."
        }
        Rule::NoCompaction => {
            "Nothing else compacts for this engine, so the session stays over its budget."
        }
        Rule::LostHistory => {
            "People choose a lossless engine so that every message is kept or covered by a note."
        }
        Rule::FailedCall | Rule::FailedSummary => {
            "The host has to do without the guest, and sets it aside when that repeats."
        }
        _ => "A provider would refuse the request as it was planned.",
    }
}
