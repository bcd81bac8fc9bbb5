//! What all sessions share: the settings, the sandbox, the store and the summariser.
//!
//! Invariant: nothing here belongs to one conversation, so sessions can run side by side.

mod builder;
mod events;
mod fingerprints;
mod guests;

use std::sync::Arc;

pub use builder::{Builder, home};
pub(crate) use events::Listener;
pub use events::{Compaction, Event};
pub use fingerprints::Fingerprinter;
pub use guests::{Component, Engine, Guests};

use crate::config::Config;
use crate::context::RenderCache;
use crate::error::{Error, Result};
use crate::install::Name;
use crate::log::Log;
use crate::store::{Checkpoint, Holder, Prunable, SessionSummary, Store};
use crate::summary::{Accounts, Summarizer};

/// The entry point of the library. Cheap to clone.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Shared>);

type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

pub(crate) struct Shared {
    pub guests: Guests,
    pub store: Store,
    pub summarizer: Summarizer,
    pub rendered: Arc<RenderCache>,
    pub accounts: Arc<Accounts>,
    pub listener: Option<Listener>,
    /// A *delegate* is the embedder's to act on, and creel's built-in compactor never runs.
    pub embedder_compacts: bool,
    pub clock: Clock,
}

/// What the store holds of one session.
pub struct StoredSession {
    /// Its present log.
    pub log: Log,
    /// The summary that built-in compaction last left in that log.
    pub checkpoint: Option<Checkpoint>,
    /// Every log of the session, oldest first and the present one last, as resets divide it. With
    /// each comes the first message that is not a copy from the log before.
    pub all_logs: Vec<(Log, u32)>,
}

impl Runtime {
    /// Starts from the defaults: no model, and a store under [`home`].
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        self.0.guests.config()
    }

    /// Finds and loads components.
    pub fn guests(&self) -> &Guests {
        &self.0.guests
    }

    /// What writes this runtime's summaries.
    pub fn summarizer(&self) -> &Summarizer {
        &self.0.summarizer
    }

    /// Loads an engine by built-in name, installed name or path.
    pub async fn engine(&self, name: &str) -> Result<Engine> {
        self.0.guests.engine(name).await
    }

    /// Every stored session, by name.
    pub fn sessions(&self) -> Result<Vec<SessionSummary>> {
        Ok(self.0.store.sessions(None)?)
    }

    /// One stored session.
    pub fn summary(&self, name: &str) -> Result<SessionSummary> {
        let found = self.0.store.sessions(Some(name))?.pop();
        found.ok_or_else(|| Error::NoSession(name.into()))
    }

    /// The session whose present log has the message that was appended with this key. Of several,
    /// it is the one with the fewest messages after that.
    /// With a `bookmark`, only the sessions that have that one count.
    pub fn find_key(&self, key: &str, bookmark: Option<&str>) -> Result<Option<Holder>> {
        Ok(self.0.store.holder(key, bookmark)?)
    }

    /// Loads the engine that a stored session last ran with, or else the configured one.
    pub async fn stored_engine(&self, session: &str) -> Result<Engine> {
        let Some(stored) = self.summary(session)?.engine else {
            return self.engine(&self.config().engine).await;
        };
        self.engine(&stored).await.map_err(|error| match error {
            Error::UnknownGuest { .. } | Error::Read { .. } => Error::EngineGone {
                session: session.into(),
                source: Box::new(error),
            },
            other => other,
        })
    }

    /// Reads a stored session without an engine.
    pub fn history(&self, session: &str) -> Result<StoredSession> {
        let store = &self.0.store;
        let head = store.head(session)?;
        let head = head.ok_or_else(|| Error::NoSession(session.into()))?;
        let logs = store.logs_across_resets(head.log)?.into_iter();
        let logs = logs.map(|each| Ok((Log::open(store, each.log)?, each.carried)));
        Ok(StoredSession {
            log: Log::open(store, head.log)?,
            checkpoint: store.checkpoint(head.log)?,
            all_logs: logs.collect::<Result<_>>()?,
        })
    }

    /// The sessions that forgetting this one would leave with some of its messages, each with how
    /// many, the most first. They are [forks](crate::Session::fork) of it, or it is one of theirs.
    pub fn sharers(&self, session: &str) -> Result<Vec<(String, u32)>> {
        Ok(self.0.store.sharers(session)?)
    }

    /// Erases a session with its branches, index, state, summaries and shared memory, and its
    /// subagents at any depth. Returns the names of all that are gone, once no file holds their
    /// text, other than what [`sharers`](Self::sharers) have too.
    pub fn forget(&self, session: &str) -> Result<Vec<String>> {
        let forgotten = self.0.store.forget(session);
        self.0.rendered.clear();
        let forgotten = forgotten?;
        if forgotten.is_empty() {
            return Err(Error::NoSession(session.into()));
        }
        Ok(forgotten)
    }

    /// Lists what is from before a time, in milliseconds since 1970, and changes nothing.
    pub fn prunable(&self, before_ms: i64) -> Result<Prunable> {
        Ok(self.0.store.prunable(before_ms)?)
    }

    /// Erases what was listed. Returns the sessions that it spared, as they have been used since.
    pub fn prune(&self, listed: &Prunable) -> Result<Vec<String>> {
        let spared = self.0.store.prune(listed);
        self.0.rendered.clear();
        Ok(spared?)
    }

    /// Erases what any engine installed under this name stored, in every session.
    pub fn forget_engine(&self, name: &Name) -> Result<()> {
        Ok(self.0.store.forget_engine(&name.state_prefix())?)
    }

    /// Milliseconds since 1970.
    pub(crate) fn now_ms(&self) -> u64 {
        (self.0.clock)()
    }

    pub(crate) fn emit(&self, event: &Event) {
        if let Some(listener) = &self.0.listener {
            listener(event);
        }
    }
}
