//! gomap's maps, through the trait that they share.

use std::ops::ControlFlow;

use gomap_checked::CheckedMap;
use gomap_core::ConcurrentMap;
use gomap_sharded::ShardedMap;

use super::Hashing;
use crate::contender::{changed, swap_if_equal};
use crate::{Contender, Key, SyncMapCalls, Value, ValueType};

/// Makes a [`Contender`] of any [`ConcurrentMap`].
pub struct Adapter<M>(pub M);

pub(super) fn checked<K: Key, V: Value, S: Hashing>(
    capacity: usize,
) -> Adapter<CheckedMap<K, V, S>> {
    Adapter(CheckedMap::with_capacity_and_hasher(capacity, S::default()))
}

pub(super) fn sharded<K: Key, V: Value, S: Hashing>(
    capacity: usize,
) -> Adapter<ShardedMap<K, V, S>> {
    Adapter(ShardedMap::with_capacity_and_hasher(capacity, S::default()))
}

impl<K: Key, V: Value, M: ConcurrentMap<K, V>> Contender<K, V> for Adapter<M> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        // A user copies a word out, and looks at anything larger where it lies.
        if const { matches!(V::TYPE, ValueType::Word) } {
            self.0.get(key).map(|value| value.word())
        } else {
            self.0.view(key, V::word)
        }
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        self.0.insert(key, value).map(|old| old.word())
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        self.0.remove(key).map(|old| old.word())
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        self.0.update(key, |value| changed(value, &change))
    }

    fn for_each(&self, visit: impl FnMut(&K, &V)) {
        self.0.for_each(visit);
    }

    fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
        for (key, found) in keys.iter().zip(&self.0.get_many(keys)) {
            report(key, found.as_ref().map(V::word));
        }
    }

    fn insert_many(&self, pairs: impl Iterator<Item = (K, V)>) -> usize {
        self.0
            .insert_many(pairs)
            .iter()
            .filter(|old| old.is_none())
            .count()
    }

    fn remove_many(&self, keys: &[K]) -> usize {
        self.0.remove_many(keys).iter().flatten().count()
    }
}

impl<M: ConcurrentMap<u64, u64>> SyncMapCalls for Adapter<M> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        let mut stored = false;
        let found = self.0.get_or_insert_with(key, || {
            stored = true;
            value
        });
        (!stored).then_some(found)
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        self.0.update(&key, |value| swap_if_equal(value, old, new)) == Some(true)
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        self.0.remove_if(&key, |value| *value == old).is_some()
    }

    fn any_key(&self) -> Option<u64> {
        self.0
            .try_for_each(|key, _| ControlFlow::Break(*key))
            .break_value()
    }

    fn clear(&self) {
        self.0.clear();
    }
}
