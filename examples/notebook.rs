//! A memory engine: what the agent notes in one session, it knows in the others of its scope.
//!
//! The host decides which sessions those are, and erases each note with the session that wrote it.

use creel_sdk::{Engine, EngineInfo, Grant, Plan, Result, Step, Tool, Turn, host, memory};
use serde::Deserialize;

/// The most notes that are shown. They may take an eighth of the budget.
const MOST_NOTES: u32 = 200;

struct Notebook;

#[derive(Deserialize)]
struct Arguments {
    topic: String,
    fact: Option<String>,
}

impl Engine for Notebook {
    fn info() -> EngineInfo {
        host::want("scope", "to show the notes of one chat in the others");
        let remember = Tool {
            name: "remember".into(),
            description: "Notes a fact for later chats. With no fact, forgets the topic.".into(),
            parameters: r#"{
                "type": "object",
                "properties": {"topic": {"type": "string"}, "fact": {"type": "string"}},
                "required": ["topic"]
            }"#
            .into(),
        };
        EngineInfo {
            tools: vec![remember],
            grants: vec![Grant::Tools],
            ..EngineInfo::new("notebook", "Notebook", "0.1.0")
        }
    }

    fn call_tool(_name: &str, arguments: &str) -> Result<String> {
        let Arguments { topic, fact } = serde_json::from_str(arguments)?;
        match fact {
            Some(fact) => memory::set(&topic, &fact),
            None => memory::remove(&topic),
        }
        Ok("Done.".into())
    }

    /// The notes are read for each plan and never copied into state, so an erased one is gone.
    fn assemble(turn: Turn) -> Result<Plan> {
        let (mut lines, mut room) = (String::new(), turn.budget / 8);
        for entry in memory::entries("", None, MOST_NOTES) {
            let source = entry.session.as_deref().unwrap_or("this chat");
            let line = format!("\n- {}: {} (from {source})", entry.key, entry.value);
            if let Some(left) = room.checked_sub(host::count_tokens(&line)) {
                (lines, room) = (lines + &line, left);
            }
        }
        let mut steps = turn.view;
        if !lines.is_empty() {
            steps.insert(0, Step::note(format!("Your notes:{lines}")));
        }
        Ok(Plan::new(steps))
    }
}

creel_sdk::export_engine!(Notebook);
