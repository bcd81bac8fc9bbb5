//! What a provider's answers have shown about the requests that it takes.
//!
//! A refusal restricts only what it was about, and only for the model that gave it. A guess holds
//! until the turn is over. What the provider stated holds for a day, once a retry has borne it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::restrictions::{Remedy, RequestSize, Restrictions, in_our_count};
use crate::guard::Profile;
use crate::log::Log;
use crate::message::Kind;
use crate::model::Refusal;
use crate::request::Request;
use crate::store::Result;

/// How many refusals in a row get a retry.
pub const RETRIES: u8 = 3;
const DAY_MS: u64 = 24 * 60 * 60 * 1_000;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ProviderLimits {
    /// The model that last reported its usage, and how far its count ran above ours, in percent.
    calibration: (String, u32),
    lasting: BTreeMap<String, Lasting>,
    retry: Option<Retry>,
}

/// Whom a request is for, and when. A model whose name is unknown has the empty name.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    model: &'a str,
    /// The budget that the embedder asked for.
    budget: u32,
    now_ms: u64,
}

impl<'a> Target<'a> {
    pub fn new(model: Option<&'a str>, request: &Request, now_ms: u64) -> Self {
        Self {
            model: model.unwrap_or_default(),
            budget: request.budget,
            now_ms,
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct Lasting {
    restrictions: Restrictions,
    /// The budget that was being asked for. A much larger one means another model.
    budget: u32,
    until_ms: u64,
}

/// The refusals of the present turn.
#[derive(Clone, Default, Deserialize, Serialize)]
struct Retry {
    model: String,
    restrictions: Restrictions,
    /// What will last if the model answers.
    unproven: Option<Lasting>,
    /// How many there were since the user or the model last spoke.
    refusals: u8,
    /// How many of the log's messages have been taken into account.
    seen: u32,
}

impl ProviderLimits {
    /// The tokens that a whole prompt may take, in our count.
    pub fn budget(&self, target: Target, restrictions: Restrictions) -> u32 {
        let calibrated = in_our_count(target.budget, self.percent_above(target));
        calibrated.min(restrictions.tokens.unwrap_or(u32::MAX))
    }

    /// `new_turn` says that the user's next message is pending.
    pub fn restrictions(&self, target: Target, new_turn: bool) -> Restrictions {
        let is_over = |retry: &Retry| new_turn && retry.unproven.is_none();
        match &self.retry {
            Some(retry) if retry.model == target.model && !is_over(retry) => {
                self.lasting(target).and(retry.restrictions)
            }
            _ => self.lasting(target),
        }
    }

    /// Learns from a refusal, with the log at `length` messages. False if there were too many.
    pub fn refused(
        &mut self,
        target: Target,
        size: RequestSize,
        (refusal, profile): (Refusal, Profile),
        length: u32,
    ) -> bool {
        let profile = self.restrictions(target, false).narrow(profile);
        let counts = (target.budget, self.percent_above(target));
        let Remedy { for_now, lasting } = Remedy::new(refusal, size, profile, counts);
        let earlier = self.retry.take().filter(|it| it.model == target.model);
        let earlier = earlier.unwrap_or_default();
        let unproven = earlier.unproven.unwrap_or_default().restrictions;
        self.retry = Some(Retry {
            model: target.model.into(),
            restrictions: earlier.restrictions.and(for_now).and(lasting),
            unproven: Some(Lasting {
                restrictions: self.lasting(target).and(unproven).and(lasting),
                budget: target.budget,
                until_ms: target.now_ms.saturating_add(DAY_MS),
            }),
            refusals: earlier.refusals.saturating_add(1),
            seen: length,
        });
        self.lasting.retain(|_, it| target.now_ms < it.until_ms);
        earlier.refusals < RETRIES
    }

    /// Refusals that end in no answer had some other cause, and teach nothing.
    pub fn give_up(&mut self) {
        if let Some(retry) = &mut self.retry {
            (retry.restrictions, retry.unproven) = Default::default();
        }
    }

    /// Drops all that refusals have taught. False if there was nothing.
    pub fn lift(&mut self) -> bool {
        let had_any = self.retry.take().is_some() || !self.lasting.is_empty();
        self.lasting.clear();
        had_any
    }

    /// Whether [`follow`](Self::follow) has anything to look at.
    pub fn is_behind(&self, log: &Log) -> bool {
        (self.retry.as_ref()).is_some_and(|retry| retry.seen != log.len())
    }

    /// Takes note of the replies and requests that came after a refusal.
    pub fn follow(&mut self, log: &Log) -> Result<()> {
        let seen = self.retry.as_ref().map_or(log.len(), |retry| retry.seen);
        for header in log.headers(seen..log.len())? {
            let Some(retry) = &mut self.retry else { break };
            match header.shape.kind {
                Kind::Assistant => self.answered(),
                Kind::User if retry.unproven.is_none() => self.retry = None,
                Kind::User => retry.refusals = 0,
                _ => {}
            }
        }
        if let Some(retry) = &mut self.retry {
            retry.seen = log.len();
        }
        Ok(())
    }

    /// Learns from the provider's count of a request that it answered.
    pub fn counted(&mut self, target: Target, size: RequestSize, theirs: u32) {
        if let Some(above) = size.percent_above(theirs) {
            self.calibration = (target.model.into(), above);
        }
    }

    /// The model has taken a request.
    pub fn answered(&mut self) {
        let Some(retry) = &mut self.retry else { return };
        retry.refusals = 0;
        if let Some(proven) = retry.unproven.take() {
            self.lasting.insert(retry.model.clone(), proven);
        }
    }

    fn lasting(&self, target: Target) -> Restrictions {
        let holds =
            |it: &&Lasting| target.now_ms < it.until_ms && target.budget / 3 <= it.budget / 2;
        let lasting = self.lasting.get(target.model).filter(holds);
        lasting.map(|it| it.restrictions).unwrap_or_default()
    }

    fn percent_above(&self, target: Target) -> u32 {
        let (model, above) = &self.calibration;
        if model == target.model { *above } else { 0 }
    }
}
