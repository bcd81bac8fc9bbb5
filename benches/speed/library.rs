//! The library, on the session that the command imported.

use anyhow::{Result, ensure};
use creel::SpawnMode;
use creel::search::Query;
use creel::{Format, Message, Runtime, Session};
use serde_json::json;

use crate::corpus::{ABSENT_PATTERN, COMMON_WORD, Corpus};
use crate::table::{Samples, Table};
use crate::{BUDGET, SESSION, Subject, cache, timed};

const TURNS: usize = 300;
/// Few enough that `legacy` does not reach its next compaction.
const FULL_TURNS: usize = 60;
/// What `legacy` starts with, so that it runs with its window nearly full.
const FULL_WINDOW: u64 = 145_000;

pub async fn run(subject: &Subject, table: &mut Table) -> Result<()> {
    let runtime = Runtime::builder()
        .home(&subject.home)
        .cache(cache())
        .build()
        .await?;
    let mut session = runtime.session(SESSION, &runtime.engine("lossless").await?)?;

    let mut first = Samples::default();
    timed!(first, session.assemble(BUDGET).await?);
    table.put(
        "library: first request after the import, compaction included",
        first.median(),
    );

    let mut spawn = Samples::default();
    timed!(spawn, session.spawn("fork", SpawnMode::Fork).await?);
    table.put("library: fork a subagent", spawn.median());
    converse(&mut session, TURNS, table).await?;

    let mut fork = runtime.session("fork", &runtime.engine("legacy").await?)?;
    let log = fork.log().clone();
    let (mut start, total) = (log.len(), log.totals(log.len())?.tokens);
    while start > 0 && total - log.totals(start)?.tokens < FULL_WINDOW {
        start -= 1;
    }
    fork.record_checkpoint("Earlier work.", start)?;
    converse(&mut fork, FULL_TURNS, table).await?;

    for (row, query) in [
        ("a common word", Query::text(COMMON_WORD)),
        ("a regex", Query::regex(ABSENT_PATTERN)),
    ] {
        let mut search = Samples::default();
        let mut complete = true;
        for _ in 0..if query.regex { 3 } else { 9 } {
            complete &= timed!(search, session.search(&query)?).stopped_at.is_none();
        }
        let mark = if complete { "" } else { ", partial" };
        table.put(
            &format!("library: search for {row}"),
            search.median() + mark,
        );
    }
    let (arguments, mut tool) = (
        json!({"query": COMMON_WORD}).to_string(),
        Samples::default(),
    );
    let search = session
        .engine()
        .tools()
        .iter()
        .find(|tool| tool.name.contains("search"));
    let search = search.map(|tool| tool.name.clone()).unwrap_or_default();
    for _ in 0..9 {
        let answer = timed!(tool, session.call_tool(&search, &arguments).await?);
        ensure!(answer.is_ok(), "{answer:?}");
    }
    table.put("library: the engine's search tool", tool.median());
    Ok(session.save()?)
}

/// An agent's loop. Each request follows new messages, so it includes the engine's `ingest`.
async fn converse(session: &mut Session, turns: usize, table: &mut Table) -> Result<()> {
    let mut corpus = Corpus::new(1);
    let [mut append, mut assemble, mut render, mut after] = [(); 4].map(|()| Samples::default());
    let (mut tokens, mut fuel) = (Vec::new(), Vec::new());
    for _ in 0..turns {
        let turn = corpus
            .turn()
            .map(|message| Message::new(Format::OpenClaw, message.to_string()));
        let turn = turn.into_iter().collect::<Result<Vec<_>, _>>()?;
        timed!(append, session.append(turn)?);
        let context = timed!(assemble, session.assemble(BUDGET).await?);
        ensure!(
            !context.findings.iter().any(creel::Finding::blames_engine),
            "{:?}",
            context.findings
        );
        timed!(render, context.messages()?);
        timed!(after, session.after_turn(BUDGET).await?);
        tokens.push(context.tokens());
        fuel.push(context.usage.fuel);
    }
    session.settle().await?;
    tokens.sort_unstable();
    fuel.sort_unstable();

    let engine = session.engine().name();
    table.put(
        &format!("library: assemble and guard, {engine}"),
        assemble.median(),
    );
    table.put(
        &format!("library: the same at p99, {engine}"),
        assemble.percentile(99),
    );
    table.put(
        &format!("library: render as messages, {engine}"),
        render.median(),
    );
    table.put(
        &format!("library: median context, {engine}"),
        format!("{}k tokens", tokens[turns / 2] / 1000),
    );
    if session.engine().info().owns_compaction {
        table.put(
            &format!("library: fuel for assemble, {engine}"),
            indicatif::HumanCount(fuel[turns / 2]),
        );
        table.put("library: after-turn", after.median());
        table.put("library: durable append of a turn", append.median());
    }
    Ok(())
}
