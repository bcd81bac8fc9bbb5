//! The trait that a context engine implements, and its wiring to the `context-engine` world.

use crate::bindings::engine::exports::creel::engine::engine::Guest;
use crate::bindings::{report_panics, run};
use crate::{
    CompactOutcome, CompactRequest, EndReason, EngineInfo, Plan, Range, Result, SpawnMode, Turn,
};

/// Decides what a model sees of a conversation. The defaults leave everything to the runtime.
///
/// A hook that fails stores nothing. Export the engine with [`export_engine!`](crate::export_engine).
#[allow(unused_variables)]
pub trait Engine {
    /// Describes the engine. Called once when it is loaded, with an empty log and no state.
    fn info() -> EngineInfo;

    /// Called once for a session, before any other hook. The log may already be long.
    fn bootstrap() -> Result<()> {
        Ok(())
    }

    /// Offers new messages. Each is offered once, in order, at most 1,000 at a time.
    fn ingest(messages: Range) -> Result<()> {
        Ok(())
    }

    /// Plans the context for the next model call. One request may call it more than once.
    fn assemble(turn: Turn) -> Result<Plan> {
        Ok(Plan::new(turn.view))
    }

    /// Makes later plans smaller.
    fn compact(request: CompactRequest) -> Result<CompactOutcome> {
        Ok(CompactOutcome::Delegate)
    }

    /// Called once a reply and its results are in the log: the time to prepare summaries.
    fn after_turn(turn: Turn) -> Result<()> {
        Ok(())
    }

    /// Called in a new subagent's session. An error undoes the spawn.
    fn prepare_subagent_spawn(mode: SpawnMode) -> Result<()> {
        Ok(())
    }

    /// Called in the parent's session when the subagent of this name is over.
    fn on_subagent_ended(child: &str, reason: EndReason) -> Result<()> {
        Ok(())
    }

    /// Called when the embedder closes the session. A crash skips it.
    fn dispose() -> Result<()> {
        Ok(())
    }

    /// Runs one of the engine's tools on JSON arguments. The model is shown an error as a failed
    /// result.
    fn call_tool(name: &str, arguments: &str) -> Result<String> {
        Err(format!("there is no tool named {name}").into())
    }
}

/// Makes a type that implements [`Engine`] this component's context engine.
#[macro_export]
macro_rules! export_engine {
    ($engine:ident) => {
        // The exports' names are not valid symbols elsewhere, and native tests must still link.
        #[cfg(target_family = "wasm")]
        $crate::bindings::engine::export_engine_bindings!($engine with_types_in $crate::bindings::engine);
        const _: fn() -> $crate::EngineInfo = <$engine as $crate::Engine>::info;
    };
}

impl<E: Engine> Guest for E {
    fn info() -> EngineInfo {
        report_panics();
        E::info()
    }

    fn bootstrap() -> Result<(), String> {
        run(E::bootstrap)
    }

    fn ingest(messages: Range) -> Result<(), String> {
        run(|| E::ingest(messages))
    }

    fn assemble(turn: Turn) -> Result<Plan, String> {
        run(|| E::assemble(turn))
    }

    fn compact(request: CompactRequest) -> Result<CompactOutcome, String> {
        run(|| E::compact(request))
    }

    fn after_turn(turn: Turn) -> Result<(), String> {
        run(|| E::after_turn(turn))
    }

    fn prepare_subagent_spawn(mode: SpawnMode) -> Result<(), String> {
        run(|| E::prepare_subagent_spawn(mode))
    }

    fn on_subagent_ended(child: String, reason: EndReason) -> Result<(), String> {
        run(|| E::on_subagent_ended(&child, reason))
    }

    fn dispose() -> Result<(), String> {
        run(E::dispose)
    }

    fn call_tool(name: String, arguments: String) -> Result<String, String> {
        run(|| E::call_tool(&name, &arguments))
    }
}
