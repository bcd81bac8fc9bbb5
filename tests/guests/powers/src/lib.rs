//! An engine that uses whichever power it is told to. `tests/powers/mod.rs` lists its commands.

mod wasi;

use creel_sdk::{
    CompletionRequest, Engine, EngineInfo, Grant, Plan, Range, Result, Step, Tool, Turn, history,
    host, http, model, situation, state,
};
use wasip2::clocks::wall_clock;

struct Obedient;

impl Engine for Obedient {
    fn info() -> EngineInfo {
        host::want("http", "to reach its \x1b[2Jservice");
        host::want("clock", "to age its memories");
        host::want("teleport", "is no power of this creel's");
        let tool = Tool {
            name: "run".into(),
            description: "Runs commands.".into(),
            parameters: r#"{"type":"object"}"#.into(),
        };
        EngineInfo {
            tools: vec![tool],
            grants: vec![Grant::Tools, Grant::Complete],
            ..EngineInfo::new("obedient", "Obedient engine", "1.0.0")
        }
    }

    /// Runs the commands in the `assemble` setting, and adds their answers as a note.
    fn assemble(turn: Turn) -> Result<Plan> {
        let config = host::config_json();
        let commands = config.split('"').nth(3).unwrap_or_default();
        let mut plan = Plan::new(turn.view);
        if let Some(places) = commands.strip_prefix("replace ") {
            let last = history::length() - 1;
            let places = places.split(' ').map(str::parse);
            let places: Vec<u16> = places.collect::<Result<_, _>>()?;
            let step = |&nth| Step::replace_result(last, nth, &format!("Short {nth}."));
            return Ok(plan.edit(Range::single(last), |_| places.iter().map(step)));
        }
        if !commands.is_empty() {
            plan.steps.insert(0, Step::note(run(commands)?));
        }
        Ok(plan)
    }

    fn call_tool(_name: &str, commands: &str) -> Result<String> {
        run(commands)
    }
}

fn run(commands: &str) -> Result<String> {
    let answers = commands.split("; ").map(|command| {
        let words: Vec<_> = command.split(' ').collect();
        answer(&words)
    });
    Ok(answers.collect::<Result<Vec<_>>>()?.join("\n"))
}

fn answer(words: &[&str]) -> Result<String> {
    Ok(match *words {
        [
            door @ ("send" | "fetch"),
            method,
            url,
            bytes,
            ref headers @ ..,
        ] => {
            let headers = headers.iter().filter_map(|it| it.split_once('='));
            let request = http::Request {
                method: method.into(),
                url: url.into(),
                headers: headers.map(|(k, v)| (k.into(), v.into())).collect(),
                body: [b"\"", &*vec![b'x'; bytes.parse()?], b"\""].concat(),
            };
            let response = match door {
                "send" => http::send(&request)?,
                _ => wasi::fetch(&request)?,
            };
            let body = String::from_utf8(response.body)?;
            format!("{} {body} {:?}", response.status, response.headers)
        }
        ["read", path] => wasi::read(path)?,
        ["create", path] => wasi::create(path)?,
        ["delete", path] => wasi::delete(path)?,
        ["now"] => {
            let now = wall_clock::now();
            (now.seconds * 1_000_000_000 + u64::from(now.nanoseconds)).to_string()
        }
        ["ask"] => model::complete(&CompletionRequest {
            system: None,
            prompt: "Which file?".into(),
            max_tokens: 100,
        })?,
        ["count"] => {
            let count = state::get("count")?.unwrap_or(0u32) + 1;
            state::set("count", &count)?;
            format!("count {count}")
        }
        ["results"] => {
            let calls = history::calls((0..u32::MAX).into(), 100);
            let outcomes = calls.into_iter().filter_map(|call| call.outcome);
            format!("{:?}", Vec::from_iter(outcomes.map(|it| (it.nth, it.text))))
        }
        ["session"] => situation::session_id(),
        ["agent"] => situation::agent_id(),
        ["powers"] => [host::powers(), host::origins()].concat().join(" "),
        _ => return Err("there is no such command".into()),
    })
}

creel_sdk::export_engine!(Obedient);
