//! From bytes to a guest that is ready to call.
//!
//! Invariant: the bytes that are hashed are the bytes that are compiled, and an untrusted
//! component is never compiled in this process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use wasmtime::component::{Component, Lift};

use super::cache::Cache;
use super::call_state::CallState;
use super::code::Code;
use super::compiler::Native;
use super::link::{World, find_world, link};
use super::machine::{Machine, fingerprint};
use super::memory_cap::MemoryCap;
use super::wit::{EngineInfo, ProviderInfo};
use super::{
    Call, EngineGuest, Failure, Guest, Hook, Limits, LoadError, NoSession, Policy, ProviderGuest,
    compiler,
};
use creel_support::blocking::blocking;

/// Loads components. Calls into them need a Tokio runtime with timers and I/O.
#[derive(Clone)]
pub struct Sandbox {
    cache: Option<Arc<Cache>>,
    memory: Arc<MemoryCap>,
}

impl Sandbox {
    /// How much memory all calls under way may have together, unless another cap is set.
    pub const DEFAULT_MEMORY_BYTES: u64 = 1 << 30;

    /// A sandbox that keeps compiled code in a folder, if that folder is private to this user.
    pub fn new(cache_dir: Option<PathBuf>) -> Result<Self, LoadError> {
        Machine::with_stack(Limits::default().stack_bytes).map_err(LoadError::host)?;
        let cache = cache_dir.and_then(Cache::open).map(Arc::new);
        let memory = MemoryCap::new(Self::DEFAULT_MEMORY_BYTES);
        Ok(Self { cache, memory })
    }

    /// Holds the memory of all calls into the guests that it loads, together, to this many bytes.
    pub fn with_memory_cap(self, bytes: u64) -> Self {
        let memory = MemoryCap::new(bytes);
        Self { memory, ..self }
    }

    /// Loads an untrusted component, compiling it in a child process unless it is cached.
    pub async fn load(&self, bytes: &[u8], limits: &Limits) -> Result<Guest, LoadError> {
        LoadError::within("componentBytes", limits.component_bytes, bytes.len() as u64)?;
        if wasmparser::Parser::is_core_wasm(bytes) {
            return Err(LoadError::CoreModule);
        }
        if !wasmparser::Parser::is_component(bytes) {
            return Err(LoadError::NotWasm);
        }
        let machine = Machine::with_stack(limits.stack_bytes).map_err(LoadError::host)?;
        let compile = compiler::in_child(&machine.backend.engine, bytes, limits);
        self.finish(machine, bytes, limits, compile).await
    }

    /// Loads a component that is part of this program. It needs no other program to compile it.
    pub async fn load_builtin(&self, bytes: &'static [u8]) -> Result<Guest, LoadError> {
        let limits = Limits::default();
        let machine = Machine::with_stack(limits.stack_bytes).map_err(LoadError::host)?;
        let engine = &machine.backend.engine;
        let compile = async {
            // A process keeps the memory that it compiled in, which would double a server's.
            if compiler::is_named()
                && let Ok(native) = compiler::in_child(engine, bytes, &limits).await
            {
                return Ok(native);
            }
            let compiled = spawn_blocking(|| engine.precompile_component(bytes)).await;
            compiled.map_err(LoadError::host)?.map_err(LoadError::host)
        };
        self.finish(machine, bytes, &limits, compile).await
    }

    async fn finish(
        &self,
        machine: &'static Machine,
        bytes: &[u8],
        limits: &Limits,
        compile: impl Future<Output = Result<Vec<u8>, LoadError>>,
    ) -> Result<Guest, LoadError> {
        let digest = blocking(|| hex::encode(Sha256::digest(bytes)));
        let (component, for_pool) = self.compiled(machine, &digest, limits, compile).await?;
        if let Some(needs) = component.resources_required() {
            LoadError::within("memories", limits.memories, needs.num_memories.into())?;
            LoadError::within("instances", limits.instances, needs.num_tables.into())?;
        }
        let (world, export, wit_version) = find_world(&component)?;
        let linked = link(&machine.backend, &component, &export)?;
        let pooled = machine.pool.as_ref().zip(for_pool);
        let pooled = pooled.map(|(pool, component)| link(&pool.backend, &component, &export));
        let code = Code {
            machine,
            memory: self.memory.clone(),
            linked,
            pooled: pooled.transpose()?,
            world,
            wit_version,
            digest,
            wanted: BTreeMap::new(),
            pooled_calls: 0.into(),
        };
        read_info(code, limits).await
    }

    /// The component, and the same for the machine's pool if that has room for it.
    async fn compiled(
        &self,
        machine: &'static Machine,
        digest: &str,
        limits: &Limits,
        compile: impl Future<Output = Result<Vec<u8>, LoadError>>,
    ) -> Result<(Component, Option<Component>), LoadError> {
        let key = format!("{digest}-{}", fingerprint(&machine.backend.engine));
        let open = |native: Native| {
            let component = native.load(&machine.backend.engine)?;
            Ok((
                component,
                machine.pool.as_ref().and_then(|pool| pool.load(native)),
            ))
        };
        let load = |compiled: Vec<u8>| {
            // SAFETY: this is given only the output of `compile`, which is our own compiler.
            let native = unsafe { Native::from_bytes(&compiled) };
            blocking(|| open(native)).map_err(LoadError::host)
        };
        let Some(cache) = &self.cache else {
            return load(compile.await?);
        };
        let cached = || blocking(|| cache.get(&key, open));
        if let Some(component) = cached() {
            return Ok(component);
        }
        let timeout = Duration::from_millis(limits.compile_time_ms);
        let _lock = cache.lock(&key, timeout).await;
        if let Some(component) = cached() {
            return Ok(component);
        }
        let native = compile.await?;
        blocking(|| cache.put(&key, &native));
        // From a file, memory images are mapped instead of copied on every platform.
        cached().map_or_else(|| load(native), Ok)
    }
}

/// Asks a guest what it is.
async fn read_info(mut code: Code, limits: &Limits) -> Result<Guest, LoadError> {
    let policy = Policy {
        limits: limits.clone(),
        ..Policy::new("the component")
    };
    let call = Call {
        policy: Arc::new(policy),
        host: Arc::new(NoSession),
    };
    Ok(match code.world {
        World::Engine => {
            let raw = ask(&mut code, call).await?;
            let mut info = EngineInfo::check(raw).map_err(LoadError::Info)?;
            let (has_escaped_tools, most) = (info.escape_tools(), limits.tool_tokens);
            if !blocking(|| info.tools_fit(most)) {
                let why = format!("its tools' definitions pass the `toolTokens` limit of {most}");
                return Err(LoadError::Info(why));
            }
            Guest::Engine(EngineGuest {
                info,
                has_escaped_tools,
                code: Arc::new(code),
            })
        }
        World::Provider => {
            let raw = ask(&mut code, call).await?;
            let info = ProviderInfo::check(raw).map_err(LoadError::Info)?;
            Guest::Provider(ProviderGuest {
                info,
                code: Arc::new(code),
            })
        }
    })
}

/// Calls `info`, and notes the powers that the guest wants meanwhile.
async fn ask<T: Lift + Send + Sync + 'static>(code: &mut Code, call: Call) -> Result<T, Failure> {
    let judge = |info, state: &CallState| Ok((info, state.wanted.clone()));
    let (info, wanted) = code.call(Hook::Info, call, (), judge).await.result?;
    code.wanted = wanted;
    Ok(info)
}
