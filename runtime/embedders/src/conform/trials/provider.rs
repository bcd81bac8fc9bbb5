//! A compaction provider's summaries, as they are before the host repairs them.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::cost::within_half;
use super::growth::FUEL_SLACK;
use crate::conform::Case;
use crate::conform::bench::Bench;
use crate::conform::problem::{Stop, Trial, problem};
use creel::PROVIDER_SOURCE_TOKENS;
use creel::message::Message;
use creel::sandbox::wit::{
    CompletionRequest, Grant, IdentifierPolicy, ModelError, Passage, SummarizeRequest, Voice,
};
use creel::sandbox::{Call, Cause, Hook, Host, NoSession, Outcome};
use creel::{identifiers, tokens};

/// Ten times the source may burn this many times the fuel.
const MOST_GROWTH: u64 = 20;
const EARLIER_PATH: &str = "docs/decisions/0007-retry-policy.md";
const PATH: &str = "services/billing/src/invoice_totals.rs";

pub async fn summary(bench: &Bench, case: &Case) -> Trial {
    let request = request(bench, &case.messages, case.budget).await?;
    let source: u32 = request
        .source
        .iter()
        .map(|it| tokens::count(&it.text))
        .sum();
    // The host asks for no summary of what is already as short as one.
    if source <= case.budget {
        return Err(Stop::Skip("the conversation is no longer than the target"));
    }
    let summary = summarize(bench, &request, StandIn).await?.result?;
    let (length, target) = (tokens::count(&summary), case.budget);
    if summary.trim().is_empty() {
        return Err(problem("empty-summary", "it answered with no text"));
    }
    if length >= source || length > target.saturating_mul(2) {
        let detail = format!("{length} tokens, for a source of {source} and a target of {target}");
        return Err(problem("long-summary", detail));
    }
    Ok(())
}

pub async fn odd_input(bench: &Bench, case: &Case) -> Trial {
    let request = request(bench, &case.messages, case.budget).await?;
    no_crash(summarize(bench, &request, StandIn).await?)
}

pub async fn no_model(bench: &Bench, case: &Case) -> Trial {
    if !bench.policy.grants.contains(&Grant::Complete) {
        return Err(Stop::Skip("it does not ask for a model"));
    }
    let request = request(bench, &case.messages, case.budget).await?;
    no_crash(summarize(bench, &request, NoSession).await?)
}

pub async fn previous(bench: &Bench, case: &Case) -> Trial {
    let mut request = request(bench, &case.messages, case.budget).await?;
    request.previous = Some(format!(
        "We decided to retry twice, as {EARLIER_PATH} says."
    ));
    keeps(bench, &request, EARLIER_PATH, "lost-summary").await
}

pub async fn identifiers(bench: &Bench, case: &Case) -> Trial {
    let mut request = request(bench, &case.messages, case.budget).await?;
    let passage = Passage {
        seq: None,
        voice: Voice::User,
        text: format!("Fix the rounding in {PATH} next."),
    };
    request.source.insert(request.source.len() / 2, passage);
    keeps(bench, &request, PATH, "lost-identifier").await
}

pub async fn headroom(bench: &Bench, case: &Case) -> Trial {
    let request = request(bench, &case.messages, case.budget).await?;
    let Outcome { result, usage } = summarize(bench, &request, StandIn).await?;
    result?;
    within_half(Hook::Summarize, usage, &bench.policy.limits)
}

pub async fn growth(bench: &Bench, case: &Case) -> Trial {
    let mut request = request(bench, &case.messages, case.budget).await?;
    let Outcome { result, usage } = summarize(bench, &request, StandIn).await?;
    // A call that was cut short has not shown what it would burn.
    let long = result.map(|_| usage.fuel)?;
    request.source.truncate(request.source.len() / 10);
    let short = summarize(bench, &request, StandIn).await?.usage.fuel;
    if long <= short * MOST_GROWTH + FUEL_SLACK {
        return Ok(());
    }
    let detail = format!("it burnt {short} fuel on a tenth of the source, and {long} on all");
    Err(problem("growing-fuel", detail))
}

async fn keeps(bench: &Bench, request: &SummarizeRequest, path: &str, rule: &str) -> Trial {
    match summarize(bench, request, StandIn)
        .await?
        .result?
        .contains(path)
    {
        true => Ok(()),
        false => Err(problem(rule, format!("the summary does not name {path}"))),
    }
}

/// Returning an error is a provider's way to say that it cannot help.
fn no_crash(outcome: Outcome<String>) -> Trial {
    match outcome.result {
        Err(failure) if !matches!(failure.cause, Cause::Error(_) | Cause::Unavailable(_)) => {
            Err(failure.into())
        }
        _ => Ok(()),
    }
}

/// The first request that the host would make for these messages.
async fn request(bench: &Bench, messages: &[Message], target: u32) -> Trial<SummarizeRequest> {
    let runtime = bench.runtime().await?;
    let mut session = runtime.session("source", &runtime.engine("legacy").await?)?;
    session.append(messages.iter().cloned())?;
    let log = session.log();
    let source = log
        .summary_source(0..log.len(), u32::MAX, usize::MAX)
        .await?;
    let mut room = PROVIDER_SOURCE_TOKENS;
    let fit = |mut passage: Passage| {
        (room > 0).then(|| {
            passage
                .text
                .truncate(tokens::head(&passage.text, room).len());
            room = room.saturating_sub(tokens::count(&passage.text));
            passage
        })
    };
    Ok(SummarizeRequest {
        source: source.into_iter().flatten().map_while(fit).collect(),
        previous: None,
        instructions: None,
        identifiers: IdentifierPolicy::Strict,
        target_tokens: target,
    })
}

async fn summarize(
    bench: &Bench,
    request: &SummarizeRequest,
    host: impl Host + 'static,
) -> Trial<Outcome<String>> {
    let call = Call {
        policy: Arc::new(bench.policy.clone()),
        host: Arc::new(host),
    };
    Ok(bench.provider()?.summarize(call, request).await)
}

/// A model that answers with the identifiers that it was shown, so that a provider which passes its
/// source on keeps them.
struct StandIn;

impl Host for StandIn {
    fn complete(
        &self,
        request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        let shown = request.system.unwrap_or_default() + "\n" + &request.prompt;
        let found: Vec<_> = identifiers::find(&shown).collect();
        let answer = format!("The conversation mentions: {}", found.join(" "));
        let answer = tokens::head(&answer, request.max_tokens / 2).to_owned();
        Box::pin(async { Ok(Ok(answer)) })
    }
}
