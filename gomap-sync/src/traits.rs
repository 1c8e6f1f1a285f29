//! The standard traits of [`SyncMap`].

use std::hash::{BuildHasher, Hash};
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::{ConcurrentMap, SyncMap};

gomap_core::common_map_items!(SyncMap);

impl<K: Hash + Eq + Clone, V: Clone, S: BuildHasher + Clone> Clone for SyncMap<K, V, S> {
    fn clone(&self) -> Self {
        self.deep_clone()
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Default> FromIterator<(K, V)> for SyncMap<K, V, S> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let map = Self::with_capacity_and_hasher(entries.size_hint().0, S::default());
        entries.for_each(|(key, value)| map.store(key, value));
        map
    }
}

impl<K: Hash + Eq, V: PartialEq, S: BuildHasher> PartialEq for SyncMap<K, V, S> {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.pin(), other.pin());
        let is_shared = |(key, value)| theirs.get(key) == Some(value);
        self.len() == other.len() && ours.iter().all(is_shared)
    }
}

impl<K: Hash + Eq, V: Eq, S: BuildHasher> Eq for SyncMap<K, V, S> {}

// A closure that panics leaves the map whole.
impl<K, V, S: UnwindSafe> UnwindSafe for SyncMap<K, V, S> {}
impl<K, V, S: RefUnwindSafe> RefUnwindSafe for SyncMap<K, V, S> {}

#[cfg(feature = "serde")]
impl<K: Hash + Eq + serde::Serialize, V: serde::Serialize, S: BuildHasher> serde::Serialize
    for SyncMap<K, V, S>
{
    fn serialize<T: serde::Serializer>(&self, output: T) -> Result<T::Ok, T::Error> {
        // Gathered first, so that the length written is true even while others write.
        output.collect_map(self.pin().gather())
    }
}

#[cfg(feature = "rayon")]
mod parallel {
    use std::hash::{BuildHasher, Hash};

    use rayon::prelude::*;

    use crate::{Pinned, SyncMap};

    impl<K: Hash + Eq + Send, V: Send, S: BuildHasher + Default> FromParallelIterator<(K, V)>
        for SyncMap<K, V, S>
    {
        fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(entries: I) -> Self {
            let mut map = Self::default();
            map.par_extend(entries);
            map
        }
    }

    /// The entries are made in parallel and stored by one thread, as new keys share one mutex.
    impl<K: Hash + Eq + Send, V: Send, S: BuildHasher> ParallelExtend<(K, V)> for SyncMap<K, V, S> {
        fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
            for piece in entries.into_par_iter().collect_vec_list() {
                for (key, value) in piece {
                    self.store(key, value);
                }
            }
        }
    }

    impl<K: Send, V: Send, S> IntoParallelIterator for SyncMap<K, V, S> {
        type Item = (K, V);
        type Iter = rayon::vec::IntoIter<(K, V)>;

        fn into_par_iter(self) -> Self::Iter {
            self.raw.into_pairs().into_par_iter()
        }
    }

    /// `map.pin().par_iter()`.
    impl<'a, K: Hash + Eq + Sync, V: Sync, S: BuildHasher> IntoParallelIterator
        for &'a Pinned<'_, K, V, S>
    {
        type Item = (&'a K, &'a V);
        type Iter = rayon::vec::IntoIter<Self::Item>;

        fn into_par_iter(self) -> Self::Iter {
            self.gather().into_par_iter()
        }
    }
}
