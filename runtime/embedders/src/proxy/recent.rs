//! A map of bounded size, which forgets what has gone unused for longest.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

/// It holds two generations: when the young one is full the old one goes, and a hit moves an entry up.
pub struct Recent<K, V>(Mutex<Generations<K, V>>);

struct Generations<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    size: usize,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    /// It keeps at least the `size` entries that were used last, and at most twice as many.
    pub fn new(size: usize) -> Self {
        let (young, old) = Default::default();
        Self(Mutex::new(Generations { young, old, size }))
    }

    pub fn get(&self, key: K) -> Option<V> {
        let mut all = self.0.lock();
        if let Some(value) = all.young.get(&key) {
            return Some(value.clone());
        }
        let value = all.old.remove(&key)?;
        all.insert(key, value.clone());
        Some(value)
    }

    pub fn set(&self, key: K, value: V) {
        self.0.lock().insert(key, value);
    }

    /// Sets a value from the one before, in one step.
    pub fn update(&self, key: K, new: impl FnOnce(Option<&V>) -> V) {
        let mut all = self.0.lock();
        let value = new(all.young.get(&key).or_else(|| all.old.get(&key)));
        all.insert(key, value);
    }
}

impl<K: Eq + Hash + Copy, V: Clone> Recent<K, V> {
    /// No lock is held while a missing value is worked out.
    pub fn get_or(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| {
            let value = work_out();
            self.set(key, value.clone());
            value
        })
    }
}

impl<K: Eq + Hash, V> Generations<K, V> {
    fn insert(&mut self, key: K, value: V) {
        self.young.insert(key, value);
        if self.young.len() >= self.size {
            self.old = std::mem::take(&mut self.young);
        }
    }
}
