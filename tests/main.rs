//! End-to-end tests, in one binary because linking wasmtime is slow.

mod files;
mod formats;
mod guests;
mod host;
mod lossless;
mod models;
mod powers;
mod proxy;
mod sandbox;
mod scopes;
mod serve;
mod shipping;
mod support;
mod upkeep;
mod views;
