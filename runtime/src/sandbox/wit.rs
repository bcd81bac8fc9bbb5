//! The values of the `creel:engine` package, as Rust types. `wit/` documents them.

pub use super::bindings::creel::engine::history::{
    Header, Hit, Matches, MessageKind, Part, PartKind, Query,
};
pub use super::bindings::creel::engine::host::Level;
pub use super::bindings::creel::engine::model::CompletionRequest;
pub use super::bindings::creel::engine::summaries::{Source, SummaryRequest};
pub use super::bindings::creel::engine::types::{
    Clip, ModelError, Note, Passage, Plan, Range, Replacement, Seq, Step, Voice,
};
pub use super::bindings::exports::creel::engine::engine::{
    CompactOutcome, CompactRequest, EndReason, SpawnMode, Tool, Trigger, Turn,
};
pub use super::bindings::provider::exports::creel::engine::provider::{
    IdentifierPolicy, SummarizeRequest,
};
pub use super::info::{EngineInfo, Grant, ProviderInfo};
