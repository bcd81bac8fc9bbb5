//! OpenClaw's and pi's session files: a header, then one entry for each event.

mod entries;
mod messages;
mod tree;

pub use entries::begin;
