//! Holding the shards of several keys together.
//!
//! A call on a few keys first tries each lock in the keys' own order. It waits for none, and lets
//! go of all if one is busy, so it cannot deadlock. No try passes a writer whose turn it is, so it
//! starves nobody. Failing that, the call waits for all its shards in the order of their indexes.

use crate::shard::{Posted, Several};
use crate::spread::{Spread, index_among};

/// Up to this many keys are compared with each other, and more are sorted.
pub(crate) const FEW: usize = 4;

/// A key that a call has named.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub(crate) hash: u64,
    /// Which of the call's guards it is under.
    pub(crate) guard: usize,
}

/// Some keys, and a guard for each shard that they fall in.
///
/// It is filled in place, as copying it would stall on the stores that had just been made.
pub(crate) struct Footprint<G> {
    pub(crate) keys: Several<Named>,
    pub(crate) guards: Several<G>,
}

impl<G> Footprint<G> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            keys: Several::new(),
            guards: Several::new(),
        }
    }

    /// Adds a key, under the first guard until shards are locked.
    #[inline(always)]
    pub(crate) fn name(&mut self, hash: u64) {
        self.keys.push(Named { hash, guard: 0 });
    }

    /// Locks the keys' shards: each with `try_lock`, or else all with `lock_all`.
    #[inline(always)]
    pub(crate) fn lock<'a, K, V>(
        &mut self,
        spread: &'a Spread<K, V>,
        try_lock: impl Fn(Posted<'a, K, V>) -> Option<G>,
        lock_all: impl FnOnce(&[Posted<'a, K, V>]) -> Several<G>,
    ) {
        if self.keys.len() > FEW || self.try_each(spread, try_lock).is_none() {
            self.wait_for_all(spread, lock_all);
        }
    }

    #[inline(always)]
    fn try_each<'a, K, V>(
        &mut self,
        spread: &'a Spread<K, V>,
        try_lock: impl Fn(Posted<'a, K, V>) -> Option<G>,
    ) -> Option<()> {
        let (keys, count) = (self.keys.as_mut_slice(), spread.count());
        for at in 0..keys.len() {
            let hash = keys[at].hash;
            let shares_shard = |earlier: &&Named| index_among(count, earlier.hash ^ hash) == 0;
            keys[at].guard = match keys[..at].iter().find(shares_shard) {
                Some(earlier) => earlier.guard,
                None => {
                    let guard = self.guards.len();
                    self.guards.push(try_lock(spread.shard_for(hash))?);
                    guard
                }
            };
        }
        Some(())
    }

    #[inline(never)]
    fn wait_for_all<'a, K, V>(
        &mut self,
        spread: &'a Spread<K, V>,
        lock_all: impl FnOnce(&[Posted<'a, K, V>]) -> Several<G>,
    ) {
        // Nothing that the tries took may be held while waiting.
        self.guards.clear();
        let index_of = |key: &Named| index_among(spread.count(), key.hash);
        let mut indexes: Several<_> = self.keys.iter().map(index_of).collect();
        indexes.sort_unstable();
        indexes.dedup();
        for key in &mut self.keys {
            key.guard = indexes.partition_point(|index| *index < index_of(key));
        }
        let shards: Several<_> = indexes.iter().map(|index| spread.at(*index)).collect();
        self.guards = lock_all(&shards);
    }
}
