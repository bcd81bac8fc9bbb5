//! A session's summaries: each is written once, whether it is waited for or prepared ahead.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::Poll;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::history::{History, parse};
use crate::guard::{Fault, Finding, Rule};
use crate::log::Log;
use crate::message::Message;
use crate::runtime::Runtime;
use crate::sandbox::Policy;
use crate::sandbox::wit::{CompletionRequest, Grant, Passage, Place, Source, SummaryRequest};
use crate::store::{Result, SessionId, Store, StoreError};
use crate::summary::{
    Account, Accounts, Attributions, Job, Meter, Spend, Summarizer, SummaryError,
};
use creel_support::blocking::{in_background, off_thread};

/// The memo that names the session whose limits on spending a fork shares.
pub const PAYER: &str = "payer";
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
    accounts: Arc<Accounts>,
    name: Arc<str>,
    /// None while there is no stored session, and then no model is asked.
    session: Option<SessionId>,
    /// Whether a person has asked for summaries again, so that none may come from the cache.
    is_afresh: bool,
    shared: Arc<Shared>,
}

struct Shared {
    account: Arc<Account>,
    /// The account that limits are held to. It is the same one, except in a fork.
    payer: Arc<Account>,
    /// Whether the last summary that was tried came to nothing.
    is_failing: AtomicBool,
    overspend: Mutex<Option<Finding>>,
    /// A lock for each summary that is being written, so that a second asker waits for the first.
    writing: Mutex<HashMap<[u8; 32], Weak<tokio::sync::Mutex<()>>>>,
    queue: Arc<Semaphore>,
    preparing: Semaphore,
    asking: Semaphore,
}

impl Shared {
    fn new(account: Arc<Account>, payer: Arc<Account>) -> Arc<Self> {
        Arc::new(Self {
            account,
            payer,
            is_failing: AtomicBool::new(false),
            overspend: Mutex::default(),
            writing: Mutex::default(),
            queue: Arc::new(Semaphore::new(QUEUE as usize)),
            preparing: Semaphore::new(PREPARED_AT_ONCE),
            asking: Semaphore::new(AT_ONCE),
        })
    }
}

impl Summaries {
    pub fn new(runtime: &Runtime, name: &str) -> Self {
        Self {
            summarizer: runtime.summarizer().clone(),
            store: runtime.0.store.clone(),
            accounts: runtime.0.accounts.clone(),
            name: name.into(),
            session: None,
            shared: Shared::new(Arc::default(), Arc::default()),
            is_afresh: false,
        }
    }

    /// Takes over what a history has just read from the store.
    pub fn follow(&mut self, history: &History) -> Result<()> {
        if self.session != history.id() {
            self.session = history.id();
            let payer = self.session.and(parse(history.records.get(PAYER))?);
            let account = |id: Option<_>| id.map_or_else(Arc::default, |id| self.accounts.of(id));
            self.shared = Shared::new(account(self.session), account(payer.or(self.session)));
        }
        self.shared.account.reload(&self.store)
    }

    /// What a fork's [`PAYER`] memo is to hold.
    pub fn payer_memo(&self) -> String {
        serde_json::json!(self.shared.payer.session).to_string()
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

    /// A meter for what the host itself asks a model: only the limits for a call and an hour apply.
    pub fn meter(&self, policy: &Policy) -> Arc<Meter> {
        self.meter_with(policy, None)
    }

    /// A meter for what an engine asks. Without the `complete` grant, it may spend what the size of
    /// the conversation allows, and then `spare_tokens` more.
    pub fn engine_meter(&self, policy: &Policy, spare_tokens: u64) -> Arc<Meter> {
        let is_trusted = policy.grants.contains(&Grant::Complete);
        self.meter_with(policy, (!is_trusted).then_some(spare_tokens))
    }

    fn meter_with(&self, policy: &Policy, spare: Option<u64>) -> Arc<Meter> {
        let Shared { account, payer, .. } = &*self.shared;
        Meter::sharing(
            account.ledger.clone(),
            payer.ledger.clone(),
            &policy.limits,
            spare,
        )
    }

    /// The finding, if the engine was refused a summary for its spending since this was last asked.
    pub fn take_overspend(&self) -> Option<Finding> {
        self.shared.overspend.lock().take()
    }

    pub fn save_spend(&self) -> Result<()> {
        self.shared.account.save(&self.store)?;
        self.shared.payer.save(&self.store)
    }

    pub async fn save_spend_async(&self) -> Result<()> {
        if !self.shared.account.is_unsaved() && !self.shared.payer.is_unsaved() {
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
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let (summaries, meter) = (self.clone(), meter.clone());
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
        let unread = |error: StoreError| SummaryError::Unavailable(error.to_string());
        self.shared.payer.reload(&self.store).map_err(unread)?;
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
        meter.credit(tokens_by_log(log)?);
        let summary = self.ask(self.summarizer.summarize(&job, meter)).await;
        if let Ok(summary) = &summary {
            log.store()
                .add_summary((session, log.conversation()), &key, summary)?;
        }
        self.note_outcome(summary.as_ref().err());
        Ok(summary)
    }

    /// An allowance that went on answers which could not be used is not held against the engine.
    fn note_outcome(&self, error: Option<&SummaryError>) {
        let Shared {
            is_failing,
            overspend,
            ..
        } = &*self.shared;
        match error {
            Some(error) if error.is_overspend() => {
                let finding = Finding::new(Rule::Overspend, None, Fault::Engine).because(error);
                *overspend.lock() = (!is_failing.load(Relaxed)).then_some(finding);
            }
            _ => is_failing.store(error.is_some(), Relaxed),
        }
    }

    /// Writes summaries in the background. A failure costs nothing: whoever needs one asks again.
    pub fn prepare(&self, log: &Log, requests: Vec<SummaryRequest>, policy: &Policy) {
        if requests.is_empty() || self.session.is_none() {
            return;
        }
        let (meter, deadline) = (self.engine_meter(policy, 0), policy.model_wait);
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

/// How many tokens each log of a lineage has added to it.
pub fn tokens_by_log(log: &Log) -> Result<Vec<(i64, u64)>> {
    let tokens = |seq| Ok::<_, StoreError>(log.totals(seq)?.tokens);
    (log.segments().iter())
        .map(|it| Ok((it.log, tokens(it.seqs.end)? - tokens(it.seqs.start)?)))
        .collect()
}

pub fn out_of_time(policy: &Policy) -> SummaryError {
    SummaryError::Limit {
        name: "timeoutSeconds",
        value: policy.model_wait.as_secs(),
    }
}
