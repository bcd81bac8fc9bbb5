//! What each hook usually costs: in time on the shortest history, and in work as history grows.
//!
//! A hook is measured by the cheapest of several rounds, so that neither a busy machine nor work
//! that is only done now and then counts against it.

use std::time::Duration;

use super::lifecycle::{self, ROUNDS};
use crate::conform::Case;
use crate::conform::bench::{Bench, Peaks};
use crate::conform::problem::{Stop, Trial, problem};
use creel::Rule;
use creel::message::Message;
use creel::sandbox::Usage;

/// The messages of one turn with a call in it.
const TURN: usize = 4;
const SLOW: Duration = Duration::from_millis(500);
const MOST_GROWTH: u64 = 3;
/// Growth below this much fuel is noise.
pub const FUEL_SLACK: u64 = 100_000;
/// State may take one byte for this many of the history.
const BYTES_PER_STATE_BYTE: u64 = 4;

/// One measure of a hook's work.
struct Cost {
    name: &'static str,
    rule: &'static str,
    of: fn(&Usage) -> u64,
    /// Growth below this is noise.
    slack: u64,
}

const COSTS: [Cost; 2] = [
    Cost {
        name: "fuel",
        rule: "growing-fuel",
        of: |usage| usage.fuel,
        slack: FUEL_SLACK,
    },
    Cost {
        name: "host work",
        rule: "growing-work",
        of: |usage| usage.host_work,
        slack: 1_000_000,
    },
];

/// This comes before all else, since the other checks would take a slow engine hours.
pub async fn quick_session(bench: &Bench, case: &Case) -> Trial {
    let turn = &case.messages[..case.messages.len().min(2)];
    let mut least = Peaks::new();
    for round in 1..=ROUNDS {
        let mut run = bench.start(case.budget).await?;
        run.load(turn)?;
        run.ask().await?;
        run.end_turn().await?;
        run.compact().await?;
        let peaks = match lifecycle::rare_hooks(&mut run).await {
            Ok(costs) => costs.peaks,
            // A fault in one of those hooks is for its own check to report, and stops no other.
            Err(Stop::Problem(_)) => run.session.status().usage,
            Err(stop) => return Err(stop),
        };
        keep_least(&mut least, peaks);
        match least.iter().find(|(_, usage)| usage.own_time > SLOW) {
            None => break,
            Some((hook, _)) if round == ROUNDS => {
                let detail = format!(
                    "`{hook}` took over {SLOW:?} on {} messages, {ROUNDS} times",
                    turn.len()
                );
                return Err(problem(&Rule::SlowCall.to_string(), detail));
            }
            Some(_) => {}
        }
    }
    lifecycle::every_hook(bench, case).await
}

/// An engine may look back further than the shortest history goes, and yet within a bound. So work
/// that has grown on ten times the history must be seen to go on growing on twice that.
pub async fn growth(bench: &Bench, case: &Case) -> Trial {
    let (all, turns) = (case.messages).split_at(case.messages.len().saturating_sub(ROUNDS * TURN));
    let [few, many] = [20, 2].map(|parts| all.len() / parts / TURN * TURN);
    let (short, short_state) = usual_costs(bench, &all[..few], turns, case.budget).await?;
    let (long, long_state) = usual_costs(bench, &all[..many], turns, case.budget).await?;
    let mut longest = None;
    for (hook, long) in &long {
        for cost in COSTS {
            let long = (cost.of)(long);
            let short = short.get(hook).map_or(long, cost.of);
            if long <= short * MOST_GROWTH + cost.slack {
                continue;
            }
            if longest.is_none() {
                longest = Some(usual_costs(bench, all, turns, case.budget).await?.0);
            }
            let longest = longest.as_ref().and_then(|peaks| peaks.get(hook));
            let longest = longest.map_or(0, cost.of);
            if longest > long + (long - short) / 2 {
                let detail = format!(
                    "`{hook}` used {short} {} after {few} messages, {long} after {many}, and \
                     {longest} after {}",
                    cost.name,
                    all.len()
                );
                return Err(problem(cost.rule, detail));
            }
        }
    }
    let added: usize = all[few..many].iter().map(|it| it.json().len()).sum();
    if long_state > short_state * MOST_GROWTH
        && long_state - short_state > added as u64 / BYTES_PER_STATE_BYTE
    {
        let detail = format!(
            "its state took {short_state} bytes after {few} messages, and {long_state} after {many}"
        );
        return Err(problem("growing-state", detail));
    }
    Ok(())
}

/// What each hook costs in the turns that follow a history, and the bytes of state after them.
async fn usual_costs(
    bench: &Bench,
    history: &[Message],
    turns: &[Message],
    budget: u32,
) -> Trial<(Peaks, u64)> {
    let mut run = bench.start(budget).await?;
    run.load(history)?;
    run.ask().await?;
    run.compact().await?;
    run.restart().await?;
    let (mut least, mut state_bytes) = (Peaks::new(), 0);
    for turn in turns.chunks(TURN) {
        run.live(turn).await?;
        run.compact().await?;
        state_bytes = run.session.status().state_bytes;
        keep_least(&mut least, lifecycle::rare_hooks(&mut run).await?.peaks);
    }
    Ok((least, state_bytes))
}

fn keep_least(least: &mut Peaks, round: Peaks) {
    for (hook, usage) in round {
        let known = least.entry(hook).or_insert(usage);
        *known = Usage {
            fuel: known.fuel.min(usage.fuel),
            own_time: known.own_time.min(usage.own_time),
            host_work: known.host_work.min(usage.host_work),
            ..usage
        };
    }
}
