//! Finding and locking the shard for a hash, in a map that may spread out at any moment.
//!
//! A map spreads under its first shard's write lock, once. So whoever has locked the first shard
//! and still finds no spread has locked the whole map, and anyone else starts again.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::atomic::Ordering::{Relaxed, Release};
use gomap_core::shared::sync::atomic::fence;
use gomap_core::shared::{Intent, Table, rehash};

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
    pub(crate) fn read_table_counted<R>(
        &self,
        hash: u64,
        nested: bool,
        read: impl FnOnce(&Table<K, V>, u64) -> R,
    ) -> R {
        read(self.read_counted(hash, nested).table(), hash)
    }

    #[inline(always)]
    pub(crate) fn read_marked(&self, hash: u64) -> Option<ReadGuard<'_, K, V>> {
        if !crate::lock::expects_marks() {
            return None;
        }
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

    #[inline(always)]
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
            let spread = self.spread.get();
            let shard = spread.map_or((&self.first, None), |spread| {
                spread.approach(hash, Intent::Write)
            });
            let (mut guard, contended) = Shard::write(shard, &self.quiet);
            if spread.is_some() || self.stays_whole(guard.table_mut(), contended) {
                guard.table_mut().grow_briskly(rehash(&self.hasher));
                return guard;
            }
        }
    }

    /// Locks the only shard, unless the map has spread or is due to.
    pub(crate) fn write_whole(&self) -> Option<WriteGuard<'_, K, V>> {
        let (mut guard, contended) = self
            .spread
            .get()
            .is_none()
            .then(|| Shard::write((&self.first, None), &self.quiet))?;
        self.stays_whole(guard.table_mut(), contended)
            .then_some(guard)
    }

    /// Spreads the map if it has not.
    pub(crate) fn spread_now(&self) {
        if let Some(mut first) = self.write_whole() {
            self.spread_from(first.table_mut());
        }
    }

    /// Given the first shard's table, locked, tells whether it is still the whole map. It spreads
    /// the map if that is due.
    #[inline(always)]
    fn stays_whole(&self, first: &mut Table<K, V>, contended: bool) -> bool {
        let calm = !contended && self.contention.load(Relaxed) == 0 && first.len() < SPREAD_LEN;
        self.spread.get().is_none() && (calm || self.weigh_spreading(first, contended))
    }

    #[cold]
    fn weigh_spreading(&self, first: &mut Table<K, V>, contended: bool) -> bool {
        let contention = self.contention.load(Relaxed);
        let contention = if contended {
            contention.saturating_add(COLLISION)
        } else {
            contention.saturating_sub(1)
        };
        self.contention.store(contention, Relaxed);
        let due = first.len() >= SPREAD_LEN || contention >= SPREAD_CONTENTION && first.len() > 1;
        if due {
            self.spread_from(first);
        }
        !due
    }

    #[cold]
    fn spread_from(&self, first: &mut Table<K, V>) {
        self.spread
            .fill(spread_out(first, &self.hasher, self.shard_count()));
        // Whoever counts the emptied first shard must then find the spread.
        fence(Release);
    }
}
