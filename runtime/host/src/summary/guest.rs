//! A summary by a compaction provider in the sandbox.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::future::BoxFuture;

use super::chunk::Cursor;
use super::quality::Size;
use super::{Job, Meter, Summarizer, SummaryError, relevance};
use crate::sandbox::wit::{CompletionRequest, ModelError, SummarizeRequest};
use crate::sandbox::{Call, Cause, Host, Policy, ProviderGuest};
use crate::tokens;

/// The most that one call is given, so that any source fits a guest's fuel and memory.
pub const CHUNK_TOKENS: u32 = 100_000;

pub(super) struct GuestWriter {
    guest: ProviderGuest,
    policy: Arc<Policy>,
    /// `extractive` only quotes its source, so its summaries are about that source.
    only_quotes: bool,
}

impl GuestWriter {
    pub fn new((guest, policy): (ProviderGuest, Arc<Policy>)) -> Self {
        Self {
            guest,
            // No installed component or file can take a built-in's name.
            only_quotes: &*policy.name == "extractive",
            policy,
        }
    }

    /// Its digest and its settings, on which its answers depend besides the request.
    pub fn identity(&self) -> (&str, &str) {
        (self.guest.digest(), &self.policy.config)
    }

    pub async fn summarize(
        &self,
        summarizer: &Summarizer,
        job: &Job,
        size: Size,
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let failure = |problem: String| {
            SummaryError::Unavailable(format!("provider {}: {problem}", self.policy.name))
        };
        let (mut cursor, mut previous) = (Cursor::default(), job.previous.clone());
        let mut previous_tokens = previous.as_deref().map_or(0, tokens::count);
        loop {
            let chunk = cursor.chunk(&job.source, &job.attributions, CHUNK_TOKENS);
            let request = SummarizeRequest {
                source: (job.attributions).interleave(&chunk.passages, &summarizer.time_zone()),
                previous,
                instructions: summarizer.instructions(job),
                identifiers: summarizer.compaction().identifiers.clone(),
                target_tokens: size.target,
            };
            let read = chunk.tokens + previous_tokens;
            let draw = meter.draw(read.into())?;
            let host = Arc::new(ProviderHost {
                summarizer: summarizer.clone(),
                meter: meter.clone(),
                asked: AtomicBool::new(false),
            });
            let call = Call {
                policy: self.policy.clone(),
                host: host.clone(),
            };
            let outcome = self.guest.summarize(call, &request).await;
            let summary = outcome.result.map_err(|error| failure(error.to_string()))?;
            let summary = summary.trim().to_owned();
            let written = size.check(&summary).map_err(failure)?;
            if !self.only_quotes {
                relevance::check(&summary, request.previous.as_deref(), &chunk.passages)
                    .map_err(|problem| failure(problem.into()))?;
            }
            // If the provider asked a model, the meter has counted that call already.
            if !host.asked.load(Relaxed) {
                meter.record(read, written);
                draw.settle((read + written).into());
            }
            if chunk.is_last {
                return Ok(summary);
            }
            (cursor, previous, previous_tokens) = (chunk.next, Some(summary), written);
            tokio::task::yield_now().await;
        }
    }
}

/// A provider sees no session. All that it can reach is the model, if that was granted.
struct ProviderHost {
    summarizer: Summarizer,
    meter: Arc<Meter>,
    asked: AtomicBool,
}

impl Host for ProviderHost {
    fn complete(
        &self,
        request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async move {
            let answer = self.summarizer.complete(request, &self.meter).await;
            self.asked.fetch_or(answer.is_ok(), Relaxed);
            // Reaching a limit ends the provider's call. Any other error is returned to it.
            match answer {
                Ok(text) => Ok(Ok(text)),
                Err(SummaryError::Limit { name, value }) => Err(Cause::Limit { name, value }),
                Err(SummaryError::Unavailable(why)) => Ok(Err(ModelError::Unavailable(why))),
            }
        })
    }
}
