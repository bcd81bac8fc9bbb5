//! Checked summaries, from a provider, a model, or `extractive`.
//!
//! Whoever writes it, a summary is whole, about its source, shorter than it, at most twice its
//! target, free of credentials, and ready before one deadline. Anything less is an error, and
//! nothing is stored. `extractive` serves only where no model is configured, because its poorer
//! summary would stay long after a model's outage had ended.

mod account;
mod allowance;
mod answer;
mod attribution;
mod chunk;
mod fitted;
mod fold;
mod guest;
mod job;
mod key;
mod memory;
mod meter;
mod phrases;
mod prompt;
mod quality;
mod relevance;
mod writer;

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;

pub(crate) use account::{Account, Accounts};
pub use attribution::Attributions;
pub use guest::CHUNK_TOKENS as PROVIDER_SOURCE_TOKENS;
pub use job::Job;
pub use meter::{Ledger, Meter, Spend};
pub(crate) use relevance::is_refusal;

use crate::config::{Compaction, Config};
use crate::model::Model;
use crate::sandbox::wit::{CompletionRequest, IdentifierPolicy, Passage};
use crate::sandbox::{Policy, ProviderGuest};
use crate::secrets;
use guest::GuestWriter;
use key::Key;
use quality::Size;
use writer::Writers;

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

impl SummaryError {
    /// Whether the engine has used up what the size of its conversation allows.
    pub(crate) fn is_overspend(&self) -> bool {
        matches!(self, Self::Limit { name, .. } if *name == allowance::SPEND_LIMIT)
    }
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
    /// If the embedder gives a callback, every model call goes to it and none to a server.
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
                provider: provider.map(GuestWriter::new),
                extractive: GuestWriter::new(extractive),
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
        Key::before_source(self, job).with_source(job, &job.source)
    }

    /// Whether there is a model to write summaries.
    pub(crate) fn uses_model(&self) -> bool {
        !self.writers.summaries.is_empty()
    }

    /// The job's summary, if `look_up` finds one in the cache.
    pub(crate) fn cached<E>(
        &self,
        job: &Job,
        look_up: impl Fn(&[u8]) -> Result<Option<String>, E>,
    ) -> Result<Option<String>, E> {
        if let Some(summary) = look_up(&self.cache_key(job))? {
            return Ok(Some(summary));
        }
        // Format 1 stored whatever a model answered, so its entries are checked as they are used.
        let unchecked = look_up(&key::of_format_1(self, job))?;
        Ok(unchecked.filter(|summary| {
            let is_relevant =
                relevance::check(summary, job.previous.as_deref(), &job.source).is_ok();
            is_relevant && job.secrets().mask(summary) == summary.as_str()
        }))
    }

    /// Writes a summary. No credential in the job reaches the writer or the summary.
    pub async fn summarize(&self, job: &Job, meter: &Arc<Meter>) -> Result<String, SummaryError> {
        let job = &job.masked();
        let size = Size::of(job)?;
        let draft = self.before_deadline(self.draft(job, size, meter)).await?;
        let summary = secrets::mask(&draft).into_owned();
        size.check(&summary).map_err(SummaryError::Unavailable)?;
        Ok(match self.compaction().identifiers {
            IdentifierPolicy::Strict => {
                let instructions = self.instructions(job);
                quality::enforce_identifiers(&summary, job, instructions.as_deref(), size)?
            }
            _ => summary,
        })
    }

    /// Sends a guest's own prompt to the model that writes summaries.
    pub(crate) async fn complete(
        &self,
        request: CompletionRequest,
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let answer =
            (self.writers.summaries).first_to_answer(|writer| writer.answer(&request, meter));
        self.before_deadline(answer).await
    }

    /// Has the model note what is worth remembering, and appends that to today's file in the
    /// workspace's `memory` folder. With no model it does nothing.
    pub(crate) async fn flush_memory(
        &self,
        source: Vec<Passage>,
        attributions: Attributions,
        workspace: &Path,
        meter: &Arc<Meter>,
    ) -> Result<(), SummaryError> {
        let (config, chain) = (&self.settings.config, &self.writers.notes);
        if chain.is_empty() || source.is_empty() {
            return Ok(());
        }
        let job = Job {
            source,
            attributions,
            instructions: config.compaction.memory_flush.prompt.clone(),
            ..Job::default()
        };
        let (job, zone) = (job.masked(), self.time_zone());
        let notes = chain.first_to_answer(|writer| memory::notes(writer, &job, &zone, meter));
        match self.before_deadline(notes).await? {
            Some(notes) => memory::append(workspace, zone, notes).await,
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
                Err(error) if error.is_overspend() => return Err(error),
                Err(error) => tracing::warn!("{error}; using the built-in summariser"),
            }
        }
        let chain = &self.writers.summaries;
        if chain.is_empty() {
            return extractive.summarize(self, job, size, meter).await;
        }
        (chain.first_to_answer(|writer| fold::summarize(self, writer, job, size, meter))).await
    }

    async fn before_deadline<T>(
        &self,
        work: impl Future<Output = Result<T, SummaryError>>,
    ) -> Result<T, SummaryError> {
        let deadline = self.compaction().timeout;
        (tokio::time::timeout(deadline, work).await).unwrap_or_else(|_| {
            let problem = format!("no answer within compaction.timeoutSeconds ({deadline:?})");
            Err(SummaryError::Unavailable(problem))
        })
    }

    fn time_zone(&self) -> TimeZone {
        (self.settings.config.time_zone.clone()).unwrap_or_else(TimeZone::system)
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
}
