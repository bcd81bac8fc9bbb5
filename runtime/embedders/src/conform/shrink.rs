//! Cuts a failing conversation down to the messages that matter.

use std::time::Instant;

use super::bench::Bench;
use super::problem::{Problem, Stop};
use super::{Case, Check};

const ATTEMPTS: u32 = 300;

/// Leaves out ever smaller runs of messages for as long as the same rule still breaks. Unless it
/// runs out of attempts or time, no single message can be taken from what it returns.
pub async fn shrink(
    bench: &Bench,
    check: &Check,
    mut case: Case,
    mut problem: Problem,
    until: Instant,
) -> (Case, Problem) {
    let mut attempts = 0;
    let mut width = case.messages.len();
    while width > 0 {
        let before = case.messages.len();
        // From the end, since nothing after the request that failed can matter.
        let mut end = before;
        while end > 0 {
            attempts += 1;
            if attempts > ATTEMPTS || Instant::now() >= until {
                return (case, problem);
            }
            let start = end.saturating_sub(width);
            let mut smaller = case.clone();
            smaller.messages.drain(start..end);
            if let Err(Stop::Problem(found)) = (check.trial)(bench, &smaller).await
                && (&found.rule, &found.fault) == (&problem.rule, &problem.fault)
            {
                (case, problem) = (smaller, found);
            }
            end = start;
        }
        if width > 1 || case.messages.len() == before {
            width /= 2;
        }
    }
    (case, problem)
}
