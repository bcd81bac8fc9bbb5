//! Turns headers, a plan and a budget into a layout that a provider accepts, and findings.
//!
//! Invariants: it reads headers only and changes nothing; whatever the plan, every call in the
//! layout is followed by exactly one result, the request is there, and the budget holds; a sound
//! plan over a sound log comes out as it went in.

mod coverage;
mod draft;
mod finding;
mod fit;
mod horizon;
mod layout;
mod pairing;
mod selection;
mod thinking;
mod wrapper;

pub(crate) use draft::{Draft, Pruned};
pub use finding::{Fault, Finding, Rule};
pub use layout::{Author, Entry, Layout};
pub(crate) use wrapper::defang;

use crate::blocking::blocking_if;
use crate::error::Result;
use crate::log::Log;
use crate::store::StoreError;
use thinking::Stale;

/// What a plan is held to.
#[derive(Clone, Copy)]
pub(crate) struct Duties {
    pub budget: u32,
    /// The model is to answer the log's newest request, not a prompt outside the log.
    pub answering: bool,
    /// An overrun is the engine's fault, if it could have been avoided.
    pub must_fit: bool,
    pub lossless: bool,
}

/// A plan after the guard.
pub(crate) struct Checked {
    pub layout: Layout,
    pub findings: Vec<Finding>,
    pub size: Size,
    /// Stands for how the layout departs from the log. Replies record it.
    pub digest: u64,
}

/// The tokens of a plan with its repairs, before any fitting.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub tokens: u32,
    /// The least that any plan could come to.
    pub least: u32,
}

pub(crate) fn measure(log: &Log, draft: &Draft, answering: bool) -> Result<Size, StoreError> {
    let rows = rows(log, draft, answering, &mut Vec::new())?;
    let addition = draft.addition.as_ref();
    let stale = Stale::find(&rows, addition, log.totals(log.len())?.groups);
    Ok(fit::size(&rows, addition, stale.tokens))
}

pub(crate) fn check(log: &Log, draft: &Draft, duties: Duties) -> Result<Checked> {
    let mut findings = Vec::new();
    let cut = horizon::cut(log, draft, duties.budget)?;
    let (near, far_tokens) = cut
        .as_ref()
        .map_or((draft, 0), |(near, gone)| (near, *gone));
    let mut rows = rows(log, near, duties.answering, &mut findings)?;
    if duties.lossless {
        findings.extend(coverage::lost_history(log, draft)?);
    }

    let mut addition = draft.addition.clone();
    let groups = log.totals(log.len())?.groups;
    let mut stale = Stale::find(&rows, addition.as_ref(), groups);
    let mut size = fit::size(&rows, addition.as_ref(), stale.tokens);
    size.tokens = layout::saturate(u64::from(size.tokens) + far_tokens);
    if size.tokens > duties.budget {
        let seq = fit::fit(&mut rows, &mut addition, duties.budget)?;
        stale = Stale::find(&rows, addition.as_ref(), groups);
        let fault = match duties.must_fit && size.least <= duties.budget {
            true => Fault::Engine,
            false => Fault::Host,
        };
        let detail = format!("{} tokens for a budget of {}", size.tokens, duties.budget);
        findings.push(Finding::new(Rule::OverBudget, seq, fault).because(detail));
    }

    stale.remove(&mut rows, &mut findings);
    Ok(Checked {
        layout: Layout::new(rows, addition),
        findings,
        size,
        digest: stale.digest,
    })
}

fn rows(
    log: &Log,
    draft: &Draft,
    answering: bool,
    findings: &mut Vec<Finding>,
) -> Result<Vec<layout::Row>, StoreError> {
    let long = draft.sent().map(|range| range.len()).sum::<usize>() > 20_000;
    blocking_if(long, || pairing::rows(log, draft, answering, findings))
}
