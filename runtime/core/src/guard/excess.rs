//! Cuts the text of a plan that holds far more than its context could, before the host spends time
//! and space on wrapping, counting and storing it.

use std::borrow::Cow;

use super::layout::saturate;
use crate::plan::{Plan, Replacement, Step};

/// The text that is kept is about four contexts of prose, and never less than the second figure.
const BYTES_PER_BUDGET_TOKEN: usize = 16;
const LEAST_BYTES: usize = 256 << 10;
/// What a text costs the host besides its own bytes.
const WRAPPER_BYTES: usize = 200;
const BYTES_PER_TOKEN: usize = 4;

/// The plan with its newest texts, and about how many tokens went. Past the bound, notes are left
/// out and replacements are cut short. Fitting would have done as much to them.
pub fn cut_excess(plan: &Plan, budget: u32) -> (Cow<'_, Plan>, u32) {
    let mut room = (budget as usize)
        .saturating_mul(BYTES_PER_BUDGET_TOKEN)
        .max(LEAST_BYTES);
    let before = bytes(&plan.steps);
    if before <= room {
        return (Cow::Borrowed(plan), 0);
    }
    let mut steps = Vec::new();
    for step in plan.steps.iter().rev() {
        let kept = match step {
            Step::Note(_) if bytes([step]) > room => continue,
            Step::Replace(Replacement { seq, text }) => Step::Replace(Replacement {
                seq: *seq,
                text: text[..text.floor_char_boundary(room.max(WRAPPER_BYTES))].into(),
            }),
            step => step.clone(),
        };
        room = room.saturating_sub(bytes([&kept]));
        steps.push(kept);
    }
    steps.reverse();
    let excess = (before - bytes(&steps)).div_ceil(BYTES_PER_TOKEN);
    let cut = Plan {
        steps,
        system_prompt_addition: plan.system_prompt_addition.clone(),
        wants_compaction: plan.wants_compaction,
    };
    (Cow::Owned(cut), saturate(excess as u64))
}

fn bytes<'a>(steps: impl IntoIterator<Item = &'a Step>) -> usize {
    let bytes = |step: &Step| match step {
        Step::Note(note) => note.text.len() + WRAPPER_BYTES,
        Step::Replace(replacement) => replacement.text.len() + WRAPPER_BYTES,
        Step::Keep(_) | Step::Clip(_) => 0,
    };
    steps.into_iter().map(bytes).sum()
}
