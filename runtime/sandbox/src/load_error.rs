//! Why a component cannot be loaded.

use creel_core::text::{printable, printable_line};

use super::{Cause, Failure, WIT_VERSION};

/// Why a component cannot be used. Its text is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The bytes are something else.
    #[error("it is not a WebAssembly component in binary form")]
    NotWasm,
    /// The bytes are a core module.
    #[error(
        "it is a core WebAssembly module, not a component; build it for wasm32-wasip2, or wrap it \
         with `wasm-tools component new`"
    )]
    CoreModule,
    /// It exports these names, and neither of our interfaces.
    #[error(
        "it is a component for another world: it exports {}, where an engine exports \
         creel:engine/engine and a provider creel:engine/provider",
        printable_line(.0)
    )]
    WrongWorld(String),
    /// It was built for this later version of the package.
    #[error(
        "it was built for creel:engine@{}, and this creel has {WIT_VERSION}; upgrade creel",
        printable_line(.0)
    )]
    NewerWit(String),
    /// It was built for this version of the package, which is no longer served.
    #[error(
        "it was built for creel:engine@{}, and this creel has {WIT_VERSION}; rebuild it",
        printable_line(.0)
    )]
    OlderWit(String),
    /// It imports something that guests do not get.
    #[error(
        "it imports `{}`, and a guest gets only creel:engine and an empty WASI 0.2",
        printable_line(.0)
    )]
    UnknownImport(String),
    /// One of its imports is not what we offer under that name.
    #[error("its imports do not match creel:engine@{WIT_VERSION} and WASI 0.2: {}", printable_line(.0))]
    Mismatch(String),
    /// The compiler refused it, or crashed on it.
    #[error("it does not compile: {}", printable_line(.0))]
    Invalid(String),
    /// It, or compiling it, passed a limit.
    #[error("loading it passed the `{name}` limit of {value}")]
    Limit {
        /// The limit's configuration key.
        name: &'static str,
        /// What it is set to.
        value: u64,
    },
    /// Starting it or calling `info` failed.
    #[error(transparent)]
    Start(#[from] Failure),
    /// What it says about itself is malformed.
    #[error("its `info` is malformed: {}", printable_line(.0))]
    Info(String),
    /// There is no `creel` program to compile it in.
    #[error(
        "components are compiled in a separate `creel` process, and there is no `creel` beside \
         this program or on PATH; install it, or set CREEL_BIN to its path"
    )]
    NoCompiler,
    /// The host's own trouble, and no fault of the component.
    #[error("the sandbox cannot be set up: {}", printable(.0))]
    Host(String),
}

impl LoadError {
    pub(super) fn host(error: impl std::fmt::Display) -> Self {
        Self::Host(format!("{error:#}"))
    }

    pub(super) fn within(name: &'static str, value: u64, used: u64) -> Result<(), Self> {
        Cause::within(name, value, used).map_err(|_| Self::Limit { name, value })
    }
}
