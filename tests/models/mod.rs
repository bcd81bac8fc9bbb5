//! Settings, models, compaction and chat, against a scripted server on loopback.

mod attribution;
mod built_in;
mod chat;
mod clients;
mod config;
mod flush;
mod identifiers;
mod keys;
mod originals;
mod outages;
mod overflow;
mod providers;
mod pruning;
mod relevance;
mod reported;
mod rewriting;
mod secrets;
pub mod server;
mod summaries;
mod world;
