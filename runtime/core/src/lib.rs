//! What creel knows about conversations: tokens, messages, plans, and the guard that checks them.
//!
//! It does no I/O and runs no guest, so all of it can be tested with plain values.

pub mod escape;
pub mod guard;
pub mod header;
pub mod linker;
pub mod log;
pub mod message;
pub mod passage;
pub mod plan;
pub mod render;
pub mod text;
pub mod tokens;
pub mod word_cache;

pub use creel_secrets as secrets;
