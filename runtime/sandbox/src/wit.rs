//! The values of the `creel:engine` package, as Rust types. `wit/` documents them.
//!
//! Plans and passages are the core's own types, and so is whatever holds one. `convert` translates
//! between those and the generated ones.

pub use creel_core::passage::{Passage, Voice};
pub use creel_core::plan::{Clip, Note, Plan, Range, Replacement, Step};

pub use super::bindings::creel::engine::history::{
    Call, CallResult, Excerpt, Form, Header, Hit, Matches, MessageKind, Part, PartKind, Query,
};
pub use super::bindings::creel::engine::host::Level;
pub use super::bindings::creel::engine::http::{Request as HttpRequest, Response as HttpResponse};
pub use super::bindings::creel::engine::memory::Entry;
pub use super::bindings::creel::engine::model::CompletionRequest;
pub use super::bindings::creel::engine::scope::{Conversation, Place, ScopeHit, ScopeMatches};
pub use super::bindings::creel::engine::types::ModelError;
pub use super::bindings::exports::creel::engine::engine::{
    CompactOutcome, EndReason, SpawnMode, Tool, Trigger,
};
pub use super::bindings::provider::exports::creel::engine::provider::IdentifierPolicy;
pub use super::info::{EngineInfo, Grant, ProviderInfo};

/// The situation that a hook plans for.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// The most tokens that the context may take.
    pub budget: u32,
    /// The user's next message, when it is not in the log yet.
    pub prompt: Option<String>,
    /// The host's own plan: its last checkpoint, and what follows it.
    pub view: Vec<Step>,
}

/// One request to compact.
#[derive(Clone, Debug, PartialEq)]
pub struct CompactRequest {
    /// The situation.
    pub turn: Turn,
    /// Why.
    pub trigger: Trigger,
    /// The host's count of the present plan.
    pub tokens: u32,
    /// What the person wants the summary to focus on.
    pub instructions: Option<String>,
}

/// The part of the log that a search looks at.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// The messages. Those after them must have no effect on the ranking.
    pub messages: Range,
    /// The earliest time of a hit, in milliseconds since 1970.
    pub from_ms: Option<u64>,
    /// The time that every hit must be before.
    pub until_ms: Option<u64>,
}

/// What an engine wants summarised.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Messages, which the host reads and clips itself.
    Messages(Clip),
    /// Text that the engine supplies.
    Passages(Vec<Passage>),
}

/// A summary that an engine asks the host for.
#[derive(Clone, Debug, PartialEq)]
pub struct SummaryRequest {
    /// What to summarise.
    pub source: Source,
    /// A summary of what came before, to be folded into the new one.
    pub previous: Option<String>,
    /// What to focus on.
    pub instructions: Option<String>,
    /// The length to aim for.
    pub target_tokens: u32,
}

/// A summary that the host asks a provider for.
#[derive(Clone, Debug, PartialEq)]
pub struct SummarizeRequest {
    /// The text, oldest first.
    pub source: Vec<Passage>,
    /// A summary of what came before, to be folded into the new one.
    pub previous: Option<String>,
    /// What to focus on.
    pub instructions: Option<String>,
    /// How to treat identifiers.
    pub identifiers: IdentifierPolicy,
    /// The length to aim for.
    pub target_tokens: u32,
}
