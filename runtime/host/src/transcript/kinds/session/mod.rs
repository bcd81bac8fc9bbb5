//! OpenClaw's and pi's session files: a header, then one entry for each event.

mod entries;
mod tree;

pub use entries::begin;
