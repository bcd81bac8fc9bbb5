//! One compaction: clip what has aged, summarise what has piled up, and store the new view.
//!
//! The work is bounded whatever the length of the log. History that it does not reach, or that the
//! summariser fails on, gets a pointer and no summary, and a later compaction comes back to it.

use creel_sdk::{CompactOutcome, CompactRequest, ModelError, Range, Result, Trigger};
use creel_sdk::{history, situation, summaries};

use crate::brief::Brief;
use crate::job::{Job, Kind};
use crate::sizes::Sizes;
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{self, View};
use crate::{background, fit, groups, schedule, tools};

/// The most leaves that one compaction waits for.
const MOST_LEAVES: u32 = 8;
/// The most summaries that the host writes side by side.
const MOST_AT_ONCE: usize = 16;
/// After this many more messages, a tail that holds something huge is looked at again.
const REVIEW_MESSAGES: u32 = 22;

pub fn compact(request: &CompactRequest) -> Result<CompactOutcome> {
    tools::warn_if_hidden();
    let turn = &request.turn;
    // After an overflow, the present size is known to be too much, whatever the budget says.
    let sizes = Sizes::new(match request.trigger {
        Trigger::Overflow => turn.budget.min(request.tokens.saturating_sub(1)),
        Trigger::Threshold | Trigger::Manual => turn.budget,
    })?;
    let mut old = View::load()?;
    let mut writer = Writer {
        tree: Tree::load_for(turn)?,
        sizes: &sizes,
        focus: request.instructions.as_deref(),
        failure: None,
    };
    // What was prepared knows nothing of the person's instructions.
    let prepared = background::take()?;
    if writer.focus.is_none() {
        writer.run(&prepared)?;
    }
    let oldest = old.fresh.max(writer.tree.end());
    let tail = Tail::new(oldest, view::request(turn), &sizes);
    writer.summarise_before(tail, request.trigger == Trigger::Manual)?;
    writer.condense()?;

    let (mut new, tokens) = fit::fit(&writer.tree, &old, tail, turn, &sizes)?;
    let step = sizes.settings.step();
    let review_at = tail
        .is_oversized
        .then(|| history::length() + REVIEW_MESSAGES);
    if request.tokens.saturating_sub(tokens) > least_saving(request, tokens, &sizes)? {
        new.schedule = Some(schedule::after(&new, step, tokens));
        new.retained.review_at = review_at;
        new.save()?;
        writer.tree.prune()?;
        return Ok(CompactOutcome::Done);
    }
    if let Some(failure) = writer.failure {
        return Err(failure.into());
    }
    let later = schedule::after(&old, step / 4, request.tokens);
    let due = later.due.max(schedule::current(&old, turn)?.due);
    old.schedule = Some(view::Schedule { due, ..later });
    old.retained.review_at = review_at;
    old.save()?;
    Ok(CompactOutcome::NothingToDo)
}

/// What a compaction down to `tokens` must save to be worth a new prefix.
fn least_saving(request: &CompactRequest, tokens: u32, sizes: &Sizes) -> Result<u32> {
    if request.tokens > sizes.budget || request.trigger == Trigger::Manual {
        return Ok(0);
    }
    let is_pressed = request.tokens > situation::threshold(sizes.budget);
    let is_cheap = is_pressed || schedule::has_cache_lapsed()?;
    Ok(sizes
        .least_saving()
        .max(if is_cheap { 0 } else { tokens / 4 }))
}

/// Has summaries written and stores them, until a batch has a failure.
struct Writer<'a> {
    tree: Tree,
    sizes: &'a Sizes,
    focus: Option<&'a str>,
    failure: Option<ModelError>,
}

impl Writer<'_> {
    /// Runs jobs that do not depend on each other, side by side.
    fn run(&mut self, jobs: &[Job]) -> Result<()> {
        for batch in jobs.chunks(MOST_AT_ONCE) {
            if self.failure.is_some() {
                break;
            }
            let brief = Brief::load()?;
            let ask = |job: &Job| Some((*job, job.request(&self.tree, &brief, self.focus)?));
            let (jobs, requests): (Vec<_>, Vec<_>) = batch.iter().filter_map(ask).unzip();
            for (job, answer) in jobs.into_iter().zip(summaries::summarize_all(&requests)) {
                match answer {
                    Ok(text) if job.kind == Kind::Brief => Brief::save(job.range.end, text)?,
                    Ok(text) => self.tree.add(job.range, &text)?,
                    // The last brief stands, and the next one takes in what this one missed.
                    Err(_) if job.kind == Kind::Brief => {}
                    Err(failure) => self.failure = Some(failure),
                }
            }
        }
        Ok(())
    }

    /// Summarises the clipped messages if a person asked, or if they cannot wait for the background.
    fn summarise_before(&mut self, tail: Tail, is_manual: bool) -> Result<()> {
        let sizes = self.sizes;
        let aged = Range::from(self.tree.end()..tail.range.start);
        let taken = tail
            .tokens
            .saturating_add(sizes.notes() + sizes.least_step() / 2);
        let most = (sizes.room.saturating_sub(taken)).clamp(sizes.clipped(), sizes.clipped() * 2);
        let spared = match is_manual {
            true => 0,
            false if groups::fits(aged, most, sizes.clip) => return Ok(()),
            false => sizes.clipped() / 4,
        };
        let end = groups::newest_within(aged, spared, sizes.clip).range.start;
        let mut jobs = Job::leaves((aged.start..end).into(), MOST_LEAVES, sizes);
        jobs.extend(Job::brief(&Brief::load()?, &jobs, sizes));
        self.run(&jobs)
    }

    /// Condenses summaries that are too many, or too long, to wait for the background.
    fn condense(&mut self) -> Result<()> {
        let sizes = self.sizes;
        let surplus = self.tree.roots().len().saturating_sub(sizes.summaries());
        if surplus > 2 {
            self.run(Job::condense(&self.tree, surplus, sizes).as_slice())?;
        }
        self.run(Job::shorten(&self.tree, sizes).as_slice())
    }
}
