//! Summaries that the host can vouch for, from a provider, a model, or `extractive`.
//!
//! Whoever writes it, a summary is whole, shorter than its source, at most twice its target, and
//! ready before one deadline. Anything less is an error, and nothing is stored. `extractive`
//! serves only where no model is configured: a worse summary would outlive the outage.

mod chunk;
mod fold;
mod guest;
mod memory;
mod meter;
mod prompt;
mod quality;
mod writer;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use guest::CHUNK_TOKENS as PROVIDER_SOURCE_TOKENS;
pub use meter::{Ledger, Meter, Spend};

use crate::config::{Compaction, Config};
use crate::model::Model;
use crate::sandbox::wit::{CompletionRequest, IdentifierPolicy, Passage};
use crate::sandbox::{Policy, ProviderGuest};
use guest::GuestWriter;
use quality::Size;
use writer::Writers;

/// One summary to write.
#[derive(Clone, Debug)]
pub struct Job {
    /// The text, oldest first.
    pub source: Vec<Passage>,
    /// A summary of what came before, to be folded in.
    pub previous: Option<String>,
    /// What to focus on.
    pub instructions: Option<String>,
    /// The length to aim for.
    pub target_tokens: u32,
}

/// Why there is no summary.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SummaryError {
    /// It would take more model calls or tokens than are allowed.
    #[error("the {name} limit of {value} was reached")]
    Limit {
        /// The limit, as the settings spell it.
        name: &'static str,
        /// Its value.
        value: u64,
    },
    /// The summariser is down, slow, or gave an unusable answer.
    #[error("{0}")]
    Unavailable(String),
}

/// Writes summaries and makes every other model call that is not a reply to the user.
#[derive(Clone)]
pub struct Summarizer {
    settings: Arc<Settings>,
    writers: Arc<Writers>,
}

struct Settings {
    config: Config,
    provider: Option<GuestWriter>,
    extractive: GuestWriter,
}

impl Summarizer {
    /// A callback, if there is one, takes every model call, and the settings' servers get none.
    pub(crate) fn new(
        config: &Config,
        callback: Option<Arc<dyn Model>>,
        provider: Option<(ProviderGuest, Arc<Policy>)>,
        extractive: (ProviderGuest, Arc<Policy>),
    ) -> Self {
        Self {
            writers: Arc::new(Writers::new(config, callback)),
            settings: Arc::new(Settings {
                config: config.clone(),
                provider: provider.map(GuestWriter::from),
                extractive: extractive.into(),
            }),
        }
    }

    /// The same settings, with another callback.
    pub(crate) fn with_callback(&self, callback: Arc<dyn Model>) -> Self {
        Self {
            settings: self.settings.clone(),
            writers: Arc::new(Writers::new(&self.settings.config, Some(callback))),
        }
    }

    /// A digest of all that decides a summary: the job, the settings, and who writes it.
    pub(crate) fn cache_key(&self, job: &Job) -> [u8; 32] {
        let mut digest = self.terms_digest(job);
        chunk::digest(&mut digest, &job.source);
        digest.finalize().into()
    }

    /// Whether there is a model to write summaries.
    pub(crate) fn uses_model(&self) -> bool {
        !self.writers.summaries.is_empty()
    }

    /// Writes a summary.
    pub async fn summarize(&self, job: &Job, meter: &Arc<Meter>) -> Result<String, SummaryError> {
        let size = Size::of(job)?;
        let summary = self.in_time(self.draft(job, size, meter)).await?;
        Ok(match self.compaction().identifiers {
            IdentifierPolicy::Strict => {
                let instructions = self.instructions(job);
                quality::enforce_identifiers(&summary, job, instructions.as_deref(), size)?
            }
            _ => summary,
        })
    }

    /// Puts a guest's own question to the model that writes summaries.
    pub(crate) async fn complete(
        &self,
        request: CompletionRequest,
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let answer =
            (self.writers.summaries).first_to_answer(|writer| writer.answer(&request, meter));
        self.in_time(answer).await
    }

    /// Has the model note what is worth remembering, and appends that to today's file in the
    /// workspace's `memory` folder. With no model it does nothing.
    pub(crate) async fn flush_memory(
        &self,
        source: Vec<Passage>,
        workspace: &Path,
        meter: &Arc<Meter>,
    ) -> Result<(), SummaryError> {
        let (config, chain) = (&self.settings.config, &self.writers.notes);
        if chain.is_empty() || source.is_empty() {
            return Ok(());
        }
        let request = config.compaction.memory_flush.prompt.as_deref();
        let notes = chain.first_to_answer(|writer| memory::notes(writer, &source, request, meter));
        match self.in_time(notes).await? {
            Some(notes) => memory::append(workspace, config.time_zone.clone(), notes).await,
            None => Ok(()),
        }
    }

    async fn draft(
        &self,
        job: &Job,
        size: Size,
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let Settings {
            provider,
            extractive,
            ..
        } = &*self.settings;
        if let Some(provider) = provider {
            match provider.summarize(self, job, size, meter).await {
                Ok(summary) => return Ok(summary),
                Err(error) => tracing::warn!("{error}; using the built-in summariser"),
            }
        }
        let chain = &self.writers.summaries;
        if chain.is_empty() {
            return extractive.summarize(self, job, size, meter).await;
        }
        (chain.first_to_answer(|writer| fold::summarize(self, writer, job, size, meter))).await
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, SummaryError>>,
    ) -> Result<T, SummaryError> {
        let deadline = self.compaction().timeout;
        (tokio::time::timeout(deadline, work).await).unwrap_or_else(|_| {
            let problem = format!("no answer within compaction.timeoutSeconds ({deadline:?})");
            Err(SummaryError::Unavailable(problem))
        })
    }

    fn compaction(&self) -> &Compaction {
        &self.settings.config.compaction
    }

    /// The operator's standing instructions, then the job's.
    fn instructions(&self, job: &Job) -> Option<String> {
        let both = [&self.compaction().custom_instructions, &job.instructions];
        let given = both
            .into_iter()
            .flatten()
            .filter(|text| !text.trim().is_empty());
        given
            .cloned()
            .reduce(|first, second| first + "\n" + &second)
    }

    /// Everything in the cache key but the source.
    fn terms_digest(&self, job: &Job) -> Sha256 {
        let Settings {
            provider,
            extractive,
            ..
        } = &*self.settings;
        let terms = (
            provider.as_ref().map(GuestWriter::identity),
            extractive.identity(),
            self.writers.summaries.names(),
            (self.compaction().mode, &self.compaction().identifiers),
            (self.instructions(job), &job.previous, job.target_tokens),
        );
        Sha256::new_with_prefix(format!("{terms:?}"))
    }
}
