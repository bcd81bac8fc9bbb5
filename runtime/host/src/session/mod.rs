//! One conversation with one engine: the lifecycle that ties the log, the sandbox and the guard.
//!
//! A [`Session`] is made of four parts, each of which owns its state:
//!
//! | Part | Owns |
//! |---|---|
//! | `history` | the log, its checkpoint, the last plan and request, and all writes to the store |
//! | `runner` | calls to the engine, its state and its health, and findings |
//! | `budget` | what the provider has shown about the requests that it takes |
//! | `compaction` | when to compact, built-in compaction, and the memory flush |
//!
//! The files beside this one hold the public calls, which only put those parts to work.
//!
//! Invariants: whatever an engine does, a request gets a sound context; an engine's writes are
//! stored only once the host has accepted its answer; every call starts from what the store holds,
//! so handles and processes can share a session; a future may be dropped at any await.

mod assemble;
mod budget;
mod compaction;
mod fork;
mod history;
mod hooks;
mod messages;
mod pruning;
mod recover;
mod runner;
mod situation;
mod status;
mod subagents;
mod summaries;
mod switching;

use std::sync::Arc;

pub use history::Imported;
pub use recover::Recovery;
pub use runner::{DISPATCHER, Quarantine};
pub use situation::default_reserve;
pub use status::Status;
pub use switching::Switched;

use crate::error::{Error, Result};
use crate::guard::Finding;
use crate::log::Log;
use crate::model::Model;
use crate::request::Request;
use crate::runtime::{Engine, Runtime};
use crate::store::{Checkpoint, Durability, StoreError};
use budget::Budget;
use compaction::Compactor;
use history::History;
use runner::Runner;
use situation::Situation;

/// How often a call starts again because another handle changed the session under it.
const RESTARTS: usize = 16;

/// Refreshes the session and evaluates a fallible expression, again if another handle got there
/// first. All the hooks that this runs share one deadline, which starts now unless the call is
/// `continuing`. It is a macro because the futures of async closures cannot yet be required to be `Send`.
macro_rules! with_restarts {
    ($session:ident, $attempt:expr) => {{
        $session.runner.timing = Default::default();
        with_restarts!(continuing $session, $attempt)
    }};
    (continuing $session:ident, $attempt:expr) => {{
        let mut restarts = 0;
        loop {
            $session.refresh()?;
            match $attempt {
                Err($crate::error::Error::Store($crate::store::StoreError::Conflict))
                    if restarts < $crate::session::RESTARTS =>
                {
                    // Removing an engine erases its state without moving the session's revision.
                    $session.history.distrust();
                    restarts += 1;
                }
                result => break result,
            }
        }
    }};
}
use with_restarts;

/// A handle on one conversation. A clone is another handle on the same one.
#[derive(Clone)]
pub struct Session {
    runtime: Runtime,
    history: History,
    runner: Runner,
    budget: Budget,
    compactor: Compactor,
}

impl Runtime {
    /// Opens a session. A new one starts empty, and is stored once something is added to it.
    pub fn session(&self, name: &str, engine: &Engine) -> Result<Session> {
        let mut session = Session {
            runtime: self.clone(),
            history: History::new(&self.0.store, name),
            runner: Runner::new(self, name, engine),
            budget: Budget::new(),
            compactor: Compactor::new(),
        };
        session.refresh()?;
        Ok(session)
    }
}

impl Session {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.history.name
    }

    /// The runtime that it belongs to.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Its engine, whether or not that is quarantined.
    pub fn engine(&self) -> &Engine {
        &self.runner.engine
    }

    /// Its messages, as of the last call on this handle.
    pub fn log(&self) -> &Log {
        &self.history.log
    }

    /// The summary that built-in compaction last left.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.history.checkpoint.as_ref()
    }

    /// Sends this handle's model calls to `model`, not to the runtime's.
    pub fn use_model(&mut self, model: Arc<dyn Model>) {
        self.runner.summaries.summarizer = self.runtime.summarizer().with_callback(model);
    }

    /// The text that the embedder last attached to this log.
    pub fn bookmark(&self) -> Option<&str> {
        self.history.bookmark.as_deref()
    }

    /// Attaches text to this log, such as how far it mirrors the embedder's own transcript. It is
    /// stored with the next write, and a branch or a reset drops it.
    pub fn set_bookmark(&mut self, bookmark: String) {
        *self.history.bookmark = Some(bookmark);
    }

    /// Findings from calls other than `assemble`, which the next context would otherwise carry.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.runner.findings.take()
    }

    /// Catches up with what other handles have written. Every other call begins with this.
    pub fn refresh(&mut self) -> Result<()> {
        self.sync_parts()?;
        self.history.refresh()?;
        self.sync_parts()
    }

    /// Stores what this handle has learnt and not yet written.
    pub fn save(&mut self) -> Result<()> {
        self.sync_parts()?;
        self.runner.summaries.save_spend()?;
        match self.history.is_unsaved() {
            true => unless_forgotten(self.history.write(Durability::Derived, |_| Ok(()))),
            false => Ok(()),
        }
    }

    /// Ends a call that ran the engine. It acts on a failure, and stores what should not wait.
    async fn conclude<T>(&mut self, result: Result<T>) -> Result<T> {
        self.runner.quarantine_if_due();
        self.sync_parts()?;
        self.runner.summaries.save_spend_async().await?;
        if self.history.needs_saving() {
            unless_forgotten(self.history.write_async(|_| Ok(())).await)?;
        }
        result
    }

    fn create(&mut self) -> Result<()> {
        self.history.create()?;
        self.sync_parts()
    }

    /// Has each part pass its changes on to the history, or take over what that has read.
    fn sync_parts(&mut self) -> Result<()> {
        self.history.sync_records()?;
        self.runner.sync(&mut self.history)?;
        self.budget.sync(&mut self.history)?;
        self.compactor.sync(&mut self.history)
    }

    /// The situation of a request, with `legacy` at work if the engine is quarantined.
    async fn situation(&self, request: &Request) -> Result<Situation> {
        self.situation_of(self.runner.engine_at_work().await?, request)
    }

    fn situation_of(&self, engine: Engine, request: &Request) -> Result<Situation> {
        Situation::new(&self.runtime, &self.history, &self.budget, engine, request)
    }
}

/// A write of nothing but records conflicts only if the session is gone, and they may go with it.
fn unless_forgotten(written: Result<()>) -> Result<()> {
    match written {
        Err(Error::Store(StoreError::Conflict)) => Ok(()),
        written => written,
    }
}
