//! The result of a run, as data and for people.

use std::fmt;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::{Case, Check, Level, Problem};
use creel::Rule;
use creel::message::{Format, Message};
use creel::text::{printable, printable_line};

/// How a guest did.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The guest, as it was named.
    pub guest: String,
    /// Its SHA-256.
    pub digest: String,
    /// The seed of the generated conversations.
    pub seed: u64,
    /// Each check that was chosen.
    pub checks: Vec<CheckResult>,
}

/// How a guest did in one check.
#[derive(Clone, Debug, Serialize)]
pub struct CheckResult {
    /// The check.
    pub id: &'static str,
    /// How much it matters.
    pub level: Level,
    /// The verdict.
    pub status: Status,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What went wrong.
    #[serde(flatten)]
    pub problem: Option<Problem>,
    /// The smallest conversation that was found to fail.
    #[serde(skip)]
    pub case: Option<Case>,
    /// Where the caller has put that conversation.
    #[serde(flatten)]
    pub saved: Option<Saved>,
}

/// A failing conversation on disk.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    /// The file.
    pub file: PathBuf,
    /// The command that fails on it again.
    pub replay: String,
}

/// A verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The guest did what was asked.
    Pass,
    /// It missed a *should*.
    Warn,
    /// It missed a *must*, or broke one of the guard's rules.
    Fail,
    /// The check does not apply.
    Skip,
}

impl Report {
    /// Whether any check failed.
    pub fn failed(&self) -> bool {
        self.count(Status::Fail) > 0
    }

    /// How many checks have this verdict.
    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|it| it.status == status).count()
    }

    /// The counts, on one line.
    pub fn total(&self) -> String {
        let [pass, warn, fail, skip] =
            [Status::Pass, Status::Warn, Status::Fail, Status::Skip].map(|it| self.count(it));
        let guest = printable_line(&self.guest);
        format!("{guest}: {pass} passed, {warn} warned, {fail} failed, {skip} skipped")
    }
}

impl CheckResult {
    pub(super) fn passed(check: &Check) -> Self {
        Self {
            id: check.id,
            level: check.level,
            status: Status::Pass,
            reason: None,
            problem: None,
            case: None,
            saved: None,
        }
    }

    pub(super) fn skipped(check: &Check, reason: impl Into<String>) -> Self {
        Self {
            status: Status::Skip,
            reason: Some(reason.into()),
            ..Self::passed(check)
        }
    }

    pub(super) fn warned(check: &Check, mut problem: Problem) -> Self {
        if !problem.breaks_rule {
            problem.why = check.why;
        }
        Self {
            status: Status::Warn,
            problem: Some(problem),
            ..Self::passed(check)
        }
    }

    pub(super) fn failed(check: &Check, problem: Problem, case: Case) -> Self {
        Self {
            status: Status::Fail,
            case: Some(case),
            ..Self::warned(check, problem)
        }
    }

    pub(super) fn has_fault_of(&self, problem: &Problem) -> bool {
        self.problem
            .as_ref()
            .is_some_and(|own| own.fault == problem.fault)
    }

    /// Leaves its problem for another check to report.
    pub(super) fn refer_to(&mut self, id: &str) {
        (self.status, self.problem) = (Status::Skip, None);
        self.reason = Some(format!("it meets the same fault as {id}"));
    }

    /// Whether the guest's calls fail, or are slow, on the plainest input.
    pub(super) fn cannot_run(&self) -> bool {
        let rules = [Rule::FailedCall, Rule::SlowCall].map(|rule| rule.to_string());
        let crashed = |problem: &Problem| rules.contains(&problem.rule);
        ["interface.hooks", "provider.summary"].contains(&self.id)
            && self.problem.as_ref().is_some_and(crashed)
    }

    /// What went wrong, why it matters and how to see it again, one to a line.
    pub(super) fn explanation(&self) -> String {
        let Some(Problem {
            rule, detail, why, ..
        }) = &self.problem
        else {
            return String::new();
        };
        let mut text = format!("{rule}: {detail}\n{why}");
        if let (Some(Saved { replay, .. }), Some(case)) = (&self.saved, &self.case) {
            let count = case.messages.len();
            let plural = if count == 1 { "" } else { "s" };
            text += &format!("\nSee it again on {count} message{plural}: {replay}");
        }
        printable(&text).into_owned()
    }
}

/// One line, and the explanation indented below it. The verdict is coloured.
impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, style) = match self.status {
            Status::Pass => ("pass", AnsiColor::Green.on_default()),
            Status::Warn => ("warn", AnsiColor::Yellow.on_default().bold()),
            Status::Fail => ("FAIL", AnsiColor::Red.on_default().bold()),
            Status::Skip => ("skip", Style::new().dimmed()),
        };
        write!(f, "{style}{word}{style:#}  {}", self.id)?;
        if let Some(reason) = &self.reason {
            write!(f, " ({reason})")?;
        }
        (self.explanation().lines()).try_for_each(|line| write!(f, "\n      {line}"))
    }
}

impl Case {
    /// The conversation as the text of a transcript file, and that file's extension.
    pub fn to_file(&self) -> (String, &'static str) {
        let lines = self.messages.iter().map(Message::one_line);
        if self
            .messages
            .iter()
            .any(|it| it.format() != Format::OpenClaw)
        {
            return (
                format!("[\n{}\n]\n", lines.collect::<Vec<_>>().join(",\n")),
                "json",
            );
        }
        let header = r#"{"type":"session","id":"conformance"}"#.to_owned();
        let entries = lines.map(|line| format!(r#"{{"type":"message","message":{line}}}"#));
        let text = [header]
            .into_iter()
            .chain(entries)
            .map(|line| line + "\n")
            .collect();
        (text, "jsonl")
    }
}
