//! Write context engines and compaction providers for creel.
//!
//! Implement [`Engine`] or [`Provider`], export it, and build the crate as a `cdylib` for
//! `wasm32-wasip2` (or for `wasm32-unknown-unknown` with `-C linker=wasm-component-ld`):
//!
//! ```no_run
//! use creel_sdk::{Engine, EngineInfo};
//!
//! struct PassThrough;
//!
//! impl Engine for PassThrough {
//!     fn info() -> EngineInfo {
//!         EngineInfo::new("pass-through", "Pass through", "0.1.0")
//!     }
//! }
//!
//! creel_sdk::export_engine!(PassThrough);
//! ```
//!
//! Every hook runs in a fresh instance, so hooks take no `self` and statics do not last. What must
//! last goes in [`state`].

#[doc(hidden)]
pub mod bindings;
mod engine;
mod imports;
mod provider;
mod values;

pub use bindings::engine::creel::engine::history::{
    Call, CallResult, Excerpt, Form, Header, Hit, Matches, MessageKind, Part, PartKind, Query,
    Scope,
};
pub use bindings::engine::creel::engine::host::Level;
pub use bindings::engine::creel::engine::memory::Entry;
pub use bindings::engine::creel::engine::model::CompletionRequest;
pub use bindings::engine::creel::engine::scope::{Conversation, Place, ScopeHit, ScopeMatches};
pub use bindings::engine::creel::engine::summaries::{Source, SummaryRequest};
pub use bindings::engine::creel::engine::types::{
    Clip, Grant, ModelError, Note, Passage, Plan, Range, Replacement, Seq, Step, Voice,
};
pub use bindings::engine::exports::creel::engine::engine::{
    CompactOutcome, CompactRequest, EndReason, EngineInfo, SpawnMode, Tool, Trigger, Turn,
};
pub use bindings::provider::exports::creel::engine::provider::{
    IdentifierPolicy, ProviderInfo, SummarizeRequest,
};
pub use engine::Engine;
pub use imports::{history, host, http, memory, model, scope, situation, state, summaries};
pub use provider::Provider;

/// Why a hook failed. Any error or string converts to it, and the host is given its text.
pub type Error = Box<dyn std::error::Error>;

/// What a hook returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;
