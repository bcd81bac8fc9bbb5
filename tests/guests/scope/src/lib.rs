//! An engine that calls the imports of `scope` and `memory` as it is told.
//!
//! Its tool takes `{"calls": [["set", "key", "text"], ["get", "key"]]}`, and returns the list of
//! their answers. The calls in its settings are made in `ingest`, which stores their answers.

use creel_sdk::{Engine, EngineInfo, Grant, Place, Query, Range, Result, Tool};
use creel_sdk::{host, memory, scope, state};
use serde_json::{Value, json};

struct Caller;

impl Engine for Caller {
    fn info() -> EngineInfo {
        let tool = Tool {
            name: "run".into(),
            description: "Calls imports.".into(),
            parameters: r#"{"type":"object"}"#.into(),
        };
        EngineInfo {
            tools: vec![tool],
            grants: vec![Grant::Tools],
            ..EngineInfo::new("caller", "Caller", "1.0.0")
        }
    }

    fn ingest(_messages: Range) -> Result<()> {
        state::set_json("ingested", &run(&host::config()?)?)
    }

    fn call_tool(_name: &str, arguments: &str) -> Result<String> {
        Ok(run(&serde_json::from_str(arguments)?)?.to_string())
    }
}

fn run(script: &Value) -> Result<Value> {
    let calls = script["calls"].as_array().into_iter().flatten();
    calls.map(call).collect()
}

fn call(call: &Value) -> Result<Value> {
    let text = |place: usize| call[place].as_str().unwrap_or_default();
    let number = |place: usize| call[place].as_u64().unwrap_or_default() as u32;
    let all = Range::from(0..u32::MAX);
    Ok(match text(0) {
        "is-wide" => json!(scope::is_wide()),
        "conversations" => json!(scope::conversations()),
        "search" => {
            let (text, regex, limit) = (text(1).into(), call[2] == "regex", 50);
            json!(scope::search(&Query { text, regex, limit }, None, None)?.hits)
        }
        "headers" => json!(scope::headers(number(1), all)),
        "passages" => json!(scope::passages(number(1), all, None)),
        "read-text" => json!(scope::read_text(number(1), number(2), 0, u32::MAX)),
        "speaker" => json!(scope::speaker(number(1), number(2))),
        "ask" => {
            let sources: Vec<Place> = serde_json::from_value(call[2].clone())?;
            json!(scope::ask(text(1), &sources))
        }
        "get" => json!(memory::get(text(1))),
        "entries" => json!(memory::entries(text(1), call[2].as_str(), number(3))),
        "set" => {
            memory::set(text(1), text(2));
            Value::Null
        }
        "remove" => {
            memory::remove(text(1));
            Value::Null
        }
        "ingested" => json!(state::get_json::<Value>("ingested")?),
        other => return Err(format!("told to {other}").into()),
    })
}

creel_sdk::export_engine!(Caller);
