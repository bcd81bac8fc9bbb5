//! The host: it stores conversations, runs engines on them, and has the guard check every plan.
//!
//! What this file exports is the public API. Programs reach it through the crate `creel`.

mod built_in;
pub mod config;
mod context;
mod error;
mod guard;
pub mod install;
mod keywords;
mod log;
pub mod model;
mod names;
mod network;
mod read_only;
mod request;
mod runtime;
mod scope;
pub mod search;
mod session;
mod store;
mod summary;
pub mod tool_loop;
pub mod transcript;
pub mod window;

pub use creel_core::guard::{
    Author, CallOutcome, Entry, Fault, Finding, FoldedCall, Layout, Profile, Roles, Rule,
    SystemPlace, Thinking,
};
pub use creel_core::header::{Header, Link, Totals};
pub use creel_core::message::{Format, Message};
pub use creel_core::passage::passages;
pub use creel_core::{escape, message, plan, secrets, text, tokens};
pub use creel_identifiers as identifiers;
pub use creel_sandbox as sandbox;
pub use creel_sandbox::wit::{EndReason, SpawnMode, Trigger};

pub use built_in::BUILT_IN;
pub use config::Config;
pub use context::Context;
pub use error::{Error, Result};
pub use log::{Keyed, Log};
pub use names::{split_profile, waiting_name};
pub use request::{Compacting, Request};
pub use runtime::{
    Builder, Compaction, Component, Engine, Event, Fingerprinter, Guests, Runtime, StoredSession,
    home,
};
pub use session::{
    DISPATCHER, Imported, Quarantine, Recovery, Session, Status, Switched, default_reserve,
};
pub use store::{Checkpoint, Conversation, Holder, Prunable, SessionSummary, StoreError};
pub use summary::{
    Attributions, Job, Meter, PROVIDER_SOURCE_TOKENS, Spend, Summarizer, SummaryError,
};
pub use transcript::{Outline, Transcript};
