//! Claude Code's logs: `~/.claude/projects/PROJECT/SESSION.jsonl`, and its subagents' files.
//!
//! Each line is an entry, and each entry names its parent. The messages are Anthropic's, but a
//! reply is written as one entry for each of its blocks, and a result names the block with its
//! call as its parent. Parallel calls therefore fork the chain without anything being abandoned.
//! The reader first gathers entries into steps, and only a fork between steps is a rewind.

mod chain;
mod entry;
mod log;
mod steps;

pub use log::begin;
