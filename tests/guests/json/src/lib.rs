//! The usual design, for the benchmarks to compare with: the whole history goes in and out as JSON.

use creel_sdk::{Engine, EngineInfo, Grant, Result, Tool};

struct Json;

impl Engine for Json {
    fn info() -> EngineInfo {
        let tool = Tool {
            name: "assemble".into(),
            description: "Parses its arguments and gives them back.".into(),
            parameters: r#"{"type":"object"}"#.into(),
        };
        EngineInfo {
            tools: vec![tool],
            grants: vec![Grant::Tools],
            ..EngineInfo::new("json", "JSON in and out", "1.0.0")
        }
    }

    fn call_tool(_name: &str, arguments: &str) -> Result<String> {
        let history: serde_json::Value = serde_json::from_str(arguments)?;
        Ok(serde_json::to_string(&history)?)
    }
}

creel_sdk::export_engine!(Json);
