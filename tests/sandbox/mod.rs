//! Nothing that a guest does can hurt the host, the store or another conversation.

mod bare;
mod cache;
mod conform;
mod deadlines;
mod faults;
mod grants;
mod isolation;
mod limits;
mod loading;
mod memory;
mod quarantine;
mod quotas;
mod reuse;
pub mod scripted;
mod spend;
mod tools;
mod wasi;
mod wat;
