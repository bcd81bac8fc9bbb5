//! The built-in guests: `lossless`, and the `extractive` summariser that it uses offline.

mod ask;
mod background;
mod blind_edits;
mod budgets;
mod carry_over;
pub mod chat;
mod extractive;
mod files;
mod floors;
mod huge;
mod memory;
mod situation;
mod subagents;
mod tools;
