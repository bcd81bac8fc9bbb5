//! Has the summaries for the next compaction written ahead of it.
//!
//! Each prepared job is recorded, and the next compaction runs exactly those. So none is wasted,
//! though the log grows in between.

use creel_sdk::{Range, Result, Turn, state, summaries};

use crate::brief::Brief;
use crate::job::{Job, Kind};
use crate::sizes::Sizes;
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{View, request};
use crate::{groups, schedule};

const KEY: &str = "jobs";
/// Where version 0.1.0 recorded its jobs, each as a range, a kind and a target.
const FIRST_RELEASE_KEY: &str = "prepared";
/// The most leaves that wait for one compaction, and how many of them may go to old gaps.
const MOST_LEAVES: u32 = 4;
const MOST_BACKLOG: u32 = 2;

/// Takes the jobs that were prepared.
pub fn take() -> Result<Vec<Job>> {
    let jobs = load()?;
    state::remove(KEY);
    state::remove(FIRST_RELEASE_KEY);
    Ok(jobs)
}

fn load() -> Result<Vec<Job>> {
    if let Some(jobs) = state::get(KEY)? {
        return Ok(jobs);
    }
    let jobs: Vec<(Range, Kind, u32)> = state::get(FIRST_RELEASE_KEY)?.unwrap_or_default();
    let plain = |(range, kind, target)| Job::plain(range, kind, target);
    Ok(jobs.into_iter().map(plain).collect())
}

/// Prepares whatever the next compaction is sure to want, once that is near.
pub fn prepare(turn: &Turn) -> Result<()> {
    let view = View::load()?;
    schedule::note_turn_end(&view, turn)?;
    if !schedule::is_half_due(&view, turn)? {
        return Ok(());
    }
    let (sizes, tree) = (Sizes::new(turn.budget)?, Tree::load_for(turn)?);
    let mut jobs = load()?;
    let known = jobs.len();

    let count = |jobs: &[Job], kind| jobs.iter().filter(|job| job.kind == kind).count();
    let leaves = |jobs: &[Job]| count(jobs, Kind::Leaf);
    let summarised = jobs.iter().filter(|job| job.kind != Kind::Brief);
    let start = summarised
        .map(|job| job.range.end)
        .fold(tree.end(), u32::max);
    let tail = Tail::new(start.max(view.fresh), request(turn), &sizes);
    let aged = (start..tail.range.start).into();
    if leaves(&jobs) < MOST_LEAVES as usize && !groups::fits(aged, sizes.clipped(), sizes.clip) {
        let spared = groups::newest_within(aged, sizes.clipped() / 4, sizes.clip);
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
    if count(&jobs, Kind::Condense) == 0 {
        let fewer = || (surplus > 0).then(|| Job::condense(&tree, surplus, &sizes))?;
        jobs.extend(Job::shorten(&tree, &sizes).or_else(fewer));
    }

    if jobs.len() == known {
        return Ok(());
    }
    let brief = Brief::load()?;
    if count(&jobs, Kind::Brief) == 0 {
        jobs.extend(Job::brief(&brief, &jobs, &sizes));
    }
    for job in &jobs[known..] {
        if let Some(request) = job.request(&tree, &brief, None) {
            summaries::prepare(&request);
        }
    }
    state::set(KEY, &jobs)
}
