//! The text that an engine writes for the model.

use crate::conform::Case;
use crate::conform::bench::Bench;
use crate::conform::problem::{Trial, problem};
use creel::escape::escape_tags;
use creel::plan::Step;

/// The conversation has nothing that needs escaping, so whatever does is the engine's own.
pub async fn plain(bench: &Bench, case: &Case) -> Trial {
    let disguised = |place| {
        let detail =
            format!("{place} has invisible characters, or imitates one of the host's tags");
        Err(problem("disguised-text", detail))
    };
    if bench.engine()?.has_escaped_tools {
        return disguised("the definition of a tool");
    }
    let contexts = bench.start(case.budget).await?.live(&case.messages).await?;
    for plan in contexts
        .iter()
        .filter_map(|context| context.plan.as_deref())
    {
        let texts = plan.steps.iter().filter_map(|step| match step {
            Step::Note(note) => Some(("a note", &note.text)),
            Step::Replace(replacement) => Some(("a replacement", &replacement.text)),
            _ => None,
        });
        let addition = plan
            .system_prompt_addition
            .iter()
            .map(|text| ("its addition", text));
        if let Some((place, _)) = texts
            .chain(addition)
            .find(|(_, text)| escape_tags(text) != **text)
        {
            return disguised(place);
        }
    }
    Ok(())
}
