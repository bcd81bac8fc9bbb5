//! Memories, tables and stacks that are used again, since mapping new ones is most of what a short
//! call costs. Memories and tables are wiped after each call, and no guest can read a stack.
//!
//! Invariant: the pool only saves time. A call that it has no room for gets new mappings instead,
//! so it adds no limit, and nobody waits for it.

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::Component;
use wasmtime::{Config, Enabled, PoolingAllocationConfig};

use super::Limits;
use super::compiler::Native;
use super::limits::size;
use super::machine::Backend;

/// How many calls it serves at once. Each place reserves 4 GiB of address space.
const PLACES: u32 = 16;
/// Room in one place. Guests in JavaScript and Python have a few tables.
const TABLES: u32 = 4;
/// How many bytes are wiped in place. The rest goes back to the system.
const RESIDENT_MEMORY: usize = 2 << 20;
const RESIDENT_TABLE: usize = 16 << 10;

pub struct Pool {
    pub backend: Backend,
    places: Semaphore,
}

impl Pool {
    /// Fails if the process cannot have that much address space.
    pub fn new(mut config: Config) -> wasmtime::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_memories(PLACES)
            .total_stacks(PLACES)
            .total_tables(PLACES * TABLES)
            .max_memories_per_component(1)
            .max_tables_per_component(TABLES)
            .max_tables_per_module(TABLES)
            .table_elements(size(Limits::default().table_elements))
            .total_core_instances(u32::MAX)
            .linear_memory_keep_resident(RESIDENT_MEMORY)
            .table_keep_resident(RESIDENT_TABLE)
            .pagemap_scan(Enabled::Auto);
        Ok(Self {
            backend: Backend::new(config.allocation_strategy(pool))?,
            places: Semaphore::new(PLACES as usize),
        })
    }

    /// A component for this pool, unless it needs more than one place has.
    pub fn adopt(&self, native: Native) -> Option<Component> {
        native.adopt(&self.backend.engine).ok()
    }

    /// A place for one call, if one is free and is as large as the call's limits.
    pub fn place(&self, limits: &Limits) -> Option<SemaphorePermit<'_>> {
        let fits = limits.table_elements <= Limits::default().table_elements;
        self.places.try_acquire().ok().filter(|_| fits)
    }
}
