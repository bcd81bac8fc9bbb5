//! The table of checks, from which both the runs and the reference page come.

use std::fmt::Write;

use futures::future::BoxFuture;
use serde::Serialize;

use super::Case;
use super::bench::Bench;
use super::conversation::Turn::{self, *};
use super::conversation::conversation;
use super::problem::Trial;
use super::trials::{compaction, cost, growth, lifecycle, provider, text, tools};
use Level::{Must, Should};
use creel::sandbox::Guest;

/// One named check.
pub struct Check {
    /// Its group, a dot, and its name. The group `provider` is for providers, the rest for engines.
    pub id: &'static str,
    /// Whether missing it is a failure.
    pub level: Level,
    /// What the guest has to do.
    pub asks: &'static str,
    /// Why that matters.
    pub why: &'static str,
    /// Its conversations, from a seed.
    pub(super) cases: fn(u64) -> Vec<Case>,
    pub(super) trial: for<'a> fn(&'a Bench, &'a Case) -> BoxFuture<'a, Trial>,
}

/// How much a check matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A miss fails.
    Must,
    /// A miss warns.
    Should,
}

impl Check {
    /// Whether this is its id or its group.
    pub fn is_named(&self, name: &str) -> bool {
        let rest = self.id.strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether it is for this kind of guest.
    pub fn is_for(&self, guest: &Guest) -> bool {
        self.is_named("provider") == matches!(guest, Guest::Provider(_))
    }
}

macro_rules! checks {
    ($($id:literal: $level:ident, $trial:path, $cases:expr, $asks:literal, $why:literal;)*) => {
        &[$(Check {
            id: $id,
            level: $level,
            asks: $asks,
            why: $why,
            cases: $cases,
            trial: |bench, case| Box::pin($trial(bench, case)),
        }),*]
    };
}

/// Every check, in the order that they run.
pub static CHECKS: &[Check] = checks! {
    "interface.hooks": Must, growth::quick_session, |seed| one(seed, &[Tool], 3, 32_000),
        "Gets through a short, ordinary session, and no hook needs over half a second for two messages.",
        "A hook that keeps failing, or is slow, gets the engine quarantined.";
    "interface.grants": Should, lifecycle::without_grants, |seed| one(seed, &[Tool], 16, 3_000),
        "Works when every grant is withheld.",
        "An operator may say no; `granted` tells an engine what it has.";
    "interface.text": Should, text::plain, |seed| one(seed, &[Tool], 16, 3_000),
        "Writes no invisible text, and nothing like the host's tags, in its plans or its tools' definitions.",
        "The host escapes both, as they would hide words from people or pass for its own.";

    "lifecycle.empty": Must, lifecycle::every_hook, |seed| one(seed, &[], 0, 8_000),
        "Takes every hook on an empty log.",
        "A session's first request comes before any message is stored.";
    "lifecycle.late-start": Must, lifecycle::join, |seed| one(seed, &[Tool, Chat], 400, 16_000),
        "Takes over a session of 1,200 messages.",
        "People switch engines in the middle of a conversation.";
    "lifecycle.restart": Should, lifecycle::restart, |seed| one(seed, &[Tool], 16, 3_000),
        "Gives the same plan after `dispose` and reopening.",
        "A restart should cost neither summaries nor the prompt cache.";
    "lifecycle.batching": Should, lifecycle::batching, |seed| one(seed, &[Tool], 6, 32_000),
        "Gives the same plan whether messages are ingested singly or at once.",
        "Batches differ between a live session, an import and a crash.";

    "pairing.parallel-calls": Must, lifecycle::live, |seed| one(seed, &[Parallel], 10, 3_000),
        "Keeps several calls in one reply with their results.",
        "Providers refuse a request in which one is missing.";
    "pairing.repeated-ids": Must, lifecycle::live, |seed| one(seed, &[RepeatedIds], 10, 3_000),
        "Pairs calls and results whose ids repeat.",
        "Some providers give every call the same id.";
    "pairing.aborted-turns": Must, lifecycle::live, |seed| one(seed, &[Aborted], 14, 3_000),
        "Copes with aborted replies and with calls that got no result.",
        "Real transcripts have holes.";
    "pairing.cut-points": Must, lifecycle::join, every_cut,
        "Cuts soundly wherever the budget falls, inside a long turn too.",
        "A cut between a call and its result spoils every later request.";

    "budget.tiny": Must, lifecycle::live, |seed| one(seed, &[Tool], 10, 1_000),
        "Fits a budget of 1,000 tokens.",
        "A large system prompt can leave little of a small model's window.";
    "budget.huge-result": Must, lifecycle::live, |seed| one(seed, &[Tool, Huge, Tool], 3, 4_000),
        "Fits a result many times the budget.",
        "No summary of older history makes room for it: it has to be clipped.";
    "budget.dense-text": Must, lifecycle::live, |seed| one(seed, &[Dense], 12, 4_000),
        "Fits Chinese, Cyrillic, Thai, emoji and noise.",
        "Four characters to a token is far off, and a byte offset can split a character.";

    "compaction.owned": Must, compaction::owned, |seed| one(seed, &[Tool, Chat], 60, 3_000),
        "If it owns compaction, stays within budget through a long session.",
        "The host never compacts for it.";
    "compaction.delegated": Should, compaction::delegated, |seed| one(seed, &[Tool], 24, 3_000),
        "If it does not, its plans shrink when the host compacts.",
        "An engine that ignores `turn.view` is cut blindly on every request.";
    "compaction.manual": Must, compaction::manual, |seed| one(seed, &[Tool], 16, 8_000),
        "Answers truthfully when a person asks, twice in a row.",
        "`done` has to mean that the next plan is smaller.";
    "compaction.overflow": Must, compaction::overflow, |seed| one(seed, &[Tool], 16, 8_000),
        "Shrinks or delegates after a provider refuses a request as too long.",
        "Otherwise the session cannot go on.";

    "summariser.failing": Must, compaction::failing_summariser, |seed| one(seed, &[Tool], 28, 3_000),
        "Survives a model that is down, and catches up afterwards.",
        "An outage must not crash an engine or leave it with half a compaction.";
    "summariser.slow": Must, compaction::slow_summariser, |seed| one(seed, &[Tool], 16, 3_000),
        "Survives a model that never answers.",
        "At the compaction's deadline, `summarize` returns `unavailable`.";

    "subagents.fork": Must, lifecycle::fork, |seed| one(seed, &[Tool], 24, 3_000),
        "Runs a subagent that continues its parent's log and state.",
        "A failed hook undoes the spawn.";
    "subagents.isolated": Must, lifecycle::isolated, |seed| one(seed, &[Tool], 6, 3_000),
        "Runs a subagent that starts with nothing, and hears of its end.",
        "Nothing of the parent's state is there.";

    "tools.arguments": Must, tools::bad_arguments, |seed| one(seed, &[Tool], 16, 3_000),
        "Answers malformed, missing and extreme arguments without crashing.",
        "Models send all of those.";

    "lossless.coverage": Must, tools::coverage, |seed| one(seed, &Turn::MIXED, 12, 6_000),
        "If it claims to be lossless, keeps or covers every message.",
        "The model cannot ask for what it does not know was there.";
    "lossless.recall": Must, tools::recall, long_with_a_file,
        "If it claims to be lossless, gives sampled originals back whole through its tools, after a restart and in a fork.",
        "History that the model cannot get at is lost.";

    "determinism.same-plans": Should, lifecycle::same_plans, |seed| one(seed, &[Tool], 16, 3_000),
        "Gives the same plans for the same conversation, however its JSON is spaced.",
        "Replays and comparisons mean nothing otherwise.";

    "prefix.stability": Should, cost::stable_prefix, |seed| one(seed, &[Tool], 60, 8_000),
        "Opens each request with at least 70% of the one before, but for a last note.",
        "Providers charge several times as much for what misses their prefix cache.";

    "limits.headroom": Should, cost::headroom, |seed| one(seed, &[Tool], 750, 200_000),
        "Uses at most half of its fuel, memory, host work and `toolTokens` on a full 200,000-token window.",
        "Real sessions are harder than this one.";
    "limits.growth": Should, growth::growth, |seed| one(seed, &[Tool], 1_000, 8_000),
        "Has no hook whose work keeps growing with the history, and keeps no copy of the history in its state.",
        "Work that follows the history, not the window, will pass any limit one day.";
    "limits.spend": Should, cost::spend, |seed| one(seed, &[Tool], 30, 3_000),
        "Has at most four tokens summarised for each token of the conversation, in all its hooks together.",
        "Every summary is paid for, and the host refuses those beyond `spendPerToken`.";

    "conversations.random": Must, lifecycle::every_hook, random,
        "Breaks no rule on random mixtures of all the above. `--seed` picks others.",
        "Faults hide where features meet.";
    "conversations.own": Must, lifecycle::live, |_| Vec::new(),
        "Breaks no rule on the conversation given with `--transcript`.",
        "It is the one that you care about.";

    "provider.summary": Must, provider::summary, targets,
        "Writes a summary that is not empty, shorter than its source and at most twice its target.",
        "The host throws any other away.";
    "provider.odd-input": Must, provider::odd_input, odd_sources,
        "Does not crash on an empty, dense or huge source. It may return an error.",
        "It is given whatever a conversation holds.";
    "provider.no-model": Must, provider::no_model, |seed| one(seed, &[Tool], 8, 400),
        "If it uses a model, does not crash when that is down.",
        "An outage should read as an outage.";
    "provider.previous": Should, provider::previous, |seed| one(seed, &[Tool], 8, 800),
        "Folds the previous summary into the new one.",
        "The new one takes its place.";
    "provider.identifiers": Should, provider::identifiers, |seed| one(seed, &[Tool], 8, 800),
        "Keeps a path from a request exactly, under the `strict` policy.",
        "The agent cannot open a file whose name was paraphrased.";
    "provider.headroom": Should, provider::headroom, |seed| one(seed, &[Tool], 750, 2_000),
        "Uses at most half of its fuel, memory and host work on 100,000 tokens, the most for one call.",
        "Real sources are harder than this one.";
    "provider.growth": Should, provider::growth, |seed| one(seed, &[Tool], 250, 400),
        "Burns at most twenty times the fuel on ten times the source.",
        "Quadratic work passes any limit on a long conversation.";
    "provider.own": Must, provider::summary, |_| Vec::new(),
        "Writes a sound summary of the conversation given with `--transcript`.",
        "It is the one that you care about.";
};

fn one(seed: u64, kinds: &[Turn], turns: usize, budget: u32) -> Vec<Case> {
    vec![conversation(seed, kinds, turns, budget)]
}

/// One conversation under budgets that are about a message apart, ending inside its long turn.
fn every_cut(seed: u64) -> Vec<Case> {
    let mut case = conversation(seed, &[Tool, Parallel, Long], 3, 0);
    case.messages.pop();
    let budgets = (1_000..5_000).step_by(100);
    budgets
        .map(|budget| Case {
            budget,
            ..case.clone()
        })
        .collect()
}

/// Over 256 messages, with a long one early on.
fn long_with_a_file(seed: u64) -> Vec<Case> {
    let mut kinds = [Tool; 90];
    kinds[1] = File;
    one(seed, &kinds, kinds.len(), 3_000)
}

fn random(seed: u64) -> Vec<Case> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut case = || {
        let kinds: Vec<_> = (0..10).filter_map(|_| rng.choice(Turn::MIXED)).collect();
        conversation(rng.u64(..), &kinds, kinds.len(), rng.u32(2_500..8_000))
    };
    (0..6).map(|_| case()).collect()
}

fn targets(seed: u64) -> Vec<Case> {
    let case = |target| conversation(seed, &Turn::MIXED, 8, target);
    [100, 400, 2_000].map(case).into()
}

fn odd_sources(seed: u64) -> Vec<Case> {
    let kinds: [&[Turn]; 4] = [&[], &[Dense], &[Huge], &[Odd]];
    kinds.map(|kinds| conversation(seed, kinds, 3, 400)).into()
}

/// The table as Markdown.
pub fn reference() -> String {
    let mut table = String::from("| Check | Level | The guest | Why |\n|---|---|---|---|\n");
    for Check {
        id,
        level,
        asks,
        why,
        ..
    } in CHECKS
    {
        let level = if *level == Must { "must" } else { "should" };
        writeln!(table, "| `{id}` | {level} | {asks} | {why} |").expect("a string takes any text");
    }
    table
}
