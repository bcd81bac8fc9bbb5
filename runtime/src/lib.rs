//! Runs OpenClaw context engines as sandboxed WebAssembly components.
//!
//! An engine plans what a model sees of a conversation. The host holds the messages, checks every
//! plan, and hands back a context that is sound whatever the engine did.
//!
//! ```
//! use creel::{Format, Message, Runtime};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let runtime = Runtime::builder().home(folder.path()).build().await?;
//! let engine = runtime.engine("lossless").await?;
//! let mut session = runtime.session("chat", &engine)?;
//!
//! session.append([Message::new(Format::OpenAi, r#"{"role":"user","content":"Hello"}"#)?])?;
//! let context = session.assemble(32_000).await?;
//! let messages = context.messages()?; // Send these, and `context.addition()`, to the model.
//! # assert_eq!(messages[0].json(), r#"{"role":"user","content":"Hello"}"#);
//!
//! session.append([Message::new(Format::OpenAi, r#"{"role":"assistant","content":"Hi"}"#)?])?;
//! session.after_turn(32_000).await?;
//! # Ok(()) }
//! ```

pub mod agent;
mod blocking;
mod clock;
pub mod config;
pub mod conform;
mod context;
mod error;
pub mod guard;
pub mod install;
pub mod log;
pub mod message;
pub mod model;
pub mod private;
pub mod replay;
pub mod runtime;
pub mod sandbox;
pub mod search;
pub mod serve;
pub mod session;
mod store;
pub mod summary;
mod terms;
pub mod text;
pub mod tokens;
pub mod transcript;
pub mod views;
pub mod window;

pub use config::Config;
pub use context::Context;
pub use creel_identifiers as identifiers;
pub use error::{Error, Result};
pub use guard::{Fault, Finding, Rule};
pub use log::{Keyed, Log};
pub use message::{Format, Message};
pub use runtime::{Engine, Event, Runtime};
pub use session::{Compaction, Recovery, Request, Session};
pub use store::{Checkpoint, SessionSummary, StoreError};
pub use transcript::{Outline, Transcript};
