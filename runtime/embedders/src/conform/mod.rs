//! The conformance kit: named checks that say whether a guest behaves, before anyone trusts it.
//!
//! Invariants: a guest is judged on its own answers, by the same session and guard as in
//! production; nothing reaches the disk or a real model; equal options give an equal verdict.

mod bench;
mod checks;
mod conversation;
mod junit;
mod problem;
mod report;
mod shrink;
mod trials;

use std::time::{Duration, Instant};

pub use checks::{CHECKS, Check, Level, reference};
pub use problem::Problem;
pub use report::{CheckResult, Report, Saved, Status};

use bench::Bench;
use creel::Builder;
use creel::config::EngineSettings;
use creel::message::Message;
use creel::sandbox::Guest;
use creel::{Result, Rule};
use problem::Stop;

/// How long one run may spend on shrinking in all. With a guest that loops, each attempt is slow.
const SHRINKING_TIME: Duration = Duration::from_secs(20);

/// A conversation to try a guest on.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its messages.
    pub messages: Vec<Message>,
    /// The budget of each request, or for a provider the length of summary to aim for.
    pub budget: u32,
}

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The ids or groups of the checks to run. Empty means all.
    pub only: Vec<String>,
    /// Picks the generated conversations.
    pub seed: u64,
    /// The author's own conversation. The checks in `only` run on it instead of on theirs.
    pub own: Option<Case>,
}

/// Checks an engine or a provider, under the limits and config in `settings`.
///
/// Of `builder`, only the folders are meant to be set: the settings are the defaults.
pub async fn run(
    builder: Builder,
    guest: &Guest,
    name: &str,
    settings: &EngineSettings,
    options: &Options,
) -> Result<Report> {
    let bench = Bench::new(builder, guest, name, settings);
    let chosen = |check: &&Check| {
        let named = options.only.iter().any(|name| check.is_named(name));
        check.is_for(guest) && (named || options.only.is_empty())
    };
    let (mut checks, mut shrinking_time) = (Vec::<CheckResult>::new(), SHRINKING_TIME);
    for check in CHECKS.iter().filter(chosen) {
        // A guest that fails on the simplest input would fail every later check in the same way.
        let broken = checks.first().filter(|first| first.cannot_run());
        let result = match broken {
            Some(first) => CheckResult::skipped(check, format!("{} must pass first", first.id)),
            None => run_check(&bench, check, options, &mut checks, &mut shrinking_time).await?,
        };
        checks.push(result);
    }
    Ok(Report {
        guest: name.into(),
        digest: guest.digest().into(),
        seed: options.seed,
        checks,
    })
}

async fn run_check(
    bench: &Bench,
    check: &Check,
    options: &Options,
    earlier: &mut [CheckResult],
    shrinking_time: &mut Duration,
) -> Result<CheckResult> {
    let mut cases = (check.cases)(options.seed);
    if let Some(own) = &options.own
        && (cases.is_empty() || !options.only.is_empty())
    {
        cases = vec![own.clone()];
    }
    if cases.is_empty() {
        return Ok(CheckResult::skipped(check, "no transcript was given"));
    }
    for case in cases {
        let problem = match (check.trial)(bench, &case).await {
            Ok(()) => continue,
            Err(Stop::Error(error)) => return Err(*error),
            Err(Stop::Skip(reason)) => return Ok(CheckResult::skipped(check, reason)),
            Err(Stop::Problem(problem)) => problem,
        };
        let fails = check.level == Level::Must || problem.breaks_rule;
        // A fault is reported once: by the first check that it fails, or else the first that warns.
        if let Some(first) = earlier.iter_mut().find(|it| it.has_fault_of(&problem)) {
            if first.status == Status::Fail || !fails {
                let mut repeat = CheckResult::warned(check, problem);
                repeat.refer_to(first.id);
                return Ok(repeat);
            }
            first.refer_to(check.id);
        }
        if !fails {
            return Ok(CheckResult::warned(check, problem));
        }
        if problem.rule == Rule::SlowCall.to_string() {
            return Ok(CheckResult::failed(check, problem, case));
        }
        let start = Instant::now();
        let until = start + *shrinking_time;
        let (case, problem) = shrink::shrink(bench, check, case, problem, until).await;
        *shrinking_time = shrinking_time.saturating_sub(start.elapsed());
        return Ok(CheckResult::failed(check, problem, case));
    }
    Ok(CheckResult::passed(check))
}
