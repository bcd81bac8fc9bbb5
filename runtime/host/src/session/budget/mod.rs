//! From the budget that was asked for to the request that the provider will really take.

mod limits;
mod restrictions;

use std::sync::Arc;

use parking_lot::Mutex;

pub use limits::RETRIES;
pub use restrictions::RequestSize;

use super::history::{History, Record, Sent};
use crate::error::Result;
use crate::guard::{Profile, Requirements};
use crate::message::Format;
use crate::model::Refusal;
use crate::request::Request;
use limits::{ProviderLimits, Target};

/// It is kept with the session, and its subagents start with a copy.
#[derive(Clone)]
pub struct Budget {
    limits: Record<ProviderLimits>,
    replier: Arc<Mutex<Replier>>,
}

/// The model that replied in a turn. It is read once a turn, as reading unpacks a message.
#[derive(Default)]
struct Replier {
    /// The log, and the request that began the turn.
    turn: (i64, Option<u32>),
    model: Option<String>,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            limits: Record::of_session("limits"),
            replier: Arc::default(),
        }
    }

    pub fn inherit(&mut self, parent: &Self) {
        *self.limits = ProviderLimits::clone(&parent.limits);
    }

    pub fn sync(&mut self, history: &mut History) -> Result<()> {
        self.limits.sync(&mut history.records)?;
        if self.limits.is_behind(&history.log) {
            self.limits.follow(&history.log)?;
            self.limits.sync(&mut history.records)?;
        }
        Ok(())
    }

    /// The model that wrote the newest reply, if that says.
    pub fn replying_model(&self, history: &History) -> Result<Option<String>> {
        let Some(reply) = history.newest_reply()? else {
            return Ok(None);
        };
        let (mut replier, turn) = (self.replier.lock(), (history.log.id(), reply.request));
        if replier.turn != turn {
            let model = history.log.message(reply.seq)?.content().model;
            *replier = Replier { turn, model };
        }
        Ok(replier.model.clone())
    }

    /// What the guard holds any plan for this request to.
    pub fn rules(
        &self,
        request: &Request,
        format: Format,
        model: Option<&str>,
        now_ms: u64,
    ) -> Requirements {
        let target = Target::new(model, request, now_ms);
        let restrictions = self.limits.restrictions(target, request.prompt.is_some());
        let whole = self.limits.budget(target, restrictions);
        Requirements {
            budget: whole.saturating_sub(request.reserved),
            profile: restrictions.narrow(Profile::of(format, model)),
            answering: request.prompt.is_none(),
            must_fit: false,
            lossless: false,
            can_recall: false,
        }
    }

    /// The most tokens that refusals leave a request like this one.
    pub fn ceiling(&self, sent: &Sent, now_ms: u64) -> Option<u32> {
        let target = Target::new(sent.model.as_deref(), &sent.request, now_ms);
        self.limits.restrictions(target, false).tokens
    }

    /// Learns that the model answered a request, whose prompt it counted as this many tokens.
    pub fn answered(&mut self, sent: &Sent, theirs: u32) {
        self.limits.answered();
        // We have no count of a request whose prompt was pending.
        if sent.answering {
            let target = Target::new(sent.model.as_deref(), &sent.request, sent.time_ms);
            let size = RequestSize {
                tokens: sent.tokens.saturating_add(sent.request.reserved),
                bytes: 0,
                images: sent.images,
            };
            self.limits.counted(target, size, theirs);
        }
    }

    /// Learns from a refusal, with the log at `length` messages. False if there were too many.
    pub fn refused(&mut self, sent: &Sent, size: RequestSize, why: Refusal, length: u32) -> bool {
        let target = Target::new(sent.model.as_deref(), &sent.request, sent.time_ms);
        let profile = sent.profile.unwrap_or_default();
        self.limits.refused(target, size, (why, profile), length)
    }

    pub fn give_up(&mut self) {
        self.limits.give_up();
    }

    /// Drops all that refusals have taught. False if there was nothing.
    pub fn lift_restrictions(&mut self) -> bool {
        self.limits.lift()
    }
}
