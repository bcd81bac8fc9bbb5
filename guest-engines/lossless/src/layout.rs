//! Turns a view into a plan.
//!
//! Oldest first, a plan has: the user's words, summaries, the brief, the working set, clipped
//! messages, the list of identifiers, and the rest of the log verbatim. What changes least comes
//! first, so a compaction spoils little of a provider's cache.

use creel_sdk::{Clip, Plan, Range, Seq, Step, Turn, history};

use crate::sizes::CLIP;
use crate::tree::{POINTER, checkpoint};
use crate::view::{self, Cover, View};
use crate::{text, tools};

/// Without this, the working set would read as one unbroken turn.
const GAPS: &str = "Older file calls follow, with gaps between them.";

/// The plan for the next request.
pub fn for_turn(mut view: View, turn: Turn) -> Plan {
    let length = history::length();
    if let Some((end, _)) = checkpoint(&turn).filter(|&(end, _)| end > view.clipped) {
        // The runtime's summary stands until a compaction takes it into the tree.
        let mut steps = turn.view;
        steps.retain(|step| !matches!(step, Step::Keep(range) if range.start >= end));
        steps.push(Step::keep(end..length));
        return Plan {
            system_prompt_addition: tools::guide(false),
            ..Plan::new(steps)
        };
    }
    match text::prompt(&turn) {
        Some(prompt) => drop(view.remind(length, length, || prompt)),
        None => view.retained.reminders.retain(|it| it.before < length),
    }
    // A compaction need not keep the request when a prompt is pending, but this plan must.
    let request = view::request(&turn).filter(|&seq| seq < view.fresh);
    view.request = request.or(view.request);
    plan(view)
}

pub fn plan(view: View) -> Plan {
    let View {
        retained,
        clipped,
        fresh,
        ..
    } = view;
    let request = view.request.filter(|&seq| seq < fresh);
    let note = |text: String| (!text.is_empty()).then(|| Step::note(text));

    // Each step is placed by a message's number. Among equals, the order here holds.
    let mut placed: Vec<(Seq, Step)> = Vec::from_iter(note(retained.words).map(|step| (0, step)));
    // A summary of what was done about the request follows it, or the request would look new.
    let after_request = request
        .filter(|&seq| seq < clipped)
        .map_or(0, |seq| seq + 1);
    for cover in view.covers {
        let (range, text) = match cover {
            Cover::Summary(node) => (node.range, node.text()),
            Cover::Pointer(range) => (range, POINTER.into()),
        };
        let place = if range.end < after_request {
            0
        } else {
            after_request
        };
        placed.push((place, Step::summary(range, text)));
    }
    placed.extend(note(retained.brief).map(|step| (after_request, step)));
    let oldest_kept = retained.groups.first().filter(|it| it.start < clipped);
    placed.extend(oldest_kept.map(|group| (group.start, Step::note(GAPS))));
    placed.extend(note(retained.identifiers).map(|step| (fresh, step)));
    let reminders = retained.reminders.into_iter();
    placed.extend(reminders.map(|it| (it.before, Step::note(it.text))));
    let first_message = placed.len();
    placed.extend(request.map(|seq| (seq, Step::keep(Range::single(seq)))));
    let exceptions = retained.exceptions.into_iter();
    placed.extend(exceptions.filter(|&(seq, _)| Some(seq) != request));
    placed.extend(
        view.squeezed
            .map(|clip| (clip.range.start, Step::Clip(clip))),
    );
    let mut placed: Vec<_> = placed.into_iter().enumerate().collect();
    placed.sort_unstable_by_key(|&(order, (seq, _))| (seq, order));

    let can_recall = tools::are_visible();
    let by_age = |steps: &mut Vec<Step>, start: Seq, end: Seq| {
        let middle = if can_recall {
            fresh.clamp(start, end)
        } else {
            start
        };
        steps.extend((start < middle).then(|| Step::clip(start..middle, CLIP)));
        steps.extend((middle < end).then(|| Step::keep(middle..end)));
    };
    let (mut steps, mut next) = (Vec::with_capacity(placed.len() + 8), clipped);
    for (order, (seq, step)) in placed {
        by_age(&mut steps, next, seq.max(next));
        next = next.max(seq);
        let is_squeezed = seq >= fresh;
        match step {
            _ if order < first_message => steps.push(step),
            Step::Clip(Clip { range, .. }) if is_squeezed => {
                next = range.end;
                steps.push(step);
            }
            // What the agent cannot get back is shown whole.
            _ => {
                next = next.max(seq + 1);
                steps.push(if can_recall {
                    step
                } else {
                    Step::keep(Range::single(seq))
                });
            }
        }
    }
    by_age(&mut steps, next, history::length().max(next));
    Plan {
        system_prompt_addition: tools::guide(view.explains),
        ..Plan::new(steps)
    }
}
