//! Sessions that start, go on, stop, start again and branch.

use std::sync::Arc;

use super::tools;
use crate::conform::Case;
use crate::conform::bench::{Bench, Peaks, Run};
use crate::conform::problem::{Problem, Stop, Trial, problem};
use creel::Context;
use creel::message::Message;
use creel::sandbox::Hook;
use creel::sandbox::wit::{EndReason, Plan, SpawnMode};

/// A check in which no plan was judged must not count as passed.
pub const NOTHING_FITS: Stop = Stop::Skip("no request fits the budget, whatever the plan");
/// How often something is repeated to learn what it usually costs.
pub const ROUNDS: usize = 3;

/// What [`rare_hooks`] cost.
pub struct Costs {
    /// The most that each hook has used since the session was last opened.
    pub peaks: Peaks,
    /// The tokens that the fork's summaries read, which its parent's status does not show.
    pub fork_spend: u64,
}

/// Replays the conversation, request by request.
pub async fn live(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    let contexts = run.live(&case.messages).await?;
    run.restart().await?;
    // The bench's own closing prompt does not count.
    let answered = contexts.iter().any(|it| it.request.prompt.is_none());
    match !answered && !case.messages.is_empty() {
        true => Err(NOTHING_FITS),
        false => Ok(()),
    }
}

/// Hands the engine the whole conversation at once.
pub async fn join(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.load(&case.messages)?;
    run.ask().await?;
    run.end_turn().await
}

pub async fn every_hook(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.live(&case.messages).await?;
    run.end_turn().await?;
    run.compact().await?;
    run.ask().await?;
    run.restart().await.map(drop)
}

/// Runs the hooks that no request does: each tool, a fork and its end, and a restart.
pub async fn rare_hooks(run: &mut Run) -> Trial<Costs> {
    tools::use_each(run).await?;
    let mut fork = run.spawn("child", SpawnMode::Fork).await?;
    fork.settle().await?;
    let fork = fork.session.status();
    (run.session.end_subagent("child", EndReason::Deleted)).await?;
    run.settle().await?;
    let mut peaks = run.restart().await?;
    let spawn = fork.usage.get_key_value(&Hook::PrepareSubagentSpawn);
    peaks.extend(spawn.map(|(&hook, &usage)| (hook, usage)));
    Ok(Costs {
        peaks,
        fork_spend: fork.spend.input_tokens,
    })
}

pub async fn without_grants(bench: &Bench, case: &Case) -> Trial {
    let mut bench = bench.clone();
    if std::mem::take(&mut bench.policy.grants).is_empty() {
        return Err(Stop::Skip("it asks for no grants"));
    }
    match every_hook(&bench, case).await {
        Err(Stop::Problem(found)) => Err(Stop::Problem(Problem {
            breaks_rule: false,
            ..found
        })),
        other => other,
    }
}

pub async fn restart(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.live(&case.messages).await?;
    let before = run.look().await?;
    run.restart().await?;
    same_plan(before, run.look().await?, "after the session was reopened")
}

pub async fn batching(bench: &Bench, case: &Case) -> Trial {
    let mut at_once = bench.start(case.budget).await?;
    at_once.load(&case.messages)?;
    let mut singly = bench.start(case.budget).await?;
    for message in case.messages.chunks(1) {
        singly.load(message)?;
        singly.look().await?;
    }
    let when = "when messages were ingested one at a time";
    same_plan(at_once.look().await?, singly.look().await?, when)
}

/// The sandbox fixes the clock and the random numbers, so the two runs differ only in how their
/// JSON is written.
pub async fn same_plans(bench: &Bench, case: &Case) -> Trial {
    let respell = |message: &Message| {
        let json = message.json().replacen('{', "{ ", 1);
        Message::trusted(message.format(), json.into())
    };
    let respelled: Vec<_> = case.messages.iter().map(respell).collect();
    let first = bench.start(case.budget).await?.live(&case.messages).await?;
    let second = bench.start(case.budget).await?.live(&respelled).await?;
    let when = "on a second run, with a space added to each message's JSON";
    (first.into_iter().zip(second)).try_for_each(|(a, b)| same_plan(Some(a), Some(b), when))
}

pub async fn fork(bench: &Bench, case: &Case) -> Trial {
    subagent(bench, case, SpawnMode::Fork, EndReason::Completed).await
}

pub async fn isolated(bench: &Bench, case: &Case) -> Trial {
    subagent(bench, case, SpawnMode::Isolated, EndReason::Deleted).await
}

/// The parent replays half of the conversation, and then both it and a subagent replay the rest.
async fn subagent(bench: &Bench, case: &Case, mode: SpawnMode, reason: EndReason) -> Trial {
    let (first, second) = case.messages.split_at(case.messages.len() / 2);
    let mut parent = bench.start(case.budget).await?;
    parent.live(first).await?;
    let mut child = parent.spawn("child", mode).await?;
    child.live(second).await?;
    parent.session.end_subagent("child", reason).await?;
    parent.live(second).await.map(drop)
}

fn same_plan(first: Option<Context>, second: Option<Context>, when: &str) -> Trial {
    let plan = |context: Option<Context>| context?.plan;
    let (first, second) = (plan(first), plan(second));
    if first == second {
        return Ok(());
    }
    let steps = |plan: Option<Arc<Plan>>| plan.map_or_else(Vec::new, |it| it.steps.clone());
    let (first, second) = (steps(first), steps(second));
    let shared = first
        .iter()
        .zip(&second)
        .take_while(|(a, b)| a == b)
        .count();
    Err(problem(
        "changed-plan",
        format!("the plan differed from step {shared} on, {when}"),
    ))
}
