//! The iterators that hold nothing between steps, and the one that consumes a map.

use std::hash::{BuildHasher, Hash};
use std::iter::FusedIterator;

use gomap_core::RandomState;
use gomap_core::shared::sync::atomic::Ordering::Relaxed;
use gomap_core::shared::{Cursor, Pending};

use crate::SyncMap;
use crate::clock::Section;
use crate::raw::Link;
use crate::write::matching;

/// The core's cursor, run over whichever table is `read` at each step. The first step promotes,
/// and a key that stays is in every `read` from then on, so `dirty` is never needed.
struct Range<'a, K, V, S, T> {
    map: &'a SyncMap<K, V, S>,
    cursor: Cursor<K, T>,
    started: bool,
    ended: bool,
}

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher, T> Range<'a, K, V, S, T> {
    fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self {
            map,
            cursor: Cursor::default(),
            started: false,
            ended: false,
        }
    }

    #[inline]
    fn next(&mut self, item: fn(&V) -> T) -> Option<(K, T)> {
        let (map, section) = (self.map, Section::brief());
        let proof = section.proof();
        if !self.started {
            let mut links = map.raw.complete_snapshot(proof).links();
            let first = links.find_map(|(link, _)| link.entry().pair(proof));
            (self.started, self.ended) = (true, first.is_none());
            if let Some(first) = self.cursor.open_with(first?, item) {
                return Some(first);
            }
        }
        while !self.ended {
            let sweeps = map.sweeps.load(Relaxed);
            let read = map.raw.snapshot(proof);
            match self.cursor.pop(sweeps) {
                Some(Pending::Key(key)) => {
                    let entry = read.find(map.hash(&key), matching(&key));
                    if let Some(value) = entry.and_then(|entry| entry.load(proof).value()) {
                        return Some((key, item(value)));
                    }
                }
                Some(Pending::Entry(key, item)) => return Some((key, item)),
                None => {
                    self.ended = !read.table.is_some_and(|table| {
                        self.cursor.refill_through(
                            table,
                            |link, _| Link::entry(link).pair(proof),
                            &map.raw.hasher,
                            sweeps,
                            item,
                        )
                    });
                }
            }
        }
        None
    }
}

/// Copies of a map's entries. See [`ConcurrentMap::iter`](crate::ConcurrentMap::iter).
#[must_use = "iterators are lazy"]
pub struct Iter<'a, K, V, S = RandomState>(Range<'a, K, V, S, V>);

/// Copies of a map's keys. See [`ConcurrentMap::keys`](crate::ConcurrentMap::keys).
#[must_use = "iterators are lazy"]
pub struct Keys<'a, K, V, S = RandomState>(Range<'a, K, V, S, ()>);

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher> Iter<'a, K, V, S> {
    pub(crate) fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self(Range::new(map))
    }
}

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher> Keys<'a, K, V, S> {
    pub(crate) fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self(Range::new(map))
    }
}

impl<K: Hash + Eq + Clone, V: Clone, S: BuildHasher> Iterator for Iter<'_, K, V, S> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        self.0.next(V::clone)
    }
}

impl<K: Hash + Eq + Clone, V, S: BuildHasher> Iterator for Keys<'_, K, V, S> {
    type Item = K;

    #[inline]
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
