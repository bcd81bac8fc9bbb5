//! What an engine costs: in prompt cache, in summaries, and against its limits.

use super::lifecycle::{self, ROUNDS};
use crate::conform::Case;
use crate::conform::bench::Bench;
use crate::conform::problem::{Trial, problem};
use creel::Context;
use creel::Entry;
use creel::sandbox::{Hook, Limits, Usage};

const LEAST_PERCENT_REUSED: u64 = 70;
const MOST_SPEND_PER_TOKEN: u64 = 4;

pub async fn stable_prefix(bench: &Bench, case: &Case) -> Trial {
    let contexts = bench.start(case.budget).await?.live(&case.messages).await?;
    let (mut sent, mut reused) = (0, 0);
    for (last, next) in contexts.iter().zip(contexts.iter().skip(1)) {
        let entries = without_last_note(last);
        let shared = entries
            .iter()
            .zip(&next.layout.entries)
            .take_while(|(a, b)| a == b);
        sent += tokens(entries);
        if last.addition() == next.addition() {
            reused += tokens(&entries[..shared.count()]);
        }
    }
    if reused * 100 >= sent * LEAST_PERCENT_REUSED {
        return Ok(());
    }
    let percent = reused * 100 / sent;
    Err(problem(
        "moving-prefix",
        format!("only {percent}% of each request opened the next"),
    ))
}

/// A note at the very end may change from turn to turn, as it spoils no cached prefix.
fn without_last_note(context: &Context) -> &[Entry] {
    match &context.layout.entries[..] {
        [rest @ .., Entry::Note { .. }] => rest,
        all => all,
    }
}

fn tokens(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| u64::from(entry.tokens())).sum()
}

pub async fn headroom(bench: &Bench, case: &Case) -> Trial {
    let limit = bench.policy.limits.tool_tokens;
    if !bench.info()?.tools_fit(limit / 2) {
        let detail = format!("its tools take over half of the `toolTokens` limit of {limit}");
        return Err(problem("little-headroom", detail));
    }
    let mut run = bench.start(case.budget).await?;
    run.load(&case.messages)?;
    run.ask().await?;
    run.end_turn().await?;
    run.compact().await?;
    let mut peaks = lifecycle::rare_hooks(&mut run).await?.peaks.into_iter();
    peaks.try_for_each(|(hook, usage)| within_half(hook, usage, &bench.policy.limits))
}

/// Wall time is left out, as it would make the verdict depend on the machine.
pub fn within_half(hook: Hook, usage: Usage, limits: &Limits) -> Trial {
    for (name, used, limit) in [
        ("fuel", usage.fuel, limits.fuel),
        ("memoryBytes", usage.memory_bytes, limits.memory_bytes),
        ("hostWork", usage.host_work, limits.host_work),
    ] {
        if used > limit / 2 {
            let detail = format!("`{hook}` used {used} of the `{name}` limit of {limit}");
            return Err(problem("little-headroom", detail));
        }
    }
    Ok(())
}

pub async fn spend(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.live(&case.messages).await?;
    run.end_turn().await?;
    let mut spent = 0;
    for _ in 0..ROUNDS {
        spent += lifecycle::rare_hooks(&mut run).await?.fork_spend;
    }
    spent += run.session.status().spend.input_tokens;
    let log = run.session.log();
    let said = log.totals(log.len())?.tokens;
    if spent <= said * MOST_SPEND_PER_TOKEN {
        return Ok(());
    }
    let detail = format!("its summaries read {spent} tokens, for a conversation of {said}");
    Err(problem("overspend", detail))
}
