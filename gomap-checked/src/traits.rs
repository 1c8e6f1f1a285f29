//! The standard traits of [`CheckedMap`].

use std::hash::{BuildHasher, Hash};
use std::panic::{RefUnwindSafe, UnwindSafe};

use gomap_core::map::IntoIter;

use crate::CheckedMap;

gomap_core::one_table_items!(CheckedMap);

impl<K: Clone, V: Clone, S: Clone> Clone for CheckedMap<K, V, S> {
    #[inline]
    #[track_caller]
    fn clone(&self) -> Self {
        self.read().clone().into()
    }
}

/// Nothing else can reach the map, so this takes no lock.
impl<K: Hash + Eq, V, S: BuildHasher> Extend<(K, V)> for CheckedMap<K, V, S> {
    #[inline]
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.edit(|map| map.extend(entries));
    }
}

impl<K, V, S> IntoIterator for CheckedMap<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    #[inline]
    fn into_iter(self) -> IntoIter<K, V> {
        self.into_inner().into_iter()
    }
}

// A closure that panics leaves the map whole.
impl<K, V, S: UnwindSafe> UnwindSafe for CheckedMap<K, V, S> {}
impl<K, V, S: RefUnwindSafe> RefUnwindSafe for CheckedMap<K, V, S> {}

/// To iterate in parallel, use the guards: `map.read().par_iter()`.
#[cfg(feature = "rayon")]
mod parallel {
    use std::hash::{BuildHasher, Hash};

    use rayon::prelude::*;

    use crate::{CheckedMap, Map};

    impl<K: Hash + Eq + Send, V: Send, S: BuildHasher + Default> FromParallelIterator<(K, V)>
        for CheckedMap<K, V, S>
    {
        fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(entries: I) -> Self {
            Map::from_par_iter(entries).into()
        }
    }

    impl<K: Hash + Eq + Send, V: Send, S: BuildHasher> ParallelExtend<(K, V)> for CheckedMap<K, V, S> {
        fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
            self.edit(|map| map.par_extend(entries));
        }
    }

    impl<K: Send, V: Send, S> IntoParallelIterator for CheckedMap<K, V, S> {
        type Item = (K, V);
        type Iter = <Map<K, V, S> as IntoParallelIterator>::Iter;

        fn into_par_iter(self) -> Self::Iter {
            self.into_inner().into_par_iter()
        }
    }
}
