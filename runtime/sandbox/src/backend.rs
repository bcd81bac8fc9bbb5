//! A wasmtime engine with the imports that guests get.

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine};

use super::bindings::ContextEngine;
use super::call_state::CallState;
use super::wasi;

/// Where instances are made. wasmtime fixes the way that they get their memory per engine.
pub struct Backend {
    pub engine: Engine,
    pub linker: Linker<CallState>,
}

impl Backend {
    pub fn new(config: &Config) -> wasmtime::Result<Self> {
        let engine = Engine::new(config)?;
        let mut linker = Linker::new(&engine);
        linker.allow_shadowing(true);
        wasi::link(&mut linker)?;
        ContextEngine::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        Ok(Self { engine, linker })
    }
}
