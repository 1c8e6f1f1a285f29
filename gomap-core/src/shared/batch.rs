//! Overlapping the cache misses of a batch.

use std::hash::{BuildHasher, Hash};

use super::{RUN, Table, hash_run};

/// A table of no more entries is likely to be in cache, where prefetching only costs.
const IN_CACHE: usize = 2048;

/// How many keys ahead a batch prefetches: about as many misses as a core keeps in flight.
pub const LOOKAHEAD: usize = 16;

/// The hashes of the items whose buckets are on their way to the cache.
pub struct Ahead([u64; LOOKAHEAD]);

impl Ahead {
    /// Begins on the first few items. `start` hashes one and prefetches for it.
    #[inline]
    pub fn new<'a, T>(items: &'a [T], start: impl Fn(&'a T) -> u64) -> Self {
        let mut hashes = [0; LOOKAHEAD];
        for (hash, item) in hashes.iter_mut().zip(items) {
            *hash = start(item);
        }
        Self(hashes)
    }

    /// The hash of `items[at]`, after starting on a later item. Call it for each `at` in turn.
    #[inline(always)]
    pub fn take<'a, T>(&mut self, items: &'a [T], at: usize, start: impl Fn(&'a T) -> u64) -> u64 {
        let hash = self.0[at % LOOKAHEAD];
        if let Some(later) = items.get(at + LOOKAHEAD) {
            self.0[at % LOOKAHEAD] = start(later);
        }
        hash
    }
}

/// Adds what `look` makes of each key's value to `results`.
#[inline]
pub fn read_many<K: Hash + Eq, V, R>(
    table: &Table<K, V>,
    hasher: &impl BuildHasher,
    keys: &[K],
    look: impl Fn(&V) -> R,
    results: &mut Vec<Option<R>>,
) {
    let hash_of = |key: &K| hasher.hash_one(key);
    if table.len() <= IN_CACHE {
        let find = |key: &K| table.find(hash_of(key), |stored| key == stored);
        return results.extend(
            keys.iter()
                .map(|key| find(key).map(|(_, value)| look(value))),
        );
    }
    for keys in keys.chunks(RUN) {
        let hashes = &mut [0; RUN][..keys.len()];
        hash_run(keys, hashes, hash_of).for_each(drop);
        let start = results.len();
        results.resize_with(start + keys.len(), || None);
        let results = &mut results[start..];
        let found = |at: usize, value: &V| results[at] = Some(look(value));
        table.find_each(hashes, |at, stored| keys[at] == *stored, found);
    }
}
