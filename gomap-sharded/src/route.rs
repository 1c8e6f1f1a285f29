//! Finding and locking the shard for a hash, in a map that may spread out at any moment.
//!
//! A map spreads under its first shard's write lock, once. So whoever has locked the first shard
//! and still finds no spread has locked the whole map, and anyone else starts again.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::atomic::Ordering::{Relaxed, Release};
use gomap_core::shared::sync::atomic::fence;
use gomap_core::shared::{Intent, Table};

use crate::ShardedMap;
use crate::shard::{Posted, ReadGuard, Several, Shard, WriteGuard};
use crate::spread::{Spread, spread_out};

/// The entries past which a map spreads. Moving this many takes tens of microseconds.
pub(crate) const SPREAD_LEN: usize = if cfg!(loom) { 2 } else { 2048 };

/// A write that meets another thread adds this to the map's contention, and one that does not
/// takes 1 away. So only a map that is contended often, and for a while, pays for many shards.
const COLLISION: u32 = 256;
const SPREAD_CONTENTION: u32 = if cfg!(loom) {
    COLLISION
} else {
    32 * COLLISION
};

impl<K, V, S> ShardedMap<K, V, S> {
    /// Runs `read` on the table for `hash`.
    ///
    /// In a large map a core waits on memory, and overlaps as many calls as it can hold the
    /// instructions of. So the usual case is kept short, and the rest out of line.
    #[inline(always)]
    pub(crate) fn read_table<R>(
        &self,
        hash: u64,
        nested: bool,
        read: impl FnOnce(&Table<K, V>, u64) -> R,
    ) -> R {
        match self.read_marked(hash) {
            Some(guard) => read(guard.table(), hash),
            None => self.read_table_counted(hash, nested, read),
        }
    }

    #[inline(never)]
    fn read_table_counted<R>(
        &self,
        hash: u64,
        nested: bool,
        read: impl FnOnce(&Table<K, V>, u64) -> R,
    ) -> R {
        read(self.read_counted(hash, nested).table(), hash)
    }

    #[inline(always)]
    pub(crate) fn read_marked(&self, hash: u64) -> Option<ReadGuard<'_, K, V>> {
        let Some(spread) = self.spread.get() else {
            return self
                .first
                .read_marked(&self.quiet)
                .filter(|_| self.spread.get().is_none());
        };
        spread
            .approach(hash, Intent::Read)
            .0
            .read_marked(&self.quiet)
    }

    #[inline]
    pub(crate) fn read_counted(&self, hash: u64, nested: bool) -> ReadGuard<'_, K, V> {
        loop {
            if let Some(spread) = self.spread.get() {
                return spread.approach(hash, Intent::Read).0.read_counted(nested);
            }
            let guard = self.first.read_counted(nested);
            if self.spread.get().is_none() {
                return guard;
            }
        }
    }

    /// Locks the shards that `choose` lists, in rising order, or else the only one.
    fn lock_several<'a, G>(
        &'a self,
        choose: impl FnOnce(usize) -> Several<usize>,
        lock: impl Fn(&[Posted<'a, K, V>]) -> Several<G>,
    ) -> Several<G> {
        loop {
            if let Some(spread) = self.spread.get() {
                let shards: Several<_> = choose(spread.count())
                    .into_iter()
                    .map(|index| spread.at(index))
                    .collect();
                return lock(&shards);
            }
            let guards = lock(&[(&self.first, None)]);
            if self.spread.get().is_none() {
                return guards;
            }
        }
    }

    /// Read-locks together the shards that `choose` lists, given their number. A map that has not
    /// spread has one guard, and `choose` is not called.
    pub(crate) fn read_several(
        &self,
        nested: bool,
        choose: impl FnOnce(usize) -> Several<usize>,
    ) -> Several<ReadGuard<'_, K, V>> {
        self.lock_several(choose, |shards| {
            Shard::read_all(shards, &self.quiet, nested)
        })
    }

    /// Like [`read_several`](Self::read_several), for writing.
    pub(crate) fn write_several(
        &self,
        choose: impl FnOnce(usize) -> Several<usize>,
    ) -> Several<WriteGuard<'_, K, V>> {
        self.lock_several(choose, |shards| Shard::write_all(shards, &self.quiet))
    }

    /// Runs `whole` on the only shard, locked by `lock`. If the map has spread, returns the shards.
    pub(crate) fn unless_spread<'a, G, R>(
        &'a self,
        lock: impl FnOnce(&'a Shard<K, V>) -> G,
        whole: impl FnOnce(G) -> R,
    ) -> Result<R, &'a Spread<K, V>> {
        if let Some(spread) = self.spread.get() {
            return Err(spread);
        }
        let guard = lock(&self.first);
        self.spread.get().map_or_else(|| Ok(whole(guard)), Err)
    }
}

impl<K: Hash, V, S: BuildHasher> ShardedMap<K, V, S> {
    #[inline(always)]
    pub(crate) fn write_shard(&self, hash: u64) -> WriteGuard<'_, K, V> {
        loop {
            if let Some(spread) = self.spread.get() {
                return Shard::write(spread.approach(hash, Intent::Write), &self.quiet).0;
            }
            if let Some(guard) = self.write_first(false) {
                return guard;
            }
        }
    }

    /// Locks the only shard, unless the map has spread, is due to, or is told to.
    #[inline(never)]
    pub(crate) fn write_first(&self, spread_now: bool) -> Option<WriteGuard<'_, K, V>> {
        let (guard, contended) = Shard::write((&self.first, None), &self.quiet);
        if self.spread.get().is_some() {
            return None;
        }
        let contention = self.contention.load(Relaxed);
        let contention = if contended {
            contention.saturating_add(COLLISION)
        } else {
            contention.saturating_sub(1)
        };
        self.contention.store(contention, Relaxed);
        let len = guard.table().len();
        if spread_now || len >= SPREAD_LEN || contention >= SPREAD_CONTENTION && len > 1 {
            self.spread_from(guard);
            return None;
        }
        Some(guard)
    }

    #[cold]
    fn spread_from(&self, mut first: WriteGuard<'_, K, V>) {
        self.spread.set(spread_out(
            first.table_mut(),
            &self.hasher,
            self.shard_count(),
        ));
        // Whoever counts the emptied first shard must then find the spread.
        fence(Release);
    }
}
