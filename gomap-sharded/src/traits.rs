//! The standard traits of [`ShardedMap`].

use std::hash::{BuildHasher, Hash};
use std::iter::{Flatten, FusedIterator};
use std::panic::{RefUnwindSafe, UnwindSafe};

use gomap_core::shared::{self, Presize, Table};

use crate::route::SPREAD_LEN;
use crate::{ConcurrentMap, Map, ShardedMap};

gomap_core::locked_map_items!(ShardedMap);

/// Copies the entries as they are at one moment.
impl<K: Hash + Eq + Clone, V: Clone, S: BuildHasher + Clone> Clone for ShardedMap<K, V, S> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.deep_clone()
    }
}

impl<K, V, S> FromIterator<(K, V)> for ShardedMap<K, V, S>
where
    K: Hash + Eq,
    S: BuildHasher + Clone + Default,
{
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let (least, most) = entries.size_hint();
        if most.is_some_and(|most| most <= SPREAD_LEN) {
            let (table, hasher) = shared::into_parts(Map::from_iter(entries));
            return Self::from_parts(table, None, hasher, None);
        }
        let map = Self::presized(least);
        shared::extend(&map, entries);
        map
    }
}

/// The entries of a [`ShardedMap`] that has been consumed.
pub struct IntoIter<K, V> {
    entries: Flatten<std::vec::IntoIter<Table<K, V>>>,
    remaining: usize,
}

impl<K, V, S> ShardedMap<K, V, S> {
    pub(crate) fn into_tables(mut self) -> Vec<Table<K, V>> {
        match self.spread.take() {
            Some(spread) => spread.into_tables().collect(),
            None => vec![self.first.into_table()],
        }
    }
}

impl<K, V, S> IntoIterator for ShardedMap<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter {
            remaining: self.count_entries(),
            entries: self.into_tables().into_iter().flatten(),
        }
    }
}

impl<K, V> Iterator for IntoIter<K, V> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        self.remaining = self.remaining.checked_sub(1)?;
        self.entries.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<K, V> ExactSizeIterator for IntoIter<K, V> {}

impl<K, V> FusedIterator for IntoIter<K, V> {}

// A closure that panics leaves the map whole.
impl<K, V, S: UnwindSafe> UnwindSafe for ShardedMap<K, V, S> {}
impl<K, V, S: RefUnwindSafe> RefUnwindSafe for ShardedMap<K, V, S> {}
