//! A session's summaries: each is written once, whether it is waited for or prepared ahead.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::task::Poll;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::history::History;
use super::spend::Account;
use crate::log::Log;
use crate::message::Message;
use crate::sandbox::Policy;
use crate::sandbox::wit::{CompletionRequest, Passage, Place, Source, SummaryRequest};
use crate::store::{Result, SessionId, Store};
use crate::summary::{Attributions, Job, Meter, Spend, Summarizer, SummaryError};
use creel_support::blocking::{in_background, off_thread};

/// Several times the largest window of any model.
const SOURCE_BYTES: usize = 16 << 20;
const NOT_STORED: &str = "no model is asked in a preview, or for a session that is not stored";
/// Preparing is a hint, so what does not fit this queue is left for when it is needed.
const QUEUE: u32 = 16;
/// How many summaries a session writes at once, and how many of those may be prepared ones.
const AT_ONCE: usize = 12;
const PREPARED_AT_ONCE: usize = 4;

/// It is shared by the clones of a handle and by the work that they left in the background.
#[derive(Clone)]
pub struct Summaries {
    pub summarizer: Summarizer,
    store: Store,
    name: Arc<str>,
    /// None while there is no stored session, and then no model is asked.
    session: Option<SessionId>,
    /// Whether a person has asked for summaries again, so that none may come from the cache.
    is_afresh: bool,
    shared: Arc<Shared>,
}

struct Shared {
    account: Account,
    /// A lock for each summary that is being written, so that a second asker waits for the first.
    writing: Mutex<HashMap<[u8; 32], Weak<tokio::sync::Mutex<()>>>>,
    queue: Arc<Semaphore>,
    preparing: Semaphore,
    asking: Semaphore,
}

impl Summaries {
    pub fn new(
        summarizer: &Summarizer,
        store: &Store,
        name: &str,
        session: Option<SessionId>,
    ) -> Self {
        Self {
            summarizer: summarizer.clone(),
            store: store.clone(),
            name: name.into(),
            session,
            is_afresh: false,
            shared: Arc::new(Shared {
                account: Account::default(),
                writing: Mutex::default(),
                queue: Arc::new(Semaphore::new(QUEUE as usize)),
                preparing: Semaphore::new(PREPARED_AT_ONCE),
                asking: Semaphore::new(AT_ONCE),
            }),
        }
    }

    /// Takes over what a history has just read from the store.
    pub fn follow(&mut self, history: &History) -> Result<()> {
        if self.session != history.id() {
            *self = Self::new(&self.summarizer, &self.store, &self.name, history.id());
        }
        self.shared.account.follow(&history.records)
    }

    /// A handle that writes every summary anew, and replaces what the cache holds.
    pub fn afresh(&self) -> Self {
        Self {
            is_afresh: true,
            ..self.clone()
        }
    }

    pub fn spent(&self) -> Spend {
        self.shared.account.ledger.lock().spent()
    }

    pub fn meter(&self, policy: &Policy) -> Arc<Meter> {
        Meter::new(self.shared.account.ledger.clone(), &policy.limits)
    }

    pub fn save_spend(&self) -> Result<()> {
        let save = |session| self.shared.account.save(&self.store, session);
        self.session.map_or(Ok(()), save)
    }

    pub async fn save_spend_async(&self) -> Result<()> {
        if !self.shared.account.is_unsaved() {
            return Ok(());
        }
        let summaries = self.clone();
        off_thread(move || summaries.save_spend()).await
    }

    /// Clipping, counting and checking a source take long enough to hold other sessions up.
    pub async fn write(
        &self,
        log: &Log,
        request: SummaryRequest,
        meter: &Arc<Meter>,
    ) -> Result<Result<String, SummaryError>> {
        let (summaries, log, meter) = (self.clone(), log.clone(), meter.clone());
        in_background(async move { summaries.find_or_write(&log, request, &meter).await }).await
    }

    /// Puts a guest's own question to the model.
    pub async fn complete(
        &self,
        request: CompletionRequest,
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        self.ask(self.summarizer.complete(request, meter)).await
    }

    /// Has the model answer a question from these messages, each with the number to cite it by.
    pub async fn answer(
        &self,
        question: String,
        messages: Vec<(usize, Place, Message)>,
        policy: &Policy,
    ) -> Result<String, SummaryError> {
        let (summaries, meter) = (self.clone(), self.meter(policy));
        in_background(async move {
            let answer = summaries.summarizer.answer(&question, &messages, &meter);
            summaries.ask(answer).await
        })
        .await
    }

