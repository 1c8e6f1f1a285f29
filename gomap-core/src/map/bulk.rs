//! Inserting many entries in one call.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{Map, rehash};
use crate::shared::LOOKAHEAD;
use crate::table::{CELLS, Intent};

/// Inserts one call's entries. Once the table is large, each waits some steps after its bucket is
/// prefetched, so that the cache misses overlap.
pub(super) struct Loader<K, V> {
    waiting: VecDeque<(u64, K, V)>,
    /// How many entries the call has promised.
    promised: usize,
    given: usize,
}

impl<K: Hash + Eq, V> Loader<K, V> {
    #[inline]
    pub(super) fn new(promised: usize) -> Self {
        Self {
            waiting: VecDeque::new(),
            promised,
            given: 0,
        }
    }

    #[inline]
    pub(super) fn push<S: BuildHasher>(&mut self, map: &mut Map<K, V, S>, key: K, value: V) {
        self.given += 1;
        // A table never shrinks meanwhile, so no entry overtakes one that waits.
        if map.table.outgrows_cache() && self.given > LOOKAHEAD {
            self.push_ahead(map, key, value);
        } else {
            map.insert(key, value);
        }
    }

    #[inline]
    fn push_ahead<S: BuildHasher>(&mut self, map: &mut Map<K, V, S>, key: K, value: V) {
        let Map { table, hasher } = map;
        // A call this long would do most of the growth anyway, and in order it is far quicker.
        if table.is_growing() && self.given.max(self.promised) >= table.len() / CELLS {
            table.finish_growth(rehash(hasher));
        }
        let hash = hasher.hash_one(&key);
        table.claim_page(hash, self.given);
        table.hint().prefetch::<K, V>(hash, Intent::Write);
        let due = (self.waiting.len() == LOOKAHEAD).then(|| self.waiting.pop_front());
        self.waiting.push_back((hash, key, value));
        if let Some((hash, key, value)) = due.flatten() {
            table.insert(hash, key, value, rehash(hasher));
        }
    }

    #[inline(always)]
    pub(super) fn finish<S: BuildHasher>(self, map: &mut Map<K, V, S>) {
        if !self.waiting.is_empty() {
            self.insert_waiting(map);
        }
    }

    fn insert_waiting<S: BuildHasher>(mut self, map: &mut Map<K, V, S>) {
        while let Some((hash, key, value)) = self.waiting.pop_front() {
            map.table.insert(hash, key, value, rehash(&map.hasher));
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Extend<(K, V)> for Map<K, V, S> {
    #[inline]
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        match entries.size_hint() {
            // Too few to reserve or to look ahead for.
            (_, Some(..=CELLS)) => entries.for_each(|(key, value)| drop(self.insert(key, value))),
            (promised, _) => self.load(promised, entries),
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Map<K, V, S> {
    #[inline(never)]
    pub(super) fn load(&mut self, promised: usize, entries: impl Iterator<Item = (K, V)>) {
        let mut loader = Loader::new(promised);
        // A map with entries grows as it goes, since they may be the very keys that are coming.
        if self.is_empty() {
            // The promise may be absurd, and then the map grows too.
            let _ = self.try_reserve(promised);
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            entries.for_each(|(key, value)| loader.push(self, key, value));
        }));
        // Even after a panic, the entries that the iterator has given go in.
        loader.finish(self);
        if let Err(panic) = outcome {
            resume_unwind(panic);
        }
    }
}

impl<'a, K: Hash + Eq + Copy, V: Copy, S: BuildHasher> Extend<(&'a K, &'a V)> for Map<K, V, S> {
    #[inline]
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, entries: I) {
        self.extend(entries.into_iter().map(|(key, value)| (*key, *value)));
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Default> FromIterator<(K, V)> for Map<K, V, S> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.extend(entries);
        map
    }
}

impl<K: Hash + Eq, V, const N: usize> From<[(K, V); N]> for Map<K, V> {
    #[inline]
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}
