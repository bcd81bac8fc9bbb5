//! The main job: the guard, the log, the store and a session's lifecycle.

mod cases;
mod commands;
mod durability;
pub mod erasing;
mod fitting;
mod forgotten;
mod handles;
mod lineage;
pub mod migration;
mod ownership;
mod profiles;
mod properties;
mod providers;
mod refusals;
mod thinking;
mod transcripts;
mod uncovered;
mod withheld;
