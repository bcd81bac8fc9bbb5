//! A context engine that forgets nothing, and keeps in view what the agent still needs.
//!
//! Messages age from verbatim to clipped to summarised, and tools bring any of them back. The files
//! in use and the user's own words do not age with the rest. The deciding is done in `compact`,
//! which stores a [`View`]. `assemble` only replays it, so the prefix of the prompt stays put
//! between compactions, and a request costs the same at any length.

mod background;
mod brief;
mod compact;
mod files;
mod fit;
mod groups;
mod identifiers;
mod job;
mod label;
mod layout;
mod reminders;
mod rewrite;
mod schedule;
mod sizes;
mod tail;
mod text;
mod tools;
mod tree;
mod view;
mod words;

use creel_sdk::{CompactOutcome, CompactRequest, Engine, EngineInfo, Grant, Plan, Result, Turn};
use creel_sdk::{Range, history, summaries};

use view::View;

/// Unlike the standard library's, it uses the heap that `build.rs` asks for.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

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

    fn ingest(messages: Range) -> Result<()> {
        let request = history::last().and_then(|last| last.request);
        let Some(request) = request.filter(|&seq| messages.contains(seq)) else {
            return Ok(());
        };
        tools::warn_if_hidden();
        let mut view = View::load()?;
        // A reminder that a compaction made for a pending prompt gives way to the logged message's.
        if view.remind(request, messages.start, || text::request(request)) {
            view.save()?;
        }
        Ok(())
    }

    fn assemble(turn: Turn) -> Result<Plan> {
        let view = View::load()?;
        let wants_compaction = schedule::is_due(&view, &turn)?;
        Ok(Plan {
            wants_compaction,
            ..layout::for_turn(view, turn)
        })
    }

    fn compact(request: CompactRequest) -> Result<CompactOutcome> {
        match summaries::to_rewrite() {
            Some(messages) => rewrite::rewrite(messages, &request),
            None => compact::compact(&request),
        }
    }

    fn after_turn(turn: Turn) -> Result<()> {
        background::prepare(&turn)
    }

    fn call_tool(name: &str, arguments: &str) -> Result<String> {
        tools::call(name, arguments)
    }
}

creel_sdk::export_engine!(Lossless);
