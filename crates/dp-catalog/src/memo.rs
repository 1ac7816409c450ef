//! A bounded map of what has been looked up.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::error::Result;

pub(crate) struct Memo<K, V> {
    entries: Mutex<LruCache<K, V>>,
    capacity: usize,
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { entries: Mutex::new(LruCache::unbounded()), capacity }
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        lock(&self.entries).get(key).cloned()
    }

    pub(crate) fn put(&self, key: K, value: V) {
        let mut entries = lock(&self.entries);
        entries.put(key, value);
        if entries.len() > self.capacity {
            entries.pop_lru();
        }
    }

    pub(crate) fn forget(&self, key: &K) {
        lock(&self.entries).pop(key);
    }

    /// The value under `key`, or else the result of `load`, which is kept unless it is an error.
    pub(crate) async fn or_load<F: Future<Output = Result<V>>>(
        &self,
        key: K,
        load: impl FnOnce() -> F,
    ) -> Result<V> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        // Boxed, so that a hit does not carry the state of a miss.
        let value = Box::pin(load()).await?;
        self.put(key, value.clone());
        Ok(value)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
