//! The iterators that hold nothing between steps, and the one that consumes a map.

use std::hash::{BuildHasher, Hash};
use std::iter::FusedIterator;

use gomap_core::RandomState;

use crate::SyncMap;
use crate::raw::Range;

/// Copies of a map's entries. See [`ConcurrentMap::iter`](crate::ConcurrentMap::iter).
#[must_use = "iterators are lazy"]
pub struct Iter<'a, K, V, S = RandomState>(Range<'a, K, V, S, V>);

/// Copies of a map's keys. See [`ConcurrentMap::keys`](crate::ConcurrentMap::keys).
#[must_use = "iterators are lazy"]
pub struct Keys<'a, K, V, S = RandomState>(Range<'a, K, V, S, ()>);

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher> Iter<'a, K, V, S> {
    #[inline]
    pub(crate) fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self(Range::new(&map.raw))
    }
}

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher> Keys<'a, K, V, S> {
    #[inline]
    pub(crate) fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self(Range::new(&map.raw))
    }
}

impl<K: Hash + Eq + Clone, V: Clone, S: BuildHasher> Iterator for Iter<'_, K, V, S> {
    type Item = (K, V);

    #[inline(always)]
    fn next(&mut self) -> Option<(K, V)> {
        self.0.next(V::clone)
    }
}

impl<K: Hash + Eq + Clone, V, S: BuildHasher> Iterator for Keys<'_, K, V, S> {
    type Item = K;

    #[inline(always)]
    fn next(&mut self) -> Option<K> {
        self.0.next(|_| ()).map(|(key, ())| key)
    }
}

impl<K: Hash + Eq + Clone, V: Clone, S: BuildHasher> FusedIterator for Iter<'_, K, V, S> {}

impl<K: Hash + Eq + Clone, V, S: BuildHasher> FusedIterator for Keys<'_, K, V, S> {}

/// The entries of a map that has been consumed.
#[derive(Debug)]
pub struct IntoIter<K, V>(std::vec::IntoIter<(K, V)>);

impl<K, V, S> IntoIterator for SyncMap<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter(self.raw.into_pairs().into_iter())
    }
}

impl<K, V> Iterator for IntoIter<K, V> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        self.0.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<K, V> ExactSizeIterator for IntoIter<K, V> {}

impl<K, V> FusedIterator for IntoIter<K, V> {}
