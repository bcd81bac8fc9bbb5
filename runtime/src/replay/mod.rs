//! Replay.

pub mod carry_over;
