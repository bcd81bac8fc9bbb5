//! Turns headers, a plan and a budget into a layout that a provider accepts, and findings.
//!
//! Invariants: it reads headers only and changes nothing; whatever the plan, every call in the
//! layout is one of the log's, unchanged and followed by its result, the request is there, and the
//! budget and the profile hold; a sound plan over a sound log comes out as it went in.

mod attachments;
mod coverage;
mod draft;
mod excess;
mod finding;
mod fit;
mod fold;
mod group;
mod horizon;
mod layout;
mod pairing;
mod profile;
mod requirements;
mod roles;
mod row;
mod running_turn;
mod selection;
mod spanning;
mod squeeze;
mod system;
mod thinking;
pub(crate) mod wrapper;

pub use draft::{BadReference, Draft, Pruned};
pub use excess::cut_excess;
pub use finding::{Fault, Finding, Rule};
pub use fit::TooSmall;
pub use layout::{Author, CallOutcome, Entry, FoldedCall, Layout};
pub use profile::{Profile, Roles, SystemPlace, Thinking};
pub use requirements::Requirements;

use std::borrow::Cow;

use crate::log::ReadLog;
use crate::message::Counted;
use group::Group;
use layout::saturate;

/// A plan after the guard.
pub struct Checked {
    /// What to send.
    pub layout: Layout,
    /// What was repaired or noticed.
    pub findings: Vec<Finding>,
    /// What the plan came to before it was fitted.
    pub size: Size,
    /// Stands for how the layout departs from the log. Replies record it.
    pub digest: u64,
}

/// The tokens of a plan with its repairs, before any fitting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// What it comes to.
    pub tokens: u32,
    /// The least that any plan could come to.
    pub least: u32,
}

/// The size of a plan.
pub fn measure<L: ReadLog>(log: &L, draft: &Draft, rules: Requirements) -> Result<Size, L::Error> {
    Ok(as_planned(log, draft, rules)?.size)
}

/// Like [`measure`], in a time that follows the budget. It is exact unless the plan keeps many
/// budgets of history, whose far past is then only estimated.
pub fn estimate<L: ReadLog>(log: &L, draft: &Draft, rules: Requirements) -> Result<Size, L::Error> {
    Ok(within_horizon(log, draft, rules)?.1.size)
}

/// Repairs a plan and fits it to its budget. The outer error is the log's.
pub fn check<L: ReadLog>(
    log: &L,
    draft: &Draft,
    rules: Requirements,
) -> Result<Result<Checked, TooSmall>, L::Error> {
    let (near, mut checked) = within_horizon(log, draft, rules)?;
    let size = checked.size;
    if size.tokens > rules.budget || checked.layout.bytes > rules.profile.max_bytes {
        checked = match fitted(log, &near, rules, size)? {
            Ok(fitted) => fitted,
            too_small => return Ok(too_small),
        };
    }
    // Notes that were cut as excess may have covered anything.
    if rules.lossless && draft.excess_tokens == 0 {
        checked.findings.extend(coverage::lost_history(log, draft)?);
    }
    Ok(Ok(Checked { size, ..checked }))
}

/// The plan without its far past, and the layout of that. The size includes the far past.
fn within_horizon<'a, L: ReadLog>(
    log: &L,
    draft: &'a Draft,
    rules: Requirements,
) -> Result<(Cow<'a, Draft>, Checked), L::Error> {
    let (near, far_tokens) = match horizon::cut(log, draft, rules.budget)? {
        Some((near, far_tokens)) => (Cow::Owned(near), far_tokens),
        None => (Cow::Borrowed(draft), 0),
    };
    let mut checked = as_planned(log, &near, rules)?;
    checked.size.tokens = saturate(u64::from(checked.size.tokens) + far_tokens);
    Ok((near, checked))
}

fn as_planned<L: ReadLog>(
    log: &L,
    draft: &Draft,
    rules: Requirements,
) -> Result<Checked, L::Error> {
    let (groups, findings) = pairing::groups(log, draft, rules)?;
    let least = fit::least(&groups, rules.profile.thinking);
    let in_log = log.totals(log.length())?.groups;
    let mut checked = finish(groups, draft.addition.clone(), findings, rules, in_log);
    checked.size = Size {
        tokens: checked.layout.tokens.saturating_add(draft.excess_tokens),
        least,
    };
    Ok(checked)
}

/// Fitting cannot know what the last steps will add, so it starts again with less room if they
/// take the layout past its budget or its limit on bytes.
fn fitted<L: ReadLog>(
    log: &L,
    draft: &Draft,
    rules: Requirements,
    size: Size,
) -> Result<Result<Checked, TooSmall>, L::Error> {
    let (planned, findings) = pairing::groups(log, draft, rules)?;
    let in_log = log.totals(log.length())?.groups;
    let (fault, mut room) = match rules.must_fit && size.least <= rules.budget {
        true if size.tokens > rules.budget => (Fault::Engine, rules.budget),
        _ => (Fault::Host, rules.budget),
    };
    let detail = match size.tokens > rules.budget {
        true => format!("{} tokens for a budget of {}", size.tokens, rules.budget),
        false => format!(
            "over the provider's limit of {} bytes",
            rules.profile.max_bytes
        ),
    };
    loop {
        let (mut groups, mut addition) = (planned.clone(), draft.addition.clone());
        let mut findings = findings.clone();
        let seq = match fit::fit(&mut groups, &mut addition, room, rules) {
            Ok(first_changed) => first_changed,
            Err(too_small) => return Ok(Err(too_small)),
        };
        findings.push(Finding::new(Rule::OverBudget, seq, fault).because(&detail));
        let checked = finish(groups, addition, findings, rules, in_log);
        let Layout { tokens, bytes, .. } = checked.layout;
        let floor = fit::fixed_tokens(&planned).min(room.into()) as u32;
        room = if tokens > rules.budget && room == floor {
            return Ok(Err(TooSmall::new(&planned, tokens, rules.budget)));
        } else if tokens > rules.budget {
            // Each try gives up at least twice as much as the last, so there are few.
            room.saturating_sub((tokens - rules.budget).max(rules.budget - room))
        } else if bytes > rules.profile.max_bytes && room > floor {
            room - room.div_ceil(4)
        } else {
            return Ok(Ok(checked));
        }
        .max(floor);
    }
}

/// The steps that depend on what else is sent. The log has `in_log` groups.
fn finish(
    mut groups: Vec<Group>,
    addition: Option<Counted>,
    mut findings: Vec<Finding>,
    rules: Requirements,
    in_log: u32,
) -> Checked {
    spanning::drop_unpaired(&mut groups, in_log);
    let load = attachments::limit(&mut groups, rules.profile, &mut findings);
    let thinking = rules.profile.thinking;
    let digest = thinking::drop_stale(
        &mut groups,
        addition.as_ref(),
        in_log,
        thinking,
        &mut findings,
    );
    let entries = roles::arrange(groups, rules, in_log);
    Checked {
        layout: Layout::new(entries, addition, (load.images, load.bytes)),
        findings,
        size: Size::default(),
        digest,
    }
}
