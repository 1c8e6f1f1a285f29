//! gomap's `SyncMap`: the common trait, but for the calls that it has better ones of its own for.

use gomap_sync::SyncMap;

use super::{Adapter, Hashing};
use crate::{Contender, Key, SyncMapCalls, Value};

pub(super) struct Synced<K, V, S>(Adapter<SyncMap<K, V, S>>);

pub(super) fn new<K: Key, V: Value, S: Hashing>(capacity: usize) -> Synced<K, V, S> {
    Synced(Adapter(SyncMap::with_capacity_and_hasher(
        capacity,
        S::default(),
    )))
}

impl<K: Key, V: Value, S: Hashing> Contender<K, V> for Synced<K, V, S> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        self.0.get(key)
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        self.0.insert(key, value)
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        self.0.remove(key)
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        self.0.update(key, change)
    }

    fn for_each(&self, visit: impl FnMut(&K, &V)) {
        self.0.for_each(visit);
    }

    /// The pinned view, which is what papaya's held guard is raced against.
    fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
        let pinned = self.0.0.pin();
        keys.iter()
            .for_each(|key| report(key, pinned.get(key).map(V::word)));
    }

    fn insert_many(&self, pairs: impl Iterator<Item = (K, V)>) -> usize {
        self.0.insert_many(pairs)
    }

    fn remove_many(&self, keys: &[K]) -> usize {
        self.0.remove_many(keys)
    }
}

impl<S: Hashing> SyncMapCalls for Synced<u64, u64, S> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        let (found, loaded) = self.0.0.load_or_store(key, value);
        loaded.then_some(found)
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        self.0.0.compare_and_swap(&key, &old, new)
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        self.0.0.compare_and_delete(&key, &old)
    }

    fn any_key(&self) -> Option<u64> {
        self.0.any_key()
    }

    fn clear(&self) {
        self.0.clear();
    }
}
