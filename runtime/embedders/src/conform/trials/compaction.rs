//! Compaction by every trigger, with a summariser that works and one that does not.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, pending};

use super::lifecycle;
use crate::conform::Case;
use crate::conform::bench::Bench;
use crate::conform::problem::{Stop, Trial, judge, problem};
use creel::model::{Completion, Model, ModelError, Overflow, Reply};
use creel::{Recovery, Rule};

pub async fn owned(bench: &Bench, case: &Case) -> Trial {
    if !bench.info()?.owns_compaction {
        return Err(Stop::Skip("it does not own compaction"));
    }
    let mut run = bench.start(case.budget).await?;
    let contexts = run.live(&case.messages).await?;
    run.restart().await?;
    // The guard excuses an engine that got no summary, but here the summariser works.
    let over = Vec::from_iter(contexts.iter().filter(|it| it.planned_tokens > it.budget));
    let mut findings = over.iter().flat_map(|context| &context.findings);
    match findings.find(|finding| finding.rule == Rule::FailedSummary) {
        Some(failure) if over.len() > contexts.len() / 4 => {
            let (over, all) = (over.len(), contexts.len());
            let why = failure.detail.as_deref().unwrap_or_default();
            let detail =
                format!("{over} of {all} plans were over budget, for lack of a summary {why}");
            Err(problem("no-compaction", detail))
        }
        _ if contexts.is_empty() => Err(lifecycle::NOTHING_FITS),
        _ => Ok(()),
    }
}

pub async fn delegated(bench: &Bench, case: &Case) -> Trial {
    if bench.info()?.owns_compaction {
        return Err(Stop::Skip("it owns compaction"));
    }
    let contexts = bench.start(case.budget).await?.live(&case.messages).await?;
    match contexts
        .last()
        .filter(|last| last.planned_tokens > last.budget)
    {
        Some(last) => Err(problem(
            "ignored-view",
            format!(
                "it still planned {} tokens for a budget of {}",
                last.planned_tokens, last.budget
            ),
        )),
        None => Ok(()),
    }
}

/// Asks twice, since the second time there is usually nothing left to do.
pub async fn manual(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.load(&case.messages)?;
    for _ in 0..2 {
        run.compact().await?;
        run.look().await?;
    }
    Ok(())
}

pub async fn overflow(bench: &Bench, case: &Case) -> Trial {
    let mut run = bench.start(case.budget).await?;
    run.live(&case.messages).await?;
    for _ in 0..2 {
        if let Recovery::Retry(context) = run.session.recover(Overflow::default()).await? {
            judge(&context.findings)?;
        }
        run.judge()?;
    }
    Ok(())
}

/// The model is down for half of the conversation, and then summaries can be had again.
pub async fn failing_summariser(bench: &Bench, case: &Case) -> Trial {
    let (first, second) = case.messages.split_at(case.messages.len() / 2);
    let mut run = bench.start(case.budget).await?;
    run.session.use_model(Arc::new(Broken::Down));
    run.live(first).await?;
    run.compact().await?;
    run.restart().await?;
    run.compact().await?;
    run.live(second).await.map(drop)
}

pub async fn slow_summariser(bench: &Bench, case: &Case) -> Trial {
    let bench = bench.with_deadline(Duration::from_millis(10));
    let mut run = bench.start(case.budget).await?;
    run.session.use_model(Arc::new(Broken::Silent));
    run.load(&case.messages)?;
    run.ask().await?;
    run.end_turn().await?;
    run.compact().await.map(drop)
}

enum Broken {
    Down,
    Silent,
}

impl Model for Broken {
    fn complete(&self, _request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        match self {
            Self::Down => Box::pin(async { Err(ModelError::Unavailable("it is down".into())) }),
            Self::Silent => Box::pin(pending()),
        }
    }
}
