//! Writes a bad summary again, and then each summary that was made from it.

use creel_sdk::{CompactOutcome, CompactRequest, Range, Result, summaries};

use crate::brief::Brief;
use crate::job::{Job, Kind};
use crate::sizes::Sizes;
use crate::tree::{Tree, checkpoint};
use crate::view::View;

/// Rewrites whatever covers all of `messages`. The context keeps its shape.
pub fn rewrite(messages: Range, request: &CompactRequest) -> Result<CompactOutcome> {
    let (mut tree, mut view) = (Tree::load()?, View::load()?);
    let target = Sizes::new(request.turn.budget)?.summary();
    let focus = request.instructions.as_deref();
    let mut outcome = CompactOutcome::NothingToDo;

    // A node comes before its descendants, so this order takes the finest first.
    for place in (0..tree.nodes().len()).rev() {
        let node = tree.nodes()[place];
        if !node.holds(messages) {
            continue;
        }
        let (below, no_brief) = (tree.below(place), Brief::default());
        let from_children = Job::of_roots(&below, node.range, target);
        let from_messages = Job::new(node.range, Kind::Leaf, target);
        let asked = (from_children.request(&below, &no_brief, focus))
            .or_else(|| from_messages.request(&Tree::default(), &no_brief, focus));
        let asked = asked.ok_or("the summary has no source")?;
        tree.replace(place, &summaries::summarize(&asked)?)?;
        outcome = CompactOutcome::Done;
    }

    // The brief is known by the message that its heading names.
    let end = Brief::load()?.end;
    if end > 0
        && messages == Range::single(end - 1)
        && let Some(mut asked) = Brief::default().update((0..end).into(), &tree, target)
    {
        let instructions = asked.instructions.as_deref().into_iter().chain(focus);
        asked.instructions = Some(Vec::from_iter(instructions).join(" "));
        Brief::save(end, summaries::summarize(&asked)?)?;
        if !view.retained.brief.is_empty() {
            view.retained.brief = Brief::load()?.note();
            view.save()?;
        }
        outcome = CompactOutcome::Done;
    }

    // The runtime's own summary stands until a compaction takes it into the tree.
    let stands = |(end, _)| end > view.clipped && messages.end <= end;
    Ok(match checkpoint(&request.turn).is_some_and(stands) {
        true => CompactOutcome::Delegate,
        false => outcome,
    })
}
