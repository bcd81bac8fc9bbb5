//! A context engine that forgets nothing.
//!
//! Messages age from verbatim to clipped to summarised, and tools bring any of them back. All the
//! deciding is done in `compact`, which stores a [`View`]; `assemble` only replays it, so the prefix
//! of the prompt stays put between compactions, and a request costs the same at any length.

mod background;
mod compact;
mod fit;
mod groups;
mod identifiers;
mod job;
mod sizes;
mod tail;
mod tools;
mod tree;
mod view;

use creel_sdk::{CompactOutcome, CompactRequest, Engine, EngineInfo, Grant, Plan, Result, Turn};

use view::View;

struct Lossless;

// The subagent hooks need no code: the host gives a fork this engine's state along with the log.
impl Engine for Lossless {
    fn info() -> EngineInfo {
        EngineInfo {
            owns_compaction: true,
            lossless: true,
            tools: tools::all(),
            grants: vec![Grant::SystemPrompt, Grant::Tools],
            ..EngineInfo::new(
                "lossless",
                "Lossless context engine",
                env!("CARGO_PKG_VERSION"),
            )
        }
    }

    fn assemble(turn: Turn) -> Result<Plan> {
        View::load()?.assemble(turn)
    }

    fn compact(request: CompactRequest) -> Result<CompactOutcome> {
        compact::compact(&request)
    }

    fn after_turn(turn: Turn) -> Result<()> {
        background::prepare(&turn)
    }

    fn call_tool(name: &str, arguments: &str) -> Result<String> {
        tools::call(name, arguments)
    }
}

creel_sdk::export_engine!(Lossless);