    pub async fn flush_memory(
        &self,
        source: Vec<Passage>,
        attributions: Attributions,
        workspace: &Path,
        meter: Arc<Meter>,
    ) -> Result<(), SummaryError> {
        (self.ask(
            self.summarizer
                .flush_memory(source, attributions, workspace, &meter),
        ))
        .await
    }

    /// Does work that sends a session's text to a model, for as long as the session is stored.
    ///
    /// Any process may forget the session, so the store is asked each time that the work is about
    /// to go on. That is before every chunk, retry and fallback.
    async fn ask<T>(
        &self,
        work: impl Future<Output = Result<T, SummaryError>>,
    ) -> Result<T, SummaryError> {
        let _place = self.shared.asking.acquire().await;
        let mut work = std::pin::pin!(work);
        let guarded = std::future::poll_fn(|context| {
            let problem = match self.store.head(&self.name) {
                Ok(Some(head)) if Some(head.id) == self.session => {
                    return work.as_mut().poll(context);
                }
                Ok(_) => NOT_STORED.into(),
                Err(error) => error.to_string(),
            };
            Poll::Ready(Err(SummaryError::Unavailable(problem)))
        });
        guarded.await
    }

    async fn find_or_write(
        &self,
        log: &Log,
        request: SummaryRequest,
        meter: &Arc<Meter>,
    ) -> Result<Result<String, SummaryError>> {
        let Some(session) = self.session else {
            return Ok(Err(SummaryError::Unavailable(NOT_STORED.into())));
        };
        let source = match request.source {
            Source::Passages(passages) => Some(passages),
            Source::Messages(clip) => {
                let range = clip.range.start..clip.range.end;
                log.summary_source(range, clip.tokens, SOURCE_BYTES).await?
            }
        };
        let Some(source) = source else {
            let problem = format!("the text to summarise is over {} MiB", SOURCE_BYTES >> 20);
            return Ok(Err(SummaryError::Unavailable(problem)));
        };
        let job = Job {
            attributions: Attributions::read(log, &source)?,
            source,
            previous: request.previous,
            instructions: request.instructions,
            target_tokens: request.target_tokens,
        };

        let key = self.summarizer.cache_key(&job);
        let lock = self.lock(key);
        let _writing = lock.lock().await;
        let look_up = |key: &[u8]| log.store().summary(session, key);
        if !self.is_afresh
            && let Some(summary) = self.summarizer.cached(&job, look_up)?
        {
            return Ok(Ok(summary));
        }
        let summary = self.ask(self.summarizer.summarize(&job, meter)).await;
        if let Ok(summary) = &summary {
            log.store().add_summary(session, &key, summary)?;
        }
        Ok(summary)
    }

    /// Writes summaries in the background. A failure costs nothing: whoever needs one asks again.
    pub fn prepare(&self, log: &Log, requests: Vec<SummaryRequest>, policy: &Policy) {
        if requests.is_empty() || self.session.is_none() {
            return;
        }
        let (meter, deadline) = (self.meter(policy), policy.model_wait);
        for request in requests {
            let Ok(place) = self.shared.queue.clone().try_acquire_owned() else {
                return;
            };
            let (summaries, log, meter) = (self.clone(), log.clone(), meter.clone());
            tokio::spawn(async move {
                let _held = (place, summaries.shared.preparing.acquire().await);
                let written =
                    tokio::time::timeout(deadline, summaries.write(&log, request, &meter));
                let is_written = matches!(written.await, Ok(Ok(Ok(_))));
                if summaries.save_spend_async().await.is_err() || !is_written {
                    tracing::debug!("a summary could not be prepared in the background");
                }
            });
        }
    }

    pub async fn settle(&self) {
        drop(self.shared.queue.acquire_many(QUEUE).await);
    }

    fn lock(&self, key: [u8; 32]) -> Arc<tokio::sync::Mutex<()>> {
        let mut writing = self.shared.writing.lock();
        writing.retain(|_, lock| lock.strong_count() > 0);
        writing
            .get(&key)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let lock = Arc::default();
                writing.insert(key, Arc::downgrade(&lock));
                lock
            })
    }
}

pub fn out_of_time(policy: &Policy) -> SummaryError {
    SummaryError::Limit {
        name: "timeoutSeconds",
        value: policy.model_wait.as_secs(),
    }
}
