//! Memories, tables and stacks that are used again, since mapping new ones is most of what a short
//! call costs. Memories and tables are wiped after each call, and no guest can read a stack.
//!
//! Invariant: the pool only saves time. A call that it has no room for gets new mappings instead,
//! so it adds no limit, and nobody waits for it.

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::Component;
use wasmtime::{Config, Enabled, PoolingAllocationConfig};

use super::Limits;
use super::backend::Backend;
use super::compiler::Native;
use super::limits::size;

/// How many calls it serves at once. Each slot reserves 4 GiB of address space.
const SLOTS: u32 = 16;
/// Room in one slot. Guests in JavaScript and Python have a few tables.
const TABLES: u32 = 4;
/// How many bytes are wiped in place. The rest goes back to the system.
const RESIDENT_MEMORY: usize = 2 << 20;
const RESIDENT_TABLE: usize = 16 << 10;

pub struct Pool {
    pub backend: Backend,
    slots: Semaphore,
}

impl Pool {
    /// Fails if the process cannot have that much address space.
    pub fn new(mut config: Config) -> wasmtime::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_memories(SLOTS)
            .total_stacks(SLOTS)
            .total_tables(SLOTS * TABLES)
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
            slots: Semaphore::new(SLOTS as usize),
        })
    }

    /// A component for this pool, unless it needs more than one slot has.
    pub fn load(&self, native: Native) -> Option<Component> {
        native.load(&self.backend.engine).ok()
    }

    /// A slot for one call, if one is free and is as large as the call's limits.
    pub fn slot(&self, limits: &Limits) -> Option<SemaphorePermit<'_>> {
        let fits = limits.table_elements <= Limits::default().table_elements;
        self.slots.try_acquire().ok().filter(|_| fits)
    }
}
