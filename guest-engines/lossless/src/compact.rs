//! One compaction: clip what has aged, summarise what has piled up, and store the new view.
//!
//! The work is bounded whatever the length of the log. History that it does not reach, or that the
//! summariser fails on, gets a pointer and no summary, and a later compaction comes back to it.

use creel_sdk::{CompactOutcome, CompactRequest, ModelError, Range, Result, Trigger};
use creel_sdk::{history, summaries};

use crate::groups;
use crate::job::Job;
use crate::sizes::{Sizes, WRAPPER};
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{self, Schedule, View};
use crate::{background, fit};

/// The most leaves that one compaction waits for.
const MOST_LEAVES: u32 = 8;

pub fn compact(request: &CompactRequest) -> Result<CompactOutcome> {
    let turn = &request.turn;
    // After an overflow, the present size is known to be too much, whatever the budget says.
    let sizes = Sizes::new(match request.trigger {
        Trigger::Overflow => turn.budget.min(request.tokens.saturating_sub(1)),
        Trigger::Threshold | Trigger::Manual => turn.budget,
    })?;
    let is_over = request.tokens > sizes.budget;
    let is_manual = request.trigger == Trigger::Manual;

    let old = View::load()?;
    let mut writer = Writer {
        tree: Tree::load_for(turn)?,
        sizes: &sizes,
        instructions: request.instructions.as_deref(),
        failure: None,
    };
    // What was prepared knows nothing of the instructions.
    let prepared = background::take()?;
    if writer.instructions.is_none() {
        writer.run(prepared)?;
    }

    let last = history::last();
    let answered = view::request(turn, &last);
    let tail = Tail::new(old.fresh.max(writer.tree.end()), answered, &sizes);
    writer.summarise_before(tail, is_manual)?;
    writer.condense()?;

    let (mut new, tokens) = fit::fit(&writer.tree, &old, tail, answered, &sizes)?;
    let log = view::log_tokens(&last);
    let schedule = |context, step: u32| Schedule {
        context,
        log,
        due: log + u64::from(step),
    };
    let needed = if is_over || is_manual {
        0
    } else {
        sizes.least_saving()
    };
    if request.tokens.saturating_sub(tokens) > needed {
        new.schedule = Some(schedule(tokens, sizes.settings.step()));
        new.save()?;
        writer.tree.prune()?;
        return Ok(CompactOutcome::Done);
    }
    if let Some(failure) = writer.failure {
        return Err(failure.into());
    }
    old.postpone(turn, schedule(request.tokens, sizes.settings.step() / 4))?;
    Ok(CompactOutcome::NothingToDo)
}

/// Adds summaries to the tree until one fails.
struct Writer<'a> {
    tree: Tree,
    sizes: &'a Sizes,
    instructions: Option<&'a str>,
    failure: Option<ModelError>,
}

impl Writer<'_> {
    fn run(&mut self, jobs: impl IntoIterator<Item = Job>) -> Result<()> {
        for job in jobs {
            if self.failure.is_some() {
                break;
            }
            let request = job.request(&self.tree, self.instructions);
            match request.as_ref().map(summaries::summarize) {
                Some(Ok(text)) => self.tree.add(job.range, &text)?,
                Some(Err(failure)) => self.failure = Some(failure),
                None => {}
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
            false if groups::fits(aged, most) => return Ok(()),
            false => sizes.clipped() / 4,
        };
        let end = groups::newest_within(aged, spared).range.start;
        self.run(Job::leaves((aged.start..end).into(), MOST_LEAVES, sizes))
    }

    /// Condenses summaries that are too many, or too long, to wait for the background.
    fn condense(&mut self) -> Result<()> {
        let sizes = self.sizes;
        let surplus = self.tree.roots().len().saturating_sub(sizes.summaries());
        if surplus > 1 {
            self.run(Job::condense(&self.tree, surplus, sizes))?;
        }
        // They were written for a larger budget. A tiny one may pass, and is not worth their detail.
        let roots = self.tree.roots();
        let tokens: u32 = roots.iter().map(|root| root.tokens + WRAPPER).sum();
        if tokens > sizes.most_summarised() && !sizes.is_tiny() {
            let all = (roots[0].range.start..self.tree.end()).into();
            self.run([Job::of_roots(&self.tree, all, sizes.summary() * 2)])?;
        }
        Ok(())
    }
}
