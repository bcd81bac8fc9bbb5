//! Counts what a session spends on summaries, and holds model calls to the limits.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::SummaryError;
use super::allowance::{Allowance, SPEND_LIMIT};
use super::chunk::Progress;
use crate::sandbox::Limits;
use creel_support::clock::now_ms;

/// What summarisers have read and written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    /// The number of answers.
    pub calls: u64,
    /// The tokens sent.
    pub input_tokens: u64,
    /// The tokens written.
    pub output_tokens: u64,
}

/// What one session has spent. It is stored, so that the hourly limits hold across restarts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    spent: Spend,
    /// Model use in the last hour, by the minute since 1970.
    recent: VecDeque<(u64, ModelUse)>,
    #[serde(default)]
    allowance: Allowance,
    /// How far a long summary had come when it was stopped.
    pub(super) unfinished: Option<Progress>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct ModelUse {
    calls: u64,
    tokens: u64,
}

impl Ledger {
    /// Everything so far, by models, providers and `extractive` alike.
    pub fn spent(&self) -> Spend {
        self.spent
    }

    /// Adds what others have spent, which is the difference between two states of the stored ledger.
    pub(crate) fn rebase(&mut self, old: &Self, new: &Self) {
        let shift = |ours: &mut u64, old: u64, new: u64| *ours = (*ours + new).saturating_sub(old);
        let (ours, was, is) = (&mut self.spent, old.spent, new.spent);
        shift(&mut ours.calls, was.calls, is.calls);
        shift(&mut ours.input_tokens, was.input_tokens, is.input_tokens);
        shift(&mut ours.output_tokens, was.output_tokens, is.output_tokens);
        for &(minute, is) in &new.recent {
            let was = old.recent.iter().find(|(at, _)| *at == minute);
            let (was, ours) = (was.map(|it| it.1).unwrap_or_default(), self.tally(minute));
            shift(&mut ours.calls, was.calls, is.calls);
            shift(&mut ours.tokens, was.tokens, is.tokens);
        }
        self.allowance.rebase(&old.allowance, &new.allowance);
        if self.unfinished == old.unfinished {
            self.unfinished.clone_from(&new.unfinished);
        }
    }

    fn last_hour(&mut self) -> ModelUse {
        let now = minute();
        self.recent.retain(|(minute, _)| now.abs_diff(*minute) < 60);
        ModelUse {
            calls: self.recent.iter().map(|(_, tally)| tally.calls).sum(),
            tokens: self.recent.iter().map(|(_, tally)| tally.tokens).sum(),
        }
    }

    fn tally(&mut self, minute: u64) -> &mut ModelUse {
        let found = self.recent.iter().rposition(|(at, _)| *at == minute);
        let index = found.unwrap_or_else(|| {
            self.recent.push_back((minute, ModelUse::default()));
            self.recent.len() - 1
        });
        &mut self.recent[index].1
    }
}

/// Counts the model calls of one hook call, against its own limits and its session's hourly ones.
pub struct Meter {
    /// The session's own ledger, which its status shows.
    pub(super) own: Arc<Mutex<Ledger>>,
    /// The ledger that the limits are held to. For a fork it is that of the session it came from.
    payer: Arc<Mutex<Ledger>>,
    limits: Limits,
    used: Mutex<ModelUse>,
    /// If the allowance applies: the tokens that may still be had once it is used up.
    spare: Option<Mutex<u64>>,
}

/// Tokens taken from the allowance for one answer. They go back unless that answer comes.
pub(super) struct Draw<'a> {
    meter: &'a Meter,
    tokens: u64,
}

impl Draw<'_> {
    /// Keeps the tokens that the answer really took.
    pub fn settle(self, tokens: u64) {
        if self.tokens > 0 {
            self.meter.payer.lock().allowance.drawn += tokens;
        }
    }
}

impl Drop for Draw<'_> {
    fn drop(&mut self) {
        let drawn = &mut self.meter.payer.lock().allowance.drawn;
        *drawn = drawn.saturating_sub(self.tokens);
    }
}

