//! Has the summaries for the next compaction written ahead of it.
//!
//! Each prepared job is recorded, and the next compaction runs exactly those. So none is wasted,
//! though the log grows in between.

use creel_sdk::{Result, Turn, history, situation, state, summaries};

use crate::groups;
use crate::job::Job;
use crate::sizes::Sizes;
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{View, request};

const KEY: &str = "prepared";
/// The most leaves that wait for one compaction, and how many of them may go to old gaps.
const MOST_LEAVES: u32 = 4;
const MOST_BACKLOG: u32 = 2;

/// Takes the jobs that were prepared, in the order to run them.
pub fn take() -> Result<Vec<Job>> {
    let jobs = state::get(KEY)?;
    if jobs.is_some() {
        state::remove(KEY);
    }
    Ok(jobs.unwrap_or_default())
}

/// Prepares whatever the next compaction is sure to want, once that is near.
pub fn prepare(turn: &Turn) -> Result<()> {
    let view = View::load()?;
    if !view.is_half_due(turn, situation::threshold(turn.budget))? {
        return Ok(());
    }
    let (sizes, tree) = (Sizes::new(turn.budget)?, Tree::load_for(turn)?);
    let mut jobs: Vec<Job> = state::get(KEY)?.unwrap_or_default();
    let known = jobs.len();

    let leaves = |jobs: &[Job]| jobs.iter().filter(|job| !job.condenses).count();
    let start = jobs
        .iter()
        .map(|job| job.range.end)
        .fold(tree.end(), u32::max);
    let tail = Tail::new(
        start.max(view.fresh),
        request(turn, &history::last()),
        &sizes,
    );
    let aged = (start..tail.range.start).into();
    if leaves(&jobs) < MOST_LEAVES as usize && !groups::fits(aged, sizes.clipped()) {
        let spared = groups::newest_within(aged, sizes.clipped() / 4);
        jobs.extend(Job::leaves(
            (start..spared.range.start).into(),
            MOST_LEAVES,
            &sizes,
        ));
    }
    if known == 0 {
        let mut gaps = tree.gaps().into_iter().rev();
        let backlog = |gap| Some(Job::leaves(gap, MOST_BACKLOG, &sizes)).filter(|j| !j.is_empty());
        jobs.extend(gaps.find_map(backlog).unwrap_or_default());
    }
    let surplus = (tree.roots().len() + leaves(&jobs)).saturating_sub(sizes.summaries());
    if surplus > 0 && leaves(&jobs) == jobs.len() {
        jobs.extend(Job::condense(&tree, surplus, &sizes));
    }

    if jobs.len() == known {
        return Ok(());
    }
    for job in &jobs[known..] {
        if let Some(request) = job.request(&tree, None) {
            summaries::prepare(&request);
        }
    }
    state::set(KEY, &jobs)
}
