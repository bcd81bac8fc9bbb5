//! Recall and shared memory across the sessions of a scope.

mod command;
mod imports;
mod memory;
mod notebook;
mod recall;
pub mod world;
