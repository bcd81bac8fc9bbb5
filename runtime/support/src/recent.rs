//! A map of bounded size, which forgets what has gone unused for longest.

use std::hash::Hash;

use hashlink::LruCache;
use parking_lot::Mutex;

/// Threads can share it. No lock is held while a missing value is worked out.
pub struct Recent<K, V> {
    entries: Mutex<Entries<K, V>>,
    capacity: usize,
    size_of: fn(&K, &V) -> usize,
}

struct Entries<K, V> {
    by_use: LruCache<K, V>,
    size: usize,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    /// It keeps this many entries.
    pub fn new(capacity: usize) -> Self {
        Self::by_size(capacity, |_, _| 1)
    }

    /// It keeps entries whose sizes come to `capacity`.
    pub fn by_size(capacity: usize, size_of: fn(&K, &V) -> usize) -> Self {
        let (by_use, size) = (LruCache::new_unbounded(), 0);
        Self {
            entries: Mutex::new(Entries { by_use, size }),
            capacity,
            size_of,
        }
    }

    /// A value, which now counts as the last used.
    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.lock().by_use.get(key).cloned()
    }

    /// A value, which is worked out and kept if it is missing.
    pub fn get_or(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = work_out();
            self.set(key, value.clone());
            value
        })
    }

    /// Adds a value or replaces it.
    pub fn set(&self, key: K, value: V) {
        self.update(key, |_| value);
    }

    /// Sets a value from the one before, in one step.
    pub fn update(&self, key: K, new: impl FnOnce(Option<&V>) -> V) {
        let Entries { by_use, size } = &mut *self.entries.lock();
        let old = by_use.remove(&key);
        let value = new(old.as_ref());
        *size += (self.size_of)(&key, &value);
        *size -= old.map_or(0, |old| (self.size_of)(&key, &old));
        by_use.insert(key, value);
        while *size > self.capacity
            && let Some((key, value)) = by_use.remove_lru()
        {
            *size -= (self.size_of)(&key, &value);
        }
    }

    /// Drops the entries whose keys pass the test.
    pub fn remove_where(&self, is_unwanted: impl Fn(&K) -> bool) {
        let Entries { by_use, size } = &mut *self.entries.lock();
        by_use.retain(|key, value| {
            let goes = is_unwanted(key);
            *size -= if goes { (self.size_of)(key, value) } else { 0 };
            !goes
        });
    }
}
