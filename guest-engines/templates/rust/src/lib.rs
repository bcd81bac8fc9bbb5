//! A context engine that cuts old tool output short, and lets the agent read it again.
//!
//! Each hook runs in a fresh instance, so whatever must last goes in `state`. The hooks left out
//! here have defaults: `compact`, for one, hands over to the built-in compactor.

use creel_sdk::{
    Engine, EngineInfo, Grant, Plan, Range, Result, Seq, Step, Tool, Turn, history, state,
};
use serde::Deserialize;

/// What an old tool result is cut to.
const CLIP_TOKENS: u32 = 200;
/// The most that the tool returns.
const READ_CHARS: usize = 20_000;
/// The state key for the first message that is still shown whole.
const BOUNDARY: &str = "boundary";

struct Clipper;

impl Engine for Clipper {
    fn info() -> EngineInfo {
        let read_message = Tool {
            name: "read_message".into(),
            description: format!(
                "Returns a message that was cut short, up to {READ_CHARS} characters."
            ),
            parameters: r#"{
                "type": "object",
                "properties": {"seq": {"type": "integer", "description": "From the marker."}},
                "required": ["seq"]
            }"#
            .into(),
        };
        EngineInfo {
            tools: vec![read_message],
            // The operator is asked for these when they install the engine.
            grants: vec![Grant::Tools],
            ..EngineInfo::new("my-guest", "my-guest", env!("CARGO_PKG_VERSION"))
        }
    }

    /// A plan names messages by number. The host checks it and renders it.
    fn assemble(turn: Turn) -> Result<Plan> {
        // The view is the runtime's own plan: its last summary, then the messages since.
        let plan = Plan::new(turn.view);
        Ok(plan.edit(0..boundary()?, |old| [Step::clip(old, CLIP_TOKENS)]))
    }

    /// Moves the boundary seldom and far, because each move spoils the provider's prompt cache.
    fn after_turn(turn: Turn) -> Result<()> {
        let Some(request) = history::last().and_then(|header| header.request) else {
            return Ok(());
        };
        let position = |seq| history::header(seq).map_or(0, |header| header.tokens_before);
        if position(request) > position(boundary()?) + u64::from(turn.budget / 2) {
            state::set(BOUNDARY, &request)?;
        }
        Ok(())
    }

    /// The model sees an error as a failed result, and can try again.
    fn call_tool(name: &str, arguments: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Arguments {
            seq: Seq,
        }

        if name != "read_message" {
            return Err(format!("there is no tool named {name}").into());
        }
        let Arguments { seq } = serde_json::from_str(arguments)?;
        if seq >= history::length() {
            return Err(format!("there is no message {seq}").into());
        }
        let passages = history::passages(Range::single(seq), None);
        let texts: Vec<_> = passages.into_iter().map(|passage| passage.text).collect();
        Ok(texts.join("\n").chars().take(READ_CHARS).collect())
    }
}

fn boundary() -> Result<Seq> {
    Ok(state::get(BOUNDARY)?.unwrap_or(0))
}

creel_sdk::export_engine!(Clipper);
