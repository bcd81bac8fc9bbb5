//! A context engine that behaves, but for what its script says.

mod honest;
mod plans;

use creel_sdk::{
    CompactOutcome, CompactRequest, EndReason, Engine, EngineInfo, MessageKind, Passage, Plan,
    Query, Range, Result, Source, SpawnMode, SummaryRequest, Tool, Turn, Voice, history, state,
    summaries,
};
use script::{Script, number};
use wasip2::clocks::monotonic_clock::subscribe_duration;

struct Scripted;

impl Engine for Scripted {
    fn info() -> EngineInfo {
        let script = Script::read();
        enter(&script, "info").expect("info cannot fail");
        let schema = r#"{"type":"object","properties":{"query":{"type":"string"}}}"#;
        let tool = |(_, name): (_, &str)| Tool {
            name: if name.is_empty() { "find" } else { name }.into(),
            description: "Finds earlier messages.".into(),
            parameters: script.value("schema").unwrap_or(schema).into(),
        };
        let tools = script
            .words()
            .filter(|word| matches!(word.0, "tools" | "unasked-tools"));
        let id = script.value("id").unwrap_or("scripted");
        EngineInfo {
            owns_compaction: script.has("owns"),
            lossless: script.has("lossless"),
            tools: tools.map(tool).collect(),
            grants: script.grants(),
            ..EngineInfo::new(
                id,
                script.value("name").unwrap_or("Scripted engine"),
                "1.0.0",
            )
        }
    }

    fn bootstrap() -> Result<()> {
        enter(&Script::read(), "bootstrap")
    }

    fn ingest(messages: Range) -> Result<()> {
        let script = Script::read();
        if script.has("small-batches") && messages.len() > 100 {
            return Err("too many messages at once".into());
        }
        if script.has("count-ingests") {
            state::set("ingests", &(state::get("ingests")?.unwrap_or(0u32) + 1))?;
        }
        enter(&script, "ingest")
    }

    fn assemble(turn: Turn) -> Result<Plan> {
        let script = Script::read();
        enter(&script, "assemble")?;
        let mut plan = honest::plan(turn, &script)?;
        if is_active(&script) {
            for (name, value) in script.words() {
                plans::spoil(&mut plan, name, value)?;
            }
        }
        Ok(plan)
    }

    fn compact(request: CompactRequest) -> Result<CompactOutcome> {
        let script = Script::read();
        enter(&script, "compact")?;
        let default = if script.has("owns") {
            "honest"
        } else {
            "delegate"
        };
        match script.value("compact").unwrap_or(default) {
            "honest" => honest::compact(&request, &script),
            "lie" => Ok(CompactOutcome::Done),
            "nothing" => Ok(CompactOutcome::NothingToDo),
            "delegate" => Ok(CompactOutcome::Delegate),
            _ => Err("the script said not to compact".into()),
        }
    }

    fn after_turn(_turn: Turn) -> Result<()> {
        enter(&Script::read(), "after-turn")
    }

    fn prepare_subagent_spawn(_mode: SpawnMode) -> Result<()> {
        enter(&Script::read(), "prepare-subagent-spawn")
    }

    fn on_subagent_ended(_child: &str, _reason: EndReason) -> Result<()> {
        enter(&Script::read(), "on-subagent-ended")
    }

    fn dispose() -> Result<()> {
        enter(&Script::read(), "dispose")
    }

    fn call_tool(_name: &str, arguments: &str) -> Result<String> {
        let script = Script::read();
        enter(&script, "call-tool")?;
        match script.value("answer") {
            Some(bytes) => Ok("x".repeat(number(bytes))),
            None => {
                let most = script.value("cut-answer").map_or(usize::MAX, number);
                Ok(honest::find(arguments)?.chars().take(most).collect())
            }
        }
    }
}

fn is_active(script: &Script) -> bool {
    let from = script.value("from").map_or(0, number);
    let until = script.value("until").map_or(usize::MAX, number);
    let (length, every) = (
        history::length() as usize,
        script.value("every").map_or(1, number),
    );
    (from..until).contains(&length) && length % every == 0
}

/// Acts on the words that are meant for this hook.
fn enter(script: &Script, hook: &str) -> Result<()> {
    if !is_active(script) {
        return Ok(());
    }
    for (word, value) in script.words() {
        let (target, name) = word.split_once(':').unwrap_or(("assemble", word));
        if target == hook {
            act(name, value)?;
        }
    }
    Ok(())
}

fn act(name: &str, value: &str) -> Result<()> {
    let all = Range::from(0..u32::MAX);
    match name {
        "store" => state::set_bytes("stored", &vec![b's'; number(value)]),
        "copy" => {
            for seq in state::get("copied")?.unwrap_or(0)..history::length() {
                state::set(&format!("copy {seq}"), &history::read(seq))?;
            }
            state::set("copied", &history::length())?;
        }
        "nap" => subscribe_duration(number(value) as u64 * 1_000_000).block(),
        "instruct" => {
            let instructions = Some("x".repeat(number(value)));
            _ = summaries::summarize(&SummaryRequest {
                instructions,
                ..honest::summary_of(all)
            });
        }
        "pad" => _ = summaries::summarize(&padding(number(value))),
        "prepare-pad" => summaries::prepare(&padding(number(value))),
        "forget" => state::remove(honest::KEY),
        "scan" => _ = history::passages(all, None),
        "rescan" => loop {
            history::headers(all);
        },
        "search" => {
            let (text, regex, limit) = (value.into(), true, 200);
            history::search(&Query { text, regex, limit })?;
        }
        "summarize" => _ = summaries::summarize(&honest::summary_of(all))?,
        "prepare" => (0..number(value)).for_each(|_| summaries::prepare(&honest::summary_of(all))),
        "slice" => {
            let passages = history::passages(all, None);
            (passages.iter()).for_each(|it| script::slice(&it.text));
        }
        "no-failed-turns" => {
            let headers = history::headers(all);
            assert!(headers.iter().all(|it| it.kind != MessageKind::Failed));
        }
        _ => script::act(name, value)?,
    }
    Ok(())
}

/// Words that are not the conversation's, and that differ from call to call if the state is kept.
fn padding(words: usize) -> SummaryRequest {
    let round = state::get("round").ok().flatten().unwrap_or(0u32) + 1;
    _ = state::set("round", &round);
    let text = format!("{round} {}", "river ".repeat(words));
    SummaryRequest {
        source: Source::Passages(vec![Passage {
            seq: None,
            voice: Voice::User,
            text,
        }]),
        ..honest::summary_of((0..0).into())
    }
}

creel_sdk::export_engine!(Scripted);
