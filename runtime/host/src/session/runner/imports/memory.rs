//! What the `memory` import reaches: the stored entries in the scope, with the call's own changes.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::{Imports, KEYS_WRITTEN};
use crate::names::split_profile;
use crate::sandbox::Cause;
use crate::sandbox::wit::Entry;
use crate::secrets;
use crate::store::{Memory, MemoryWrites, Result};

impl Imports {
    /// The newest entry under each of the first `limit` keys in a range.
    pub(super) fn read_memories(&self, keys: Range<&str>, limit: usize) -> Result<Vec<Entry>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let writes = &self.effects.lock().writes.shared;
        let mut newest = BTreeMap::new();
        self.visit_memories(keys.clone(), writes, |memory| {
            newest.entry(memory.key.clone()).or_insert(Entry {
                key: memory.key,
                value: memory.value,
                session: (memory.session).map(|name| split_profile(&name).0.into()),
                time_ms: memory.time_ms,
            });
            newest.len() < limit
        })?;
        let keys = (Bound::Included(keys.start), Bound::Excluded(keys.end));
        for (key, (value, time_ms)) in writes.added.range::<str, _>(keys).take(limit) {
            let entry = Entry {
                key: key.clone(),
                value: value.clone(),
                session: None,
                time_ms: *time_ms,
            };
            newest.insert(key.clone(), entry);
        }
        Ok(newest.into_values().take(limit).collect())
    }

    /// Sets this conversation's entry under a key, or with no value removes everyone's.
    pub(super) fn write_memory(&self, key: &str, value: Option<&str>) -> Result<(), Cause> {
        let (key, value) = (secrets::mask(key), value.map(secrets::mask));
        let writes = &mut self.effects.lock().writes.shared;
        let before = match writes.bytes {
            Some(bytes) => bytes,
            None => self.log.store().memory_bytes(self.author())?,
        };
        let mut bytes = before;
        if let Some((old, _)) = writes.added.remove(&*key) {
            bytes -= MemoryWrites::size(&key, &old);
        }
        let mut replaced = Vec::new();
        self.visit_memories(&*key..&format!("{key}\0"), writes, |memory| {
            let is_own = memory.session.is_none();
            if is_own {
                bytes = bytes.saturating_sub(MemoryWrites::size(&key, &memory.value));
            }
            replaced.extend((is_own || value.is_none()).then_some(memory.id));
            true
        })?;
        writes.removed.extend(replaced);
        if let Some(value) = value {
            bytes += MemoryWrites::size(&key, &value);
            (writes.added).insert(key.into(), (value.into(), self.situation.time_ms));
        }
        writes.bytes = Some(bytes);
        // An engine whose limit was lowered may still shrink.
        if bytes > before {
            let limit = self.situation.engine.policy().limits.shared_bytes;
            Cause::within("sharedBytes", limit, bytes)?;
        }
        if writes.len() > KEYS_WRITTEN {
            let why =
                format!("it changed over {KEYS_WRITTEN} entries of shared memory in one call");
            return Err(Cause::Refused(why));
        }
        Ok(())
    }

    /// Visits the stored entries in reach that this call has not removed.
    fn visit_memories(
        &self,
        keys: Range<&str>,
        writes: &MemoryWrites,
        mut visit: impl FnMut(Memory) -> bool,
    ) -> Result<()> {
        let visit = |memory: Memory| writes.removed.contains(&memory.id) || visit(memory);
        (self.log.store()).memories(self.author(), &self.reach()?.session_ids()?, keys, visit)
    }

    fn author(&self) -> (i64, &str) {
        (self.log.id(), &self.situation.engine.0.state_key)
    }
}
