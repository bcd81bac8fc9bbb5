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

#[doc(inline)]
pub use creel_host::*;
