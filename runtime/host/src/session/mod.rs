//! One conversation with one engine: the lifecycle that ties the log, the sandbox and the guard.
//!
//! Invariants: whatever an engine does, a request gets a sound context; an engine's writes are
//! stored only once the host has accepted its answer; every call starts from what the store holds,
//! so handles and processes can share a session; a future may be dropped at any await.

mod assemble;
mod budget;
mod built_in;
mod compact;
mod flush;
mod health;
mod history;
mod hooks;
mod host;
mod import;
mod limits;
mod memo;
mod overflow;
mod pruning;
mod request;
mod status;
mod subagents;
mod summaries;
mod tools;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use budget::default_reserve;
pub use compact::Compaction;
pub use health::Quarantine;
pub use import::Imported;
pub use overflow::Recovery;
pub use request::{Compacting, Request};
pub use status::Status;
pub use tools::DISPATCHER;

use crate::error::{Error, Result};
use crate::guard::{Draft, Finding};
use crate::log::Log;
use crate::model::Model;
use crate::runtime::{Engine, Runtime};
use crate::sandbox::{Hook, Usage};
use crate::store::{Checkpoint, Durability, Head, Store, StoreError, Tx, Writes};
use hooks::Standing;
use memo::Memo;
use summaries::Summaries;

/// How often a call starts again because another handle changed the session under it.
const RESTARTS: usize = 16;

/// Refreshes the session and evaluates a fallible expression, again if another handle got there
/// first. A macro, since the futures of async closures cannot yet be required to be `Send`.
macro_rules! afresh {
    ($session:ident, $attempt:expr) => {{
        let mut restarts = 0;
        loop {
            $session.refresh()?;
            match $attempt {
                Err($crate::Error::Store($crate::StoreError::Conflict))
                    if restarts < $crate::session::RESTARTS =>
                {
                    // Removing an engine erases its state without moving the session's revision.
                    $session.standing = None;
                    restarts += 1;
                }
                result => break result,
            }
        }
    }};
}
use afresh;

/// A handle on one conversation. A clone is another handle on the same one.
#[derive(Clone)]
pub struct Session {
    runtime: Runtime,
    name: Arc<str>,
    engine: Engine,
    head: Head,
    log: Log,
    checkpoint: Option<Checkpoint>,
    /// The last plan that the host accepted.
    accepted: Option<Arc<Draft>>,
    memo: Memo,
    /// The memo as the store has it.
    saved_memo: Option<String>,
    standing: Option<Standing>,
    summaries: Summaries,
    /// Findings that no context has carried yet.
    findings: Vec<Finding>,
    /// The most that any one call of each hook has used, and the fuel of all calls.
    usage: BTreeMap<Hook, Usage>,
    total_fuel: u64,
    /// In a preview, the engine's writes, which go nowhere else.
    scratch: Option<Writes>,
}

impl Session {
    pub(crate) fn open(runtime: &Runtime, name: &str, engine: &Engine) -> Result<Self> {
        let store = &runtime.0.store;
        let head = head_or_create(store, name)?;
        let mut session = Self {
            runtime: runtime.clone(),
            name: name.into(),
            engine: engine.clone(),
            head,
            log: Log::open(store, head.log)?,
            checkpoint: None,
            accepted: None,
            memo: Memo::default(),
            saved_memo: None,
            standing: None,
            summaries: Summaries::new(runtime.summarizer(), store, name, head.id),
            findings: Vec::new(),
            usage: BTreeMap::new(),
            total_fuel: 0,
            scratch: None,
        };
        session.load(head)?;
        Ok(session)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The runtime that it belongs to.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Its engine, whether or not that is quarantined.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Its messages, as of the last call on this handle.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The summary that built-in compaction last left.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref()
    }

    /// Sends this handle's model calls to `model`, not to the runtime's.
    pub fn use_model(&mut self, model: Arc<dyn Model>) {
        self.summaries.summarizer = self.runtime.summarizer().with_callback(model);
    }

    /// The text that the embedder last attached to this log.
    pub fn bookmark(&self) -> Option<&str> {
        self.memo.log.bookmark.as_deref()
    }

    /// Attaches text to this log, such as how far it mirrors the embedder's own transcript. It is
    /// stored with the next write, and a branch or a reset drops it.
    pub fn set_bookmark(&mut self, bookmark: String) {
        self.memo.log.bookmark = Some(bookmark);
    }

    /// Findings from calls other than `assemble`, which the next context would otherwise carry.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    /// Catches up with what other handles have written. Every other call begins with this.
    pub fn refresh(&mut self) -> Result<()> {
        let head = match self.scratch {
            // A preview must not bring a forgotten session back.
            Some(_) => stored_head(self.store(), &self.name)?,
            None => head_or_create(self.store(), &self.name)?,
        };
        if head != self.head {
            self.load(head)?;
        }
        Ok(self.memo.limits.follow(&self.log)?)
    }

    fn load(&mut self, head: Head) -> Result<()> {
        // The log comes last, so that nothing else can point past its end.
        let (memo, accepted) = self.store().memory(head)?;
        self.checkpoint = self.store().checkpoint(head.log)?;
        self.log = self.log.reopen(head.log)?;
        self.accepted = parse(accepted.as_deref())?;
        if memo != self.saved_memo || head.id != self.head.id {
            self.memo = parse(memo.as_deref())?.unwrap_or_default();
            self.summaries.resume(head.id, &self.memo.ledger);
            self.saved_memo = memo;
        }
        self.memo.follow(head.log);
        self.standing = None;
        self.head = head;
        Ok(())
    }

    fn store(&self) -> &Store {
        &self.runtime.0.store
    }

    /// One transaction on this session, which also saves the memo.
    fn write(
        &mut self,
        durability: Durability,
        change: impl FnOnce(&Tx) -> Result<(), StoreError>,
    ) -> Result<()> {
        if self.scratch.is_some() {
            return Ok(());
        }
        let memo = self.memo_if_changed();
        let revision = self.store().write(durability, |tx| {
            change(tx)?;
            tx.touch(self.head.id, memo.as_deref())
        })?;
        self.saved_memo = memo.or(self.saved_memo.take());
        // After a gap, another handle has written too, and the next refresh must see that.
        if revision == self.head.revision + 1 {
            self.head.revision = revision;
        }
        Ok(())
    }

    /// Stores what this handle has learnt and not yet written.
    pub fn save(&mut self) -> Result<()> {
        match self.memo_if_changed() {
            Some(_) => self.write(Durability::Derived, |_| Ok(())),
            None => Ok(()),
        }
    }

    fn memo_if_changed(&mut self) -> Option<String> {
        self.memo.ledger = self.summaries.ledger();
        let memo = serde_json::to_string(&self.memo).ok();
        memo.filter(|memo| Some(memo) != self.saved_memo.as_ref())
    }
}

fn head_or_create(store: &Store, name: &str) -> Result<Head> {
    if let Some(head) = store.head(name)? {
        return Ok(head);
    }
    store.write(Durability::Derived, |tx| {
        match tx.add_session(name, None)? {
            Some(id) => tx.start_log(id, None, 0).map(drop),
            None => Ok(()),
        }
    })?;
    stored_head(store, name)
}

pub(crate) fn stored_head(store: &Store, name: &str) -> Result<Head> {
    let head = store.head(name)?;
    head.ok_or_else(|| Error::NoSession(name.into()))
}

fn parse<T: serde::de::DeserializeOwned>(json: Option<&str>) -> Result<Option<T>, StoreError> {
    let parsed = json.map(serde_json::from_str).transpose();
    parsed.map_err(StoreError::damaged)
}
