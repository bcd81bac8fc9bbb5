//! Why a component cannot be pulled or pushed.

use std::time::Duration;

/// Why a component could not be pulled or pushed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// The text does not name a component in a registry.
    #[error("not a usable registry reference: {0}")]
    BadReference(String),
    /// The registry wants other credentials.
    #[error("the registry refused access ({credentials}); run `docker login {registry}`")]
    Denied {
        /// The registry's host.
        registry: String,
        /// Which credentials were used, or why none were.
        credentials: String,
    },
    /// The registry has nothing under that reference.
    #[error("the registry has no such name or tag")]
    NotFound,
    /// The reference names something else, such as a container image.
    #[error("it is not a WebAssembly component: that has one layer, of type application/wasm")]
    NotWasm,
    /// The reference names an index of builds, none of which is a component.
    #[error("it lists builds for several platforms, and none for wasip2/wasm")]
    NoPlatform,
    /// The component is past the limit.
    #[error("it has {size} bytes, over the componentBytes limit of {limit}")]
    TooLarge {
        /// The size that the manifest states.
        size: i64,
        /// The most that was allowed.
        limit: u64,
    },
    /// The registry sent something other than what it promised.
    #[error("what the registry sent does not match its digest")]
    Corrupt,
    /// The registry is too slow.
    #[error("the registry did not finish within {} seconds", .0.as_secs())]
    Timeout(Duration),
    /// Any other failure, such as a refused connection.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}
