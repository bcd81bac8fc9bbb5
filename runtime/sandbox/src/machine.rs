//! The wasmtime engine: its settings, and the clock that makes guests take turns.
//!
//! Invariant: a running guest gives its thread back every tick. Fuel cannot promise that, because
//! an import or a copy between inner components costs a few units however long it takes.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use wasmtime::{Config, Engine};

use super::backend::Backend;
use super::limits::size;
use super::pool::Pool;

const TICK: Duration = Duration::from_millis(1);

/// Imports run on the guest's stack, below its deepest frame.
const HOST_STACK: usize = 4 << 20;

pub struct Machine {
    /// Maps new memory for every instance.
    pub backend: Backend,
    pub pool: Option<Pool>,
    pub stack_bytes: u64,
    running: Arc<AtomicUsize>,
    ticker: Thread,
}

impl Machine {
    /// The machine for a stack size, which wasmtime fixes per engine. It lasts as long as the process.
    pub fn with_stack(stack_bytes: u64) -> wasmtime::Result<&'static Self> {
        static MACHINES: Mutex<Vec<&Machine>> = Mutex::new(Vec::new());
        let mut machines = MACHINES.lock();
        if let Some(machine) = machines.iter().find(|it| it.stack_bytes == stack_bytes) {
            return Ok(machine);
        }
        let machine = Box::leak(Box::new(Self::new(stack_bytes)?));
        machines.push(machine);
        Ok(machine)
    }

    fn new(stack_bytes: u64) -> wasmtime::Result<Self> {
        let mut config = config();
        config
            .max_wasm_stack(size(stack_bytes))
            .async_stack_size(size(stack_bytes).saturating_add(HOST_STACK));
        let backend = Backend::new(&config)?;
        let explain = |error: &_| tracing::debug!("running guests without a pool: {error:#}");
        let pool = Pool::new(config).inspect_err(explain).ok();

        let running = Arc::new(AtomicUsize::new(0));
        let ticker = thread::Builder::new().name("creel-ticker".into()).spawn({
            let backends = pool.iter().map(|pool| &pool.backend).chain([&backend]);
            let engines: Vec<_> = backends.map(|backend| backend.engine.clone()).collect();
            let running = running.clone();
            move || tick(&engines, &running)
        })?;
        Ok(Self {
            backend,
            pool,
            stack_bytes,
            running,
            ticker: ticker.thread().clone(),
        })
    }

    /// Keeps the clock ticking until the guard is dropped.
    pub fn run(&self) -> Running<'_> {
        if self.running.fetch_add(1, Ordering::SeqCst) == 0 {
            self.ticker.unpark();
        }
        Running(&self.running)
    }
}

pub struct Running<'a>(&'a AtomicUsize);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

fn tick(engines: &[Engine], running: &AtomicUsize) -> ! {
    loop {
        if running.load(Ordering::SeqCst) == 0 {
            thread::park();
        }
        thread::sleep(TICK);
        engines.iter().for_each(Engine::increment_epoch);
    }
}

/// Every setting that shapes compiled code. Threads and garbage collection are not built in.
pub fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_memory64(false)
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    config
}

/// Differs between engines that cannot run each other's compiled code.
pub fn fingerprint(engine: &Engine) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
