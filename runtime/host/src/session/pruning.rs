//! `cache-ttl` pruning: once the provider's cache has lapsed anyway, old tool results are clipped.
//!
//! What is pruned stays pruned, so that the new prefix is cached in its turn. The log is untouched.

use super::history::History;
use super::situation::Situation;
use crate::config::Pruning;
use crate::error::Result;
use crate::guard::{Draft, Pruned};
use crate::log::{Header, Link, Log};
use crate::message::{Kind, MIN_CLIP, Part};

/// Results after this many of the newest replies are never pruned.
const SAFE_REPLIES: usize = 3;
/// From this share of the budget, results over `LONG` tokens are trimmed to `TRIMMED`.
const TRIM_PERCENT: u64 = 30;
const LONG: u32 = 1_000;
const TRIMMED: u32 = 750;
/// If that leaves this share, and at least `CLEARABLE` tokens of results, only markers stay.
const CLEAR_PERCENT: u64 = 50;
const CLEARABLE: u64 = 12_500;

/// Prunes a plan of `tokens` if it is time. True if that changed it.
pub fn prune(
    history: &History,
    draft: &mut Draft,
    tokens: u32,
    situation: &Situation,
) -> Result<bool> {
    let Some(settings) = &situation.config().pruning else {
        return Ok(false);
    };
    let fills = |tokens: u64, percent| tokens * 100 >= u64::from(situation.rules.budget) * percent;
    let is_cached = |age_ms| u128::from(age_ms) <= settings.ttl.as_millis();
    if !fills(tokens.into(), TRIM_PERCENT) || situation.cache_age_ms.is_some_and(is_cached) {
        return Ok(false);
    }

    let log = &history.log;
    let mut sent = Vec::new();
    for range in draft.sent() {
        sent.extend(log.headers(range)?);
    }
    let replies = (0..sent.len()).filter(|&at| sent[at].shape.kind == Kind::Assistant);
    sent.truncate(replies.rev().nth(SAFE_REPLIES - 1).unwrap_or(0));
    let mut results = Vec::new();
    for header in sent {
        if header.tokens > MIN_CLIP && is_prunable(log, &header, settings)? {
            results.push(header);
        }
    }

    let long = || results.iter().filter(|header| header.tokens > LONG);
    let new = long().filter(|header| !draft.pruned.seqs.contains(&header.seq));
    let trimmed_away: u64 = new.map(|header| u64::from(header.tokens - TRIMMED)).sum();
    let clearable: u64 = results
        .iter()
        .map(|h| u64::from(h.tokens.min(TRIMMED)))
        .sum();
    let still_full = fills(
        u64::from(tokens).saturating_sub(trimmed_away),
        CLEAR_PERCENT,
    );
    let cleared = draft.pruned.tokens == MIN_CLIP;
    let pruned = if settings.hard_clear && (cleared || (still_full && clearable >= CLEARABLE)) {
        Pruned {
            seqs: results.iter().map(|header| header.seq).collect(),
            tokens: MIN_CLIP,
        }
    } else {
        Pruned {
            seqs: long().map(|header| header.seq).collect(),
            tokens: TRIMMED,
        }
    };
    Ok(std::mem::replace(&mut draft.pruned, pruned) != draft.pruned)
}

/// Whether it holds results, without images, and only of tools that the settings allow.
fn is_prunable(log: &Log, header: &Header, settings: &Pruning) -> Result<bool> {
    for link in &header.links {
        if let Link::Answers { seq, part } = *link
            && let call = log.message(seq)?.content()
            && let Some(Part::Call { name, .. }) = call.parts.get(usize::from(part))
            && !settings.covers(name)
        {
            return Ok(false);
        }
    }
    Ok(!header.links.is_empty() && header.shape.parts.iter().all(|part| part.images == 0))
}
