//! The built-in guests: `lossless`, and the `extractive` summariser that it uses offline.

mod background;
mod budgets;
mod carry_over;
pub mod chat;
mod extractive;
mod floors;
mod subagents;
mod tools;
