//! A context engine in which old history becomes a summary that names the range it covers.

use creel_sdk::{
    Clip, CompactOutcome, CompactRequest, Engine, EngineInfo, Plan, Range, Result, Source, Step,
    SummaryRequest, Turn, history, state, summaries,
};

struct Lossless;

fn plan(cut: u32, summary: Option<String>) -> Plan {
    let mut steps = Vec::from_iter(summary.map(|text| Step::summary(0..cut, text)));
    let request = history::last().and_then(|last| last.request);
    steps.extend(
        request
            .filter(|&seq| seq < cut)
            .map(|seq| Step::keep(Range::single(seq))),
    );
    steps.push(Step::keep(cut..history::length()));
    Plan::new(steps)
}

impl Engine for Lossless {
    fn info() -> EngineInfo {
        EngineInfo {
            owns_compaction: true,
            lossless: true,
            ..EngineInfo::new(
                "lossless",
                "Lossless context engine",
                env!("CARGO_PKG_VERSION"),
            )
        }
    }

    fn assemble(_: Turn) -> Result<Plan> {
        let (cut, summary) = state::get("cut")?.unwrap_or_default();
        Ok(plan(cut, summary))
    }

    fn compact(request: CompactRequest) -> Result<CompactOutcome> {
        let (start, previous): (u32, Option<String>) = state::get("cut")?.unwrap_or_default();
        let headers = history::headers((start..history::length()).into());
        let total = headers.last().map_or(0, |last| last.tokens_through());
        let tail = u64::from(request.turn.budget / 3);
        let mut cuts = headers.iter().skip(1).filter(|header| header.starts_group);
        let fitting = cuts.clone().find(|cut| total - cut.tokens_before <= tail);
        let Some(cut) = fitting.or(cuts.next_back()) else {
            return Ok(CompactOutcome::NothingToDo);
        };
        let range = (start..cut.seq).into();
        let summary = summaries::summarize(&SummaryRequest {
            source: Source::Messages(Clip { range, tokens: 100 }),
            previous,
            instructions: request.instructions,
            target_tokens: (request.turn.budget / 12).min(1_000),
        })?;
        if history::measure(&plan(cut.seq, Some(summary.clone())))? >= request.tokens {
            return Ok(CompactOutcome::NothingToDo);
        }
        state::set("cut", &(cut.seq, Some(summary)))?;
        Ok(CompactOutcome::Done)
    }
}

creel_sdk::export_engine!(Lossless);
