//! dashmap, through its guards.

use dashmap::{DashMap, Entry};

use super::Hashing;
use crate::contender::{changed, swap_if_equal};
use crate::{Contender, Key, SyncMapCalls, Value};

pub(super) fn default<K: Key, V: Value, S: Hashing>(capacity: usize) -> DashMap<K, V, S> {
    DashMap::with_capacity_and_hasher(capacity, S::default())
}

pub(super) fn with_256_shards<K: Key, V: Value, S: Hashing>(capacity: usize) -> DashMap<K, V, S> {
    DashMap::with_capacity_and_hasher_and_shard_amount(capacity, S::default(), 256)
}

impl<K: Key, V: Value, S: Hashing> Contender<K, V> for DashMap<K, V, S> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        self.get(key).map(|value| value.word())
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        self.insert(key, value).map(|old| old.word())
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        self.remove(key).map(|(_, old)| old.word())
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        self.get_mut(key)
            .map(|mut value| changed(&mut *value, change))
    }

    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.iter()
            .for_each(|entry| visit(entry.key(), entry.value()));
    }
}

impl<S: Hashing> SyncMapCalls for DashMap<u64, u64, S> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        match self.entry(key) {
            Entry::Occupied(entry) => Some(*entry.get()),
            Entry::Vacant(entry) => {
                entry.insert(value);
                None
            }
        }
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        self.get_mut(&key)
            .is_some_and(|mut value| swap_if_equal(&mut value, old, new))
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        self.remove_if(&key, |_, value| *value == old).is_some()
    }

    fn any_key(&self) -> Option<u64> {
        self.iter().next().map(|entry| *entry.key())
    }

    fn clear(&self) {
        self.clear();
    }
}
