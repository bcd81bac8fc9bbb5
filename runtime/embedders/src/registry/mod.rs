//! Fetches components from files and OCI registries, and publishes them.

mod client;
mod credentials;
mod source;

pub use client::RegistryError;
pub use source::{Remote, Source};
