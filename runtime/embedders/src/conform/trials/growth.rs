//! What each hook usually costs: in time on the shortest history, and in work as history grows.
//!
//! A hook is measured by the cheapest of several rounds, so that neither a busy machine nor work
//! that is only done now and then counts against it.

use std::time::Duration;

use super::lifecycle::{self, ROUNDS};
use crate::conform::Case;
use crate::conform::bench::{Bench, Peaks};
use crate::conform::problem::{Trial, problem};
use creel::Rule;
use creel::message::Message;
use creel::sandbox::Usage;

/// The messages of one turn with a call in it.
const TURN: usize = 4;
const SLOW: Duration = Duration::from_millis(500);
const MOST_GROWTH: u64 = 3;
/// Growth below this much fuel, or this much host work, is noise.
pub const FUEL_SLACK: u64 = 100_000;
const HOST_WORK_SLACK: u64 = 1_000_000;
/// State may take one byte for this many of the history.
const BYTES_PER_STATE_BYTE: u64 = 4;

/// This comes before all else, since the other checks would take a slow engine hours.
pub async fn quick_session(bench: &Bench, case: &Case) -> Trial {
    let turn = &case.messages[..case.messages.len().min(2)];
    let mut least = Peaks::new();
    for round in 1..=ROUNDS {
        let mut run = bench.start(case.budget).await?;
        run.load(turn)?;
        run.ask().await?;
        run.end_turn().await?;
        keep_least(&mut least, run.restart().await?);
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

pub async fn growth(bench: &Bench, case: &Case) -> Trial {
    let (all, turns) = (case.messages).split_at(case.messages.len().saturating_sub(ROUNDS * TURN));
    let tenth = &all[..all.len() / 10 / TURN * TURN];
    let (short, short_state) = usual_costs(bench, tenth, turns, case.budget).await?;
    let (long, long_state) = usual_costs(bench, all, turns, case.budget).await?;
    let (few, many) = (tenth.len(), all.len());
    for (hook, long) in long {
        let Some(short) = short.get(&hook) else {
            continue;
        };
        for (rule, what, short, long, slack) in [
            ("growing-fuel", "fuel", short.fuel, long.fuel, FUEL_SLACK),
            (
                "growing-work",
                "host work",
                short.host_work,
                long.host_work,
                HOST_WORK_SLACK,
            ),
        ] {
            if long > short * MOST_GROWTH + slack {
                let detail = format!(
                    "`{hook}` used {short} {what} after {few} messages, and {long} after {many}"
                );
                return Err(problem(rule, detail));
            }
        }
    }
    let added: usize = all[few..].iter().map(|message| message.json().len()).sum();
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
