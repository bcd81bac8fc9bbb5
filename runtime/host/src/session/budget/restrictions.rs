//! What one refusal calls for: a restriction on just the thing that was refused.

use serde::{Deserialize, Serialize};

use crate::guard::{Profile, Roles, SystemPlace, Thinking};
use crate::model::{Excess, Overflow, Refusal};

/// Below this, a provider's fixed overhead swamps the difference between tokenizers.
const SMALLEST_SAMPLE: u32 = 1_000;
/// Proxies commonly stop at a megabyte. A guess below that would cost later turns their text.
const SMALLEST_LASTING_BYTES: u64 = 900_000;

/// How much stricter a provider has proved than its profile and the budget say.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Restrictions {
    /// The most tokens in a whole prompt, in our count.
    pub tokens: Option<u32>,
    bytes: Option<u64>,
    images: Option<u32>,
    thinking: Option<Thinking>,
    roles: Option<Roles>,
    system: Option<SystemPlace>,
}

/// How large a request was, in our count and with what the embedder reserved.
#[derive(Clone, Copy)]
pub struct RequestSize {
    pub tokens: u32,
    pub bytes: u64,
    pub images: u32,
}

/// What to try after a refusal.
#[derive(Default)]
pub struct Remedy {
    /// A guess at what will get this turn through.
    pub for_now: Restrictions,
    /// What the provider has shown to hold of any request.
    pub lasting: Restrictions,
}

impl Restrictions {
    /// A model's profile, made as strict as these are.
    pub fn narrow(self, mut profile: Profile) -> Profile {
        profile.max_bytes = profile.max_bytes.min(self.bytes.unwrap_or(u64::MAX));
        profile.max_images = profile.max_images.min(self.images.unwrap_or(u32::MAX));
        profile.thinking = self.thinking.unwrap_or(profile.thinking);
        profile.roles = self.roles.unwrap_or(profile.roles);
        profile.system = self.system.unwrap_or(profile.system);
        profile
    }

    /// The lower of each limit, and the newer of each rule.
    pub fn and(self, newer: Self) -> Self {
        Self {
            tokens: self.tokens.into_iter().chain(newer.tokens).min(),
            bytes: self.bytes.into_iter().chain(newer.bytes).min(),
            images: self.images.into_iter().chain(newer.images).min(),
            thinking: newer.thinking.or(self.thinking),
            roles: newer.roles.or(self.roles),
            system: newer.system.or(self.system),
        }
    }
}

impl Remedy {
    /// For a request of this size and profile. The embedder asked for `budget`, and the model's
    /// count is known to run `percent_above` ours.
    pub fn new(
        refusal: Refusal,
        size: RequestSize,
        profile: Profile,
        (budget, percent_above): (u32, u32),
    ) -> Self {
        let mut remedy = Self::default();
        let rules = &mut remedy.lasting;
        match refusal {
            Refusal::Overflow(overflow) => remedy.shrink(overflow, size, budget, percent_above),
            Refusal::InvalidThinking => {
                rules.thinking = Some(match profile.thinking {
                    Thinking::Bound | Thinking::Refused => Thinking::Refused,
                    _ => Thinking::Bound,
                });
            }
            Refusal::MissingThinking => rules.thinking = Some(Thinking::PassBack),
            Refusal::RoleOrder => rules.roles = Some(Roles::Alternate),
            Refusal::SystemMessage => rules.system = Some(SystemPlace::First),
        }
        remedy
    }

    fn shrink(&mut self, overflow: Overflow, size: RequestSize, budget: u32, known_above: u32) {
        let Self { for_now, lasting } = self;
        // Servers that stop counting at the limit report one token more than it.
        let is_count = |&tokens: &u32| overflow.limit != Some(tokens.saturating_sub(1));
        let theirs = overflow.tokens.filter(is_count);
        if size.needs_less_text(overflow.into()) {
            let percent = match theirs.zip(overflow.limit) {
                Some((theirs, limit)) => u64::from(limit) * 90 / u64::from(theirs.max(1)),
                None => 75,
            };
            for_now.tokens = Some((u64::from(size.tokens) * percent.min(90) / 100) as u32);
        }
        match overflow.excess {
            Excess::Tokens => {
                let above = theirs.and_then(|theirs| size.percent_above(theirs));
                let ours = |limit| in_our_count(limit, above.unwrap_or(known_above));
                let is_news = |&limit: &u32| limit < in_our_count(budget, known_above);
                // A tenth is left for the reply, which some providers count too.
                lasting.tokens = overflow
                    .limit
                    .map(ours)
                    .filter(is_news)
                    .map(|it| it - it / 10);
            }
            Excess::Bytes(limit) => {
                let half = size.bytes / 2;
                let limit = limit.map(|limit| limit - limit / 10);
                let explains_it = limit.is_some_and(|limit| limit < size.bytes);
                for_now.bytes = (size.images > 0 && !explains_it).then_some(half);
                let is_large = size.bytes > SMALLEST_LASTING_BYTES;
                lasting.bytes = limit.or(is_large.then_some(half.max(SMALLEST_LASTING_BYTES)));
            }
            Excess::Images(limit) => {
                let half = size.images / 2;
                for_now.images = Some(limit.filter(|&it| it < size.images).unwrap_or(half));
                lasting.images = limit.or((half > 0).then_some(half));
            }
            // There is no telling which it was, so first only the newest stays, and then none.
            Excess::Attachment => for_now.images = Some(u32::from(size.images > 1)),
        }
    }
}

impl RequestSize {
    /// Whether it takes less text to get past a refusal, and not just fewer attachments.
    pub fn needs_less_text(self, refusal: Refusal) -> bool {
        let Refusal::Overflow(Overflow { excess, .. }) = refusal else {
            return false;
        };
        excess == Excess::Tokens || (matches!(excess, Excess::Bytes(_)) && self.images == 0)
    }

    /// How far the provider's count runs above ours. None if tokenizers cannot explain that: then
    /// it counted something else, such as a document's pages or all the requests of a turn.
    pub fn percent_above(self, theirs: u32) -> Option<u32> {
        let most = if self.images > 0 { 50 } else { 150 };
        let percent = (u64::from(theirs) * 100).div_ceil(self.tokens.max(1).into());
        // It moves in steps, so that the budget does not change with every reply.
        let above = percent.saturating_sub(100).next_multiple_of(5);
        (self.tokens >= SMALLEST_SAMPLE && theirs > 0 && above <= most).then_some(above as u32)
    }
}

pub fn in_our_count(theirs: u32, percent_above: u32) -> u32 {
    (u64::from(theirs) * 100 / u64::from(100 + percent_above)) as u32
}
