//! What each check does with one conversation.
//!
//! Invariant: a trial makes sense of any conversation, so that its own can be shrunk or swapped.

pub mod compaction;
pub mod cost;
pub mod growth;
pub mod lifecycle;
pub mod provider;
pub mod text;
pub mod tools;
