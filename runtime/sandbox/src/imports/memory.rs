//! The `memory` import.

use wasmtime::Result;

use super::history::{FETCH_COST, SEARCH_COST};
use super::{COUNT_COST, ITEM_COST};
use crate::Cause;
use crate::bindings::creel::engine::memory;
use crate::call_state::CallState;
use crate::wit::Entry;

/// Together these bound the size of one answer.
const ENTRY_BYTES: usize = 64 << 10;
const MOST_ENTRIES: u32 = 1_000;
/// The cost of one query of the store.
const QUERY_COST: u64 = 16 * FETCH_COST;

impl CallState {
    /// The entries whose keys lie in `first..end`.
    async fn memories(&mut self, first: String, end: String, limit: u32) -> Result<Vec<Entry>> {
        let (host, cost) = (self.host.clone(), QUERY_COST + first.len() as u64);
        let read = move || host.scope().memories(&first, &end, limit as usize);
        let entries = self.work(cost, read).await??;
        let size = |it: &Entry| ITEM_COST + (it.key.len() + it.value.len()) as u64;
        let bytes = entries.iter().map(size).sum();
        self.can_hold(bytes)?;
        self.account.step(bytes).await?;
        Ok(entries)
    }

    async fn write_memory(&mut self, key: String, value: Option<String>) -> Result<()> {
        let bytes = key.len() + value.as_ref().map_or(0, String::len);
        if bytes > ENTRY_BYTES {
            let why = format!("an entry of shared memory may have at most {ENTRY_BYTES} bytes");
            return Err(Cause::Refused(why).into());
        }
        // Looking for credentials costs about as much as counting tokens.
        let (host, cost) = (self.host.clone(), QUERY_COST + bytes as u64 * COUNT_COST);
        let write = move || host.scope().set_memory(&key, value.as_deref());
        Ok(self.work(cost, write).await??)
    }
}

impl memory::Host for CallState {
    async fn get(&mut self, key: String) -> Result<Option<Entry>> {
        let end = successor(&key);
        Ok(self.memories(key, end, 1).await?.pop())
    }

    async fn entries(
        &mut self,
        prefix: String,
        after: Option<String>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        self.account.charge(SEARCH_COST)?;
        let end = format!("{prefix}{}", char::MAX);
        let first = prefix.max(after.as_deref().map(successor).unwrap_or_default());
        self.memories(first, end, limit.min(MOST_ENTRIES)).await
    }

    async fn set(&mut self, key: String, value: String) -> Result<()> {
        self.write_memory(key, Some(value)).await
    }

    async fn remove(&mut self, key: String) -> Result<()> {
        self.write_memory(key, None).await
    }
}

/// The first key that sorts after this one.
fn successor(key: &str) -> String {
    format!("{key}\0")
}
