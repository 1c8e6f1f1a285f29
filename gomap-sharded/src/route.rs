//! Finding and locking the shard for a hash, in a map that may spread out at any moment.
//!
//! A map spreads under its first shard's write lock, once. So whoever has locked the first shard
//! and still finds no spread has locked the whole map, and anyone else starts again.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::atomic::Ordering::{Relaxed, Release};
use gomap_core::shared::sync::atomic::fence;
use gomap_core::shared::{Table, rehash};

use crate::ShardedMap;

use crate::shard::{Claim, PlainGuard, Posted, ReadGuard, Several, WriteGuard};
use crate::spread::{Spread, spread_out};

/// The entries past which a map spreads. Moving this many takes tens of microseconds.
pub(crate) const SPREAD_LEN: usize = if cfg!(loom) { 2 } else { 2048 };

/// A write that meets another thread adds this to the map's contention, and one that does not
/// takes 1 away. So only a map that is contended often, and for a while, pays for many shards.
const COLLISION: u32 = 256;
const SPREAD_CONTENTION: u32 = if cfg!(loom) { COLLISION } else { 8 * COLLISION };

impl<K, V, S> ShardedMap<K, V, S> {
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn first(&self) -> Posted<'_, K, V> {
        // SAFETY: these two go only together, and with this map's `quiet`.
        unsafe { Posted::new(&self.first, &self.first_signpost) }
    }

    /// The number of shards at present.
    pub(crate) fn shards_now(&self) -> usize {
        self.spread.get().map_or(1, Spread::count)
    }

    /// The shard for `hash`, unless the map spreads before the caller is in it.
    #[inline(always)]
    pub(crate) fn shard_for(&self, hash: u64) -> Posted<'_, K, V> {
        match self.spread.get() {
            Some(spread) => spread.shard_for(hash),
            None => self.first(),
        }
    }

    /// Locks the only shard, if that takes no waiting and writers have not been meeting there.
    #[inline(always)]
    pub(crate) fn try_write_whole_plainly(&self, adds: bool) -> Option<PlainGuard<'_, K, V>> {
        if self.contention.load(Relaxed) != 0 {
            return None;
        }
        let met = || {
            if self.first.len() > 1 {
                self.contention.store(COLLISION, Relaxed);
            }
        };
        let only = self.first().try_write_plainly(adds, met)?;
        self.stays_whole(only.table()).then_some(only)
    }

    /// Given the first shard's table, locked, tells whether it is the whole map and small enough.
    #[inline(always)]
    fn stays_whole(&self, first: &Table<K, V>) -> bool {
        self.spread.get().is_none() && first.len() < SPREAD_LEN
    }

    /// Locks all the shards that the map has, in rising order.
    fn lock_every_shard<'a, G>(
        &'a self,
        lock: impl Fn(&[Posted<'a, K, V>]) -> Several<G>,
    ) -> Several<G> {
        self.unless_spread(|only| lock(&[only]), |guards| guards)
            .unwrap_or_else(|spread| {
                lock(&Several::from_iter(
                    (0..spread.count()).map(|index| spread.at(index)),
                ))
            })
    }

    /// Read-locks the whole map, with a guard for each shard.
    pub(crate) fn read_every_shard(&self) -> Several<ReadGuard<'_, K, V>> {
        self.lock_every_shard(Posted::read_all)
    }

    /// Like [`read_every_shard`](Self::read_every_shard), for writing.
    pub(crate) fn write_every_shard(&self) -> Several<WriteGuard<'_, K, V>> {
        self.lock_every_shard(|shards| Posted::write_all(shards, &self.quiet))
    }

    /// Runs `whole` on the only shard, locked by `lock`. If the map has spread, returns the shards.
    pub(crate) fn unless_spread<'a, G, R>(
        &'a self,
        lock: impl FnOnce(Posted<'a, K, V>) -> G,
        whole: impl FnOnce(G) -> R,
    ) -> Result<R, &'a Spread<K, V>> {
        if let Some(spread) = self.spread.get() {
            return Err(spread);
        }
        let guard = lock(self.first());
        self.spread.get().map_or_else(|| Ok(whole(guard)), Err)
    }
}

impl<K: Hash, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// Claims the shard for `hash`.
    #[inline]
    pub(crate) fn claim_shard(&self, hash: u64) -> Claim<'_, K, V> {
        (self.write_whole()).map_or_else(|| self.shard_for(hash).claim().0, WriteGuard::into_claim)
    }

    /// Makes a claim into the only access, and does its share of the shard's growth.
    #[inline(always)]
    pub(crate) fn own<'a>(&self, claim: Claim<'a, K, V>, adds: bool) -> WriteGuard<'a, K, V> {
        let (mut guard, _) = claim.evict(&self.quiet);
        self.grow(&mut guard, adds);
        guard
    }

    /// Prepares for a write of one key, which is new only if it `adds`.
    #[inline(always)]
    pub(crate) fn grow(&self, guard: &mut WriteGuard<'_, K, V>, adds: bool) {
        if guard.table().wants_brisk_step(adds) {
            guard.may_move();
            guard.table_mut().take_brisk_step(rehash(&self.hasher));
        }
    }

    #[inline(always)]
    pub(crate) fn write_shard(&self, hash: u64, adds: bool) -> WriteGuard<'_, K, V> {
        self.own_to_change(self.claim_shard(hash), adds)
    }

    /// Like [`own`](Self::own), for a write that counts against marks.
    #[inline(always)]
    pub(crate) fn own_to_change<'a>(
        &self,
        claim: Claim<'a, K, V>,
        adds: bool,
    ) -> WriteGuard<'a, K, V> {
        let guard = self.own(claim, adds);
        guard.end_streak();
        guard
    }

    /// Locks the only shard, unless the map has spread or is due to.
    #[inline(always)]
    pub(crate) fn write_whole(&self) -> Option<WriteGuard<'_, K, V>> {
        if self.spread.get().is_some() {
            return None;
        }
        let (claim, met) = self.first().claim();
        let (first, met_marked) = claim.evict(&self.quiet);
        let contended = met || met_marked;
        if !contended && self.contention.load(Relaxed) == 0 && self.stays_whole(first.table()) {
            return Some(first);
        }
        self.weigh_spreading(first, contended)
    }

    /// Spreads the map if it has not.
    pub(crate) fn spread_now(&self) {
        if let Some(first) = self.write_whole() {
            self.spread_from(first);
        }
    }

    /// Spreads the map if that is due, and otherwise gives its only shard back.
    #[cold]
    fn weigh_spreading<'a>(
        &self,
        first: WriteGuard<'a, K, V>,
        contended: bool,
    ) -> Option<WriteGuard<'a, K, V>> {
        if self.spread.get().is_some() {
            return None;
        }
        let (before, len) = (self.contention.load(Relaxed), first.table().len());
        let contention = match len {
            // More shards are no help to one key.
            ..=1 => 0,
            _ if contended => before.saturating_add(COLLISION),
            _ => before.saturating_sub(1),
        };
        if contention != before {
            self.contention.store(contention, Relaxed);
        }
        if len < SPREAD_LEN && contention < SPREAD_CONTENTION {
            return Some(first);
        }
        self.spread_from(first);
        None
    }

    #[cold]
    fn spread_from(&self, mut first: WriteGuard<'_, K, V>) {
        first.keep_marks();
        let spread = spread_out(first.table_mut(), &self.hasher, self.shard_count());
        self.spread.fill(spread);
        // Whoever counts the emptied first shard must then find the spread.
        fence(Release);
    }
}
