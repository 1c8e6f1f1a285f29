//! What a map must do to be raced.

use crate::data::{Key, Value};

/// A map, as the harness calls it.
///
/// Each call reports the [`Value::word`] of the value that it found, so a map that lends its values
/// never has to copy one. The harness checks those words, and refuses a run that got them wrong.
pub trait Contender<K: Key, V: Value> {
    /// Looks a key up.
    fn get(&self, key: &K) -> Option<u64>;

    /// Inserts or overwrites, and reports the old value.
    fn insert(&self, key: K, value: V) -> Option<u64>;

    /// Removes a key, and reports the old value.
    fn remove(&self, key: &K) -> Option<u64>;

    /// Changes a present value atomically, and reports the new one. `change` may be run again on a
    /// fresh copy after a lost race.
    fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64>;

    /// Visits every entry.
    fn for_each(&self, visit: impl FnMut(&K, &V));

    /// Looks up a batch, and reports each result in the order of `keys`.
    fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
        for key in keys {
            report(key, self.get(key));
        }
    }

    /// Inserts a batch, and counts the keys that were new.
    fn insert_many(&self, pairs: impl Iterator<Item = (K, V)>) -> usize {
        let old = pairs.map(|(key, value)| self.insert(key, value));
        old.filter(Option::is_none).count()
    }

    /// Removes a batch, and counts the keys that were there.
    fn remove_many(&self, keys: &[K]) -> usize {
        keys.iter().filter_map(|key| self.remove(key)).count()
    }
}

/// The further calls that the shapes of Go's `sync.Map` benchmarks make. A map without them sits
/// those workloads out.
pub trait SyncMapCalls: Contender<u64, u64> {
    /// Inserts if the key is absent. Otherwise reports the value that is there.
    fn load_or_store(&self, key: u64, value: u64) -> Option<u64>;

    /// Replaces the value if it is `old`, and says whether it did.
    fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool;

    /// Removes the key if its value is `old`, and says whether it did.
    fn compare_and_delete(&self, key: u64, old: u64) -> bool;

    /// The first key of a walk.
    fn any_key(&self) -> Option<u64>;

    /// Removes everything.
    fn clear(&self);
}

/// Compare-and-swap on a value that the caller has locked.
#[inline]
pub(crate) fn swap_if_equal(value: &mut u64, old: u64, new: u64) -> bool {
    let equal = *value == old;
    if equal {
        *value = new;
    }
    equal
}

/// Runs `change` on a value that the caller has locked, and gives its new word.
#[inline]
pub(crate) fn changed<V: Value>(value: &mut V, change: impl Fn(&mut V)) -> u64 {
    change(value);
    value.word()
}
