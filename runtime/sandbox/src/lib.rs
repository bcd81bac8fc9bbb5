//! Runs untrusted components. This is the only crate that names wasmtime.
//!
//! Invariant: a guest reaches nothing but the [`Host`] of its own call and what its [`Powers`]
//! name, and all that it can spend is bounded by [`Limits`]. Every call gets a fresh instance, so
//! nothing survives in a guest.

mod account;
mod backend;
mod bindings;
mod cache;
mod call_state;
mod code;
mod compiler;
mod convert;
mod deadline;
mod diagnose;
mod failure;
mod guest;
mod host;
mod imports;
mod info;
mod limits;
mod link;
mod load;
mod load_error;
mod machine;
mod memory_cap;
mod network;
mod origin;
mod output;
mod pool;
mod powers;
mod scope;
mod wasi;
mod wasi_clock;
mod wasi_context;
mod wasi_folder;
mod wasi_http;
pub mod wit;

pub use compiler::{COMPILE_COMMAND, serve_compile, use_compiler};
pub use deadline::TimeUsed;
pub use failure::{Cause, Failure, Hook, Outcome, Usage};
pub use guest::{EngineGuest, Guest, ProviderGuest};
pub use host::{Call, Host, NoSession, Searched, Situation};
pub use limits::{Limits, Policy};
pub use load::Sandbox;
pub use load_error::LoadError;
pub use network::{ChargeBytes, Network};
pub use origin::Origin;
pub use powers::{Power, Powers};
pub use scope::{ScopeSearched, Scoped, SessionScope};

/// The version of the `creel:engine` package that this build implements.
pub const WIT_VERSION: &str = "0.1.1";
