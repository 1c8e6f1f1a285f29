//! scc's `HashMap`, which locks a bucket, and its `HashIndex`, whose reads take no lock.

use scc::{Guard, HashIndex, HashMap, hash_index, hash_map};

use super::Hashing;
use crate::contender::{changed, swap_if_equal};
use crate::{Contender, Key, SyncMapCalls, Value};

pub(super) fn hash_map<K: Key, V: Value, S: Hashing>(capacity: usize) -> HashMap<K, V, S> {
    HashMap::with_capacity_and_hasher(capacity, S::default())
}

pub(super) fn hash_index<K: Key, V: Value, S: Hashing>(capacity: usize) -> HashIndex<K, V, S> {
    HashIndex::with_capacity_and_hasher(capacity, S::default())
}

/// A visitor that notes the first key and stops the walk.
fn first_key(found: &mut Option<u64>) -> impl FnMut(&u64, &u64) -> bool {
    |key, _| {
        *found = Some(*key);
        false
    }
}

impl<K: Key, V: Value, S: Hashing> Contender<K, V> for HashMap<K, V, S> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        self.read_sync(key, |_, value| value.word())
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        self.upsert_sync(key, value).map(|old| old.word())
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        self.remove_sync(key).map(|(_, old)| old.word())
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        self.update_sync(key, |_, value| changed(value, change))
    }

    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.iter_sync(|key, value| {
            visit(key, value);
            true
        });
    }
}

impl<S: Hashing> SyncMapCalls for HashMap<u64, u64, S> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        match self.entry_sync(key) {
            hash_map::Entry::Occupied(entry) => Some(*entry.get()),
            hash_map::Entry::Vacant(entry) => {
                entry.insert_entry(value);
                None
            }
        }
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        self.update_sync(&key, |_, value| swap_if_equal(value, old, new)) == Some(true)
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        self.remove_if_sync(&key, |value| *value == old).is_some()
    }

    fn any_key(&self) -> Option<u64> {
        let mut found = None;
        self.iter_sync(first_key(&mut found));
        found
    }

    fn clear(&self) {
        self.clear_sync();
    }
}

impl<K: Key, V: Value, S: Hashing> Contender<K, V> for HashIndex<K, V, S> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        self.peek_with(key, |_, value| value.word())
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        match self.entry_sync(key) {
            hash_index::Entry::Occupied(mut entry) => {
                let old = entry.get().word();
                entry.update(value);
                Some(old)
            }
            hash_index::Entry::Vacant(entry) => {
                entry.insert_entry(value);
                None
            }
        }
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        let mut old = None;
        self.remove_if_sync(key, |value| {
            old = Some(value.word());
            true
        });
        old
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        let mut entry = self.get_sync(key)?;
        let mut new = entry.get().clone();
        let word = changed(&mut new, change);
        entry.update(new);
        Some(word)
    }

    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.iter(&Guard::new())
            .for_each(|(key, value)| visit(key, value));
    }

    fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
        let guard = Guard::new();
        keys.iter()
            .for_each(|key| report(key, self.peek(key, &guard).map(V::word)));
    }
}

impl<S: Hashing> SyncMapCalls for HashIndex<u64, u64, S> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        Contender::get(self, &key).or_else(|| match self.entry_sync(key) {
            hash_index::Entry::Occupied(entry) => Some(*entry.get()),
            hash_index::Entry::Vacant(entry) => {
                entry.insert_entry(value);
                None
            }
        })
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        let entry = self.get_sync(&key).filter(|entry| *entry.get() == old);
        entry.map(|mut entry| entry.update(new)).is_some()
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        self.remove_if_sync(&key, |value| *value == old)
    }

    fn any_key(&self) -> Option<u64> {
        let mut found = None;
        self.iter_sync(first_key(&mut found));
        found
    }

    fn clear(&self) {
        self.clear_sync();
    }
}
