//! What a provider's answers have shown about the requests that it takes.
//!
//! A refusal restricts only what it was about, and only for the model that gave it. A guess holds
//! until the turn is over. What the provider stated holds for a day, once a retry has borne it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::guard::Profile;
use crate::log::Log;
use crate::message::Kind;
use crate::model::{Excess, Overflow};
use crate::request::Request;
use crate::store::Result;

/// How many refusals in a row get a retry.
pub const RETRIES: u8 = 3;
const DAY_MS: u64 = 24 * 60 * 60 * 1_000;
/// Below this, a provider's fixed overhead swamps the difference between tokenizers.
const SMALLEST_SAMPLE: u32 = 1_000;
/// Proxies commonly stop at a megabyte. A guess below that would cost later turns their text.
const SMALLEST_LASTING_BYTES: u64 = 900_000;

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

/// How large a request was, in our count and with what the embedder reserved.
#[derive(Clone, Copy)]
pub struct RequestSize {
    pub tokens: u32,
    pub bytes: u64,
    pub images: u32,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Restrictions {
    /// The most tokens in a whole prompt, in our count.
    pub tokens: Option<u32>,
    bytes: Option<u64>,
    images: Option<u32>,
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
        overflow: Overflow,
        length: u32,
    ) -> bool {
        let (guessed, stated) = self.conclusions(target, size, overflow);
        let earlier = self.retry.take().filter(|it| it.model == target.model);
        let earlier = earlier.unwrap_or_default();
        let unproven = earlier.unproven.unwrap_or_default().restrictions;
        self.retry = Some(Retry {
            model: target.model.into(),
            restrictions: earlier.restrictions.and(guessed).and(stated),
            unproven: Some(Lasting {
                restrictions: self.lasting(target).and(unproven).and(stated),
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
        if let Some(above) = percent_above(size, theirs) {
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

    /// What to try next, and what of that deserves to last.
    fn conclusions(
        &self,
        target: Target,
        size: RequestSize,
        overflow: Overflow,
    ) -> (Restrictions, Restrictions) {
        let (mut guessed, mut stated) = <(Restrictions, Restrictions)>::default();
        // Servers that stop counting at the limit report one token more than it.
        let is_count = |&tokens: &u32| overflow.limit != Some(tokens.saturating_sub(1));
        let theirs = overflow.tokens.filter(is_count);
        if blames_text(overflow, size) {
            let percent = match theirs.zip(overflow.limit) {
                Some((theirs, limit)) => u64::from(limit) * 90 / u64::from(theirs.max(1)),
                None => 75,
            };
            guessed.tokens = Some((u64::from(size.tokens) * percent.min(90) / 100) as u32);
        }
        match overflow.excess {
            Excess::Tokens => {
                let above = theirs.and_then(|theirs| percent_above(size, theirs));
                let above = above.unwrap_or(self.percent_above(target));
                let limit = overflow.limit.map(|limit| in_our_count(limit, above));
                let budget = self.budget(target, Restrictions::default());
                // A tenth is left for the reply, which some providers count too.
                stated.tokens = limit.filter(|&it| it < budget).map(|it| it - it / 10);
            }
            Excess::Bytes(limit) => {
                let half = size.bytes / 2;
                let limit = limit.map(|limit| limit - limit / 10);
                let explains_it = limit.is_some_and(|limit| limit < size.bytes);
                guessed.bytes = (size.images > 0 && !explains_it).then_some(half);
                let is_large = size.bytes > SMALLEST_LASTING_BYTES;
                stated.bytes = limit.or(is_large.then_some(half.max(SMALLEST_LASTING_BYTES)));
            }
            Excess::Images(limit) => {
                let half = size.images / 2;
                guessed.images = Some(limit.filter(|&it| it < size.images).unwrap_or(half));
                stated.images = limit.or((half > 0).then_some(half));
            }
            // There is no telling which it was, so first only the newest stays, and then none.
            Excess::Attachment => guessed.images = Some(u32::from(size.images > 1)),
        }
        (guessed, stated)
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

impl Restrictions {
    /// A model's profile, made as strict as these are.
    pub fn narrow(self, mut profile: Profile) -> Profile {
        profile.max_bytes = profile.max_bytes.min(self.bytes.unwrap_or(u64::MAX));
        profile.max_images = profile.max_images.min(self.images.unwrap_or(u32::MAX));
        profile
    }

    fn and(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.into_iter().chain(other.tokens).min(),
            bytes: self.bytes.into_iter().chain(other.bytes).min(),
            images: self.images.into_iter().chain(other.images).min(),
        }
    }
}

/// Whether it takes less text to get past an overflow, and not just fewer attachments.
pub fn blames_text(overflow: Overflow, size: RequestSize) -> bool {
    match overflow.excess {
        Excess::Tokens => true,
        Excess::Bytes(_) => size.images == 0,
        Excess::Images(_) | Excess::Attachment => false,
    }
}

/// How far the provider's count runs above ours. None if tokenizers cannot explain the difference:
/// then it counted something else, such as a document's pages or a whole turn's requests.
fn percent_above(size: RequestSize, theirs: u32) -> Option<u32> {
    let most = if size.images > 0 { 50 } else { 150 };
    let percent = (u64::from(theirs) * 100).div_ceil(size.tokens.max(1).into());
    // It moves in steps, so that the budget does not change with every reply.
    let above = percent.saturating_sub(100).next_multiple_of(5);
    (size.tokens >= SMALLEST_SAMPLE && theirs > 0 && above <= most).then_some(above as u32)
}

fn in_our_count(theirs: u32, percent_above: u32) -> u32 {
    (u64::from(theirs) * 100 / u64::from(100 + percent_above)) as u32
}
