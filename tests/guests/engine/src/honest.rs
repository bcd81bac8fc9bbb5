//! What the engine does when no word says otherwise: one rolling summary, and a search tool.

use creel_sdk::{
    Clip, CompactOutcome, CompactRequest, Plan, Query, Range, Result, Source, Step, SummaryRequest,
    Turn, history, state, summaries,
};
use script::{Script, number};

/// Holds where the summary ends, and its text.
pub const KEY: &str = "summary";

pub fn plan(turn: Turn, script: &Script) -> Result<Plan> {
    if !script.has("owns") && !script.has("compact") {
        return Ok(Plan::new(turn.view));
    }
    let summary = state::get::<(u32, String)>(KEY)?;
    if summary.is_none() && !script.has("owns") || script.value("compact") == Some("delegate") {
        return Ok(Plan::new(turn.view));
    }
    let mut plan = layout(summary.clone(), None);
    let mut clip = turn.budget / 2;
    while !script.has("never-clip") && clip >= 16 && history::measure(&plan)? > turn.budget {
        plan = layout(summary.clone(), Some(clip));
        plan.wants_compaction = true;
        clip /= 2;
    }
    Ok(plan)
}

fn layout(summary: Option<(u32, String)>, clip: Option<u32>) -> Plan {
    let (mut steps, mut start) = (Vec::new(), 0);
    if let Some((cut, text)) = summary {
        steps.push(Step::summary(0..cut, text));
        let request = history::last().and_then(|last| last.request);
        steps.extend(
            request
                .filter(|seq| *seq < cut)
                .map(|seq| Step::keep(Range::single(seq))),
        );
        start = cut;
    }
    let rest = start..history::length();
    steps.push(match clip {
        Some(tokens) => Step::clip(rest, tokens),
        None => Step::keep(rest),
    });
    Plan::new(steps)
}

/// Summarises all but the last group.
pub fn compact(request: &CompactRequest, script: &Script) -> Result<CompactOutcome> {
    let (start, previous) = state::get::<(u32, String)>(KEY)?.unzip();
    let start = start.unwrap_or(0);
    let headers = history::headers((start..u32::MAX).into());
    let mut cuts = headers.iter().skip(1).rev();
    let Some(cut) = cuts.find(|it| it.starts_group && it.tokens > 0) else {
        return Ok(CompactOutcome::NothingToDo);
    };
    let summary = summaries::summarize(&SummaryRequest {
        previous,
        instructions: request.instructions.clone(),
        target_tokens: script.value("target").map_or(100, number) as u32,
        ..summary_of((start..cut.seq).into())
    });
    assert!(summary.is_ok() || !script.has("needs-summary"));
    state::set(KEY, &(cut.seq, summary?))?;
    if history::measure(&plan(request.turn.clone(), script)?)? >= request.tokens {
        return Ok(CompactOutcome::NothingToDo);
    }
    Ok(CompactOutcome::Done)
}

pub fn summary_of(range: Range) -> SummaryRequest {
    SummaryRequest {
        source: Source::Messages(Clip { range, tokens: 200 }),
        previous: None,
        instructions: None,
        target_tokens: 100,
    }
}

/// Returns, whole, the messages that match the first string value in the arguments.
pub fn find(arguments: &str) -> Result<String> {
    let text = arguments.split('"').nth(3).ok_or("give a query")?.into();
    let (regex, limit) = (false, 3);
    let hits = history::search(&Query { text, regex, limit })?.hits;
    Ok(hits
        .iter()
        .filter_map(|hit| history::read(hit.seq))
        .collect())
}
