//! What was last made of the log: the plan that was accepted, and the request that went out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::History;
use crate::error::Result;
use crate::guard::{Draft, Profile};
use crate::log::Header;
use crate::message::Kind;
use crate::request::Request;
use crate::runtime::Engine;
use crate::store::{Checkpoint, Durability};

pub(super) const RECORD: &str = "last";
/// How many groups back a reply is looked for.
const REPLY_REACH: u32 = 64;

/// A request that went out.
#[derive(Clone, Deserialize, Serialize)]
pub struct Sent {
    pub request: Request,
    /// Whether the model was to answer the log's newest request, and not a pending prompt.
    pub answering: bool,
    /// The length of the log at the time.
    pub length: u32,
    /// The budget that the layout had.
    pub budget: u32,
    pub profile: Option<Profile>,
    #[serde(default)]
    pub can_recall: bool,
    /// The model that it was taken to be for.
    pub model: Option<String>,
    pub tokens: u32,
    #[serde(default)]
    pub images: u32,
    /// Stands for its prefix. The reply is stored with it.
    pub digest: u64,
    pub time_ms: u64,
    /// Whether the log has been compacted since.
    pub outdated: bool,
}

impl History {
    /// The last plan of this engine, continued to the end of the log.
    pub fn last_plan(&self, engine: &Engine) -> Option<Draft> {
        let is_its_own = self.last_engine.as_deref() == Some(engine.locator());
        let accepted = self.accepted.as_ref().filter(|_| is_its_own)?;
        Some(accepted.extended(self.log.len()))
    }

    /// Makes a plan the one to fall back on. One that only continues the last is not stored.
    pub fn accept(&mut self, draft: Draft, engine: &Engine) {
        if self.last_plan(engine).as_ref() != Some(&draft) {
            *self.last_engine = Some(engine.locator().into());
            self.accepted = Some(Arc::new(draft));
            self.is_plan_unsaved = true;
        }
    }

    pub fn record_sent(&mut self, sent: Sent) {
        let digest = sent.digest;
        let previous = self.last_request.replace(sent);
        self.is_prefix_unsaved |= previous.is_none_or(|it| it.outdated || it.digest != digest);
    }

    /// When a model last read this log: at the last request, or else at a recent reply.
    pub fn last_call_ms(&self) -> Result<Option<u64>> {
        if let Some(sent) = &*self.last_request {
            return Ok(Some(sent.time_ms));
        }
        Ok(self.newest_reply()?.and_then(|reply| reply.shape.time_ms))
    }

    /// The newest reply, unless very many messages have come since.
    pub fn newest_reply(&self) -> Result<Option<Arc<Header>>> {
        let mut end = self.log.len();
        for _ in 0..REPLY_REACH.min(end) {
            let leader = self
                .log
                .header(self.log.header(end.saturating_sub(1))?.group)?;
            if leader.shape.kind == Kind::Assistant {
                return Ok(Some(leader));
            }
            end = leader.seq;
        }
        Ok(None)
    }

    pub fn count_compaction(&mut self) {
        *self.compactions += 1;
        if let Some(sent) = &mut *self.last_request {
            sent.outdated = true;
        }
        self.log.release_headers();
    }

    /// Stores a checkpoint that was made when the log had `at` messages.
    pub fn add_checkpoint(&mut self, at: u32, checkpoint: Checkpoint) -> Result<()> {
        let log = self.log.id();
        if self.checkpoint.as_ref() != Some(&checkpoint)
            && self.write(Durability::Derived, |tx| {
                tx.add_checkpoint(log, at, &checkpoint)
            })?
        {
            self.take_checkpoint()?;
        }
        Ok(())
    }

    /// Takes up a checkpoint that has just been stored.
    pub fn take_checkpoint(&mut self) -> Result<()> {
        self.checkpoint = self.store().checkpoint(self.log.id())?;
        self.count_compaction();
        Ok(())
    }
}
