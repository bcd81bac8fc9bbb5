//! What an engine costs: in prompt cache, and against its limits.

use crate::conform::Case;
use crate::conform::bench::Bench;
use crate::conform::problem::{Trial, problem};
use creel::Context;
use creel::Entry;
use creel::message::Message;
use creel::sandbox::{Hook, Limits, Usage};

const LEAST_PERCENT_REUSED: u64 = 70;
const MOST_GROWTH: u64 = 3;
/// Growth below this much fuel is noise.
pub const FUEL_SLACK: u64 = 100_000;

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
    let mut run = bench.start(case.budget).await?;
    run.load(&case.messages)?;
    run.ask().await?;
    run.end_turn().await?;
    run.compact().await?;
    let mut peaks = run.session.status().usage.into_iter();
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

pub async fn growth(bench: &Bench, case: &Case) -> Trial {
    let all = &case.messages[..];
    let tenth = &all[..all.len() / 10];
    let short = fuel_to_assemble(bench, tenth, case.budget).await?;
    let long = fuel_to_assemble(bench, all, case.budget).await?;
    if long <= short * MOST_GROWTH + FUEL_SLACK {
        return Ok(());
    }
    let (few, many) = (tenth.len(), all.len());
    let detail = format!("`assemble` burnt {short} fuel on {few} messages, and {long} on {many}");
    Err(problem("growing-fuel", detail))
}

/// The fuel of a request, once the history has been compacted to fit.
async fn fuel_to_assemble(bench: &Bench, messages: &[Message], budget: u32) -> Trial<u64> {
    let mut run = bench.start(budget).await?;
    run.load(messages)?;
    run.ask().await?;
    Ok(run.look().await?.map_or(0, |context| context.usage.fuel))
}
