//! papaya: pinned for each call, or once for a batch.

use papaya::{Compute, HashMap, Operation};

use super::Hashing;
use crate::{Contender, Key, SyncMapCalls, Value};

pub(super) fn new<K: Key, V: Value, S: Hashing>(capacity: usize) -> HashMap<K, V, S> {
    HashMap::with_capacity_and_hasher(capacity, S::default())
}

impl<K: Key, V: Value, S: Hashing> Contender<K, V> for HashMap<K, V, S> {
    #[inline]
    fn get(&self, key: &K) -> Option<u64> {
        self.pin().get(key).map(V::word)
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<u64> {
        self.pin().insert(key, value).map(V::word)
    }

    #[inline]
    fn remove(&self, key: &K) -> Option<u64> {
        self.pin().remove(key).map(V::word)
    }

    #[inline]
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
        let replace = |old: &V| {
            let mut new = old.clone();
            change(&mut new);
            new
        };
        self.pin().update(key.clone(), replace).map(V::word)
    }

    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.pin().iter().for_each(|(key, value)| visit(key, value));
    }

    fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
        let pinned = self.pin();
        keys.iter()
            .for_each(|key| report(key, pinned.get(key).map(V::word)));
    }

    fn insert_many(&self, pairs: impl Iterator<Item = (K, V)>) -> usize {
        let pinned = self.pin();
        pairs
            .map(|(key, value)| pinned.insert(key, value))
            .filter(Option::is_none)
            .count()
    }

    fn remove_many(&self, keys: &[K]) -> usize {
        let pinned = self.pin();
        keys.iter().filter_map(|key| pinned.remove(key)).count()
    }
}

impl<S: Hashing> SyncMapCalls for HashMap<u64, u64, S> {
    #[inline]
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
        self.pin().try_insert_with(key, || value).err().copied()
    }

    #[inline]
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
        let swap = |entry: Option<(&u64, &u64)>| match entry {
            Some((_, &value)) if value == old => Operation::Insert(new),
            _ => Operation::Abort(()),
        };
        matches!(self.pin().compute(key, swap), Compute::Updated { .. })
    }

    #[inline]
    fn compare_and_delete(&self, key: u64, old: u64) -> bool {
        matches!(
            self.pin().remove_if(&key, |_, value| *value == old),
            Ok(Some(_))
        )
    }

    fn any_key(&self) -> Option<u64> {
        self.pin().keys().next().copied()
    }

    fn clear(&self) {
        self.pin().clear();
    }
}
