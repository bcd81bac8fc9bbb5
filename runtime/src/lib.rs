//! Runs OpenClaw context engines as sandboxed WebAssembly components.

pub mod agent;
pub mod config;
pub mod conform;
pub mod identifiers;
pub mod install;
pub mod message;
pub mod model;
pub mod replay;
pub mod sandbox;
pub mod search;
pub mod serve;
pub mod summary;
pub mod text;
pub mod tokens;
pub mod transcript;
pub mod views;
pub mod window;
