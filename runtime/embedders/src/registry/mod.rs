//! Fetches components from files and OCI registries, and publishes them.

mod client;
mod credentials;
mod error;
mod source;

pub use error::RegistryError;
pub use source::{Remote, Source};