/// Tokens set aside for a model call. They stay spent if the call is abandoned.
pub(super) struct Reservation {
    minute: u64,
    tokens: u64,
}

impl Meter {
    /// A meter for a hook call that has spent nothing yet.
    pub fn new(ledger: Arc<Mutex<Ledger>>, limits: &Limits) -> Arc<Self> {
        Self::sharing(ledger.clone(), ledger, limits, None)
    }

    /// A meter whose limits are held to `payer`. With `spare`, the allowance applies too.
    pub(crate) fn sharing(
        own: Arc<Mutex<Ledger>>,
        payer: Arc<Mutex<Ledger>>,
        limits: &Limits,
        spare: Option<u64>,
    ) -> Arc<Self> {
        Arc::new(Self {
            own,
            payer,
            limits: limits.clone(),
            used: Mutex::default(),
            spare: spare.map(Mutex::new),
        })
    }

    /// Tells the allowance how many tokens each of some logs has added.
    pub(crate) fn credit(&self, logs: Vec<(i64, u64)>) {
        self.payer.lock().allowance.credit(logs);
    }

    /// Takes the tokens of a request from the allowance, if that applies and has them.
    pub(super) fn draw(&self, tokens: u64) -> Result<Draw<'_>, SummaryError> {
        let mut draw = Draw {
            meter: self,
            tokens: 0,
        };
        if let Some(spare) = &self.spare {
            let (mut spare, allowance) = (spare.lock(), &mut self.payer.lock().allowance);
            if tokens <= allowance.left(&self.limits) {
                allowance.drawn += tokens;
                draw.tokens = tokens;
            } else {
                let (name, value) = (SPEND_LIMIT, self.limits.spend_per_token);
                *spare = spare
                    .checked_sub(tokens)
                    .ok_or(SummaryError::Limit { name, value })?;
            }
        }
        Ok(draw)
    }

    /// Reserves this many tokens for a model call, unless that would pass a limit.
    pub(super) fn reserve(&self, tokens: u64) -> Result<Reservation, SummaryError> {
        let (mut used, mut ledger) = (self.used.lock(), self.payer.lock());
        let (hour, limits) = (ledger.last_hour(), &self.limits);
        #[rustfmt::skip]
        let demands = [
            ("modelCalls", limits.model_calls, used.calls + 1),
            ("modelTokens", limits.model_tokens, used.tokens + tokens),
            ("modelCallsPerHour", limits.model_calls_per_hour, hour.calls + 1),
            ("modelTokensPerHour", limits.model_tokens_per_hour, hour.tokens + tokens),
        ];
        if let Some(&(name, value, _)) = demands.iter().find(|(_, limit, need)| need > limit) {
            return Err(SummaryError::Limit { name, value });
        }
        let minute = minute();
        for tally in [&mut *used, ledger.tally(minute)] {
            tally.calls += 1;
            tally.tokens += tokens;
        }
        Ok(Reservation { minute, tokens })
    }

    /// Replaces a reservation with the tokens that the call really took.
    pub(super) fn settle(&self, reservation: Reservation, tokens: u64) {
        let (mut used, mut ledger) = (self.used.lock(), self.payer.lock());
        for tally in [&mut *used, ledger.tally(reservation.minute)] {
            tally.tokens = tally.tokens.saturating_sub(reservation.tokens) + tokens;
        }
    }

    /// Cancels the reservation of a call that failed. It still counts as one of this hook's calls,
    /// but not against the hourly limits, which an outage would otherwise use up.
    pub(super) fn release(&self, reservation: Reservation) {
        let mut ledger = self.payer.lock();
        let tally = ledger.tally(reservation.minute);
        tally.calls = tally.calls.saturating_sub(1);
        drop(ledger);
        self.settle(reservation, 0);
    }

    /// Adds an answer to the session's spend.
    pub(super) fn record(&self, input_tokens: u32, output_tokens: u32) {
        let spent = &mut self.own.lock().spent;
        spent.calls += 1;
        spent.input_tokens += u64::from(input_tokens);
        spent.output_tokens += u64::from(output_tokens);
    }
}

fn minute() -> u64 {
    now_ms() / 60_000
}
