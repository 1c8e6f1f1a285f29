//! The two ways to read a shard: counted in its lock, or let past the lock by a mark.

use std::marker::PhantomData;

use gomap_core::shared::Table;

use super::{Posted, Several, Shard, Signpost};
use crate::lock::{Admitted, Creditor, Outermost, Quiet, Shown, is_nested};

/// A counted reader's hold on a shard.
pub(crate) struct ReadGuard<'a, K, V> {
    shard: &'a Shard<K, V>,
    shown: Shown,
}

impl<'a, K, V> Posted<'a, K, V> {
    /// Whether this thread has a mark here.
    #[inline]
    pub(crate) fn admits_me(self) -> bool {
        self.signpost.marks.admit_me()
    }

    /// Lets this thread look a key up without the lock, if it has a mark here.
    #[inline(always)]
    pub(crate) fn admit(
        self,
        outermost: Option<&'a mut Outermost<'_, impl Creditor>>,
        quiet: &Quiet,
    ) -> Option<Lookout<'a, K, V>> {
        let admitted = self.signpost.marks.admit(outermost, quiet)?;
        self.signpost.entries.with(|_| ());
        Some(Lookout {
            signpost: self.signpost,
            table: PhantomData,
            _admitted: admitted,
        })
    }

    #[inline(always)]
    pub(crate) fn read(self) -> ReadGuard<'a, K, V> {
        self.read_or_barge(is_nested)
    }

    #[inline(always)]
    fn read_or_barge(self, barge: impl FnOnce() -> bool) -> ReadGuard<'a, K, V> {
        ReadGuard {
            shard: self.shard,
            shown: self.prefetch_lock().shard.lock.read(barge),
        }
    }

    #[inline(always)]
    pub(crate) fn try_read(self) -> Option<ReadGuard<'a, K, V>> {
        let shown = self.shard.lock.try_read()?;
        Some(ReadGuard {
            shard: self.shard,
            shown,
        })
    }

    /// The caller holds no lock of the map.
    pub(crate) fn wait_out_pending_writer(self) {
        self.shard.lock.wait_out_pending_writer();
    }

    #[inline(always)]
    pub(crate) fn try_read_plainly(self) -> Option<ReadGuard<'a, K, V>> {
        (self.shard.lock.try_read_plainly()).then(|| ReadGuard {
            shard: self.shard,
            shown: Shown::Seat,
        })
    }

    /// Locks it, and counts a lookup towards a mark.
    #[inline(always)]
    pub(crate) fn read_to_look_up(self) -> ReadGuard<'a, K, V> {
        let guard = self.read();
        self.count_lookup(&guard);
        guard
    }

    /// Counts a lookup towards a mark. `guard` is on this shard.
    #[inline(always)]
    pub(crate) fn count_lookup(self, guard: &ReadGuard<'_, K, V>) {
        if guard.shard.lock.extend_streak() {
            self.grant(guard.shard);
        }
    }

    #[cold]
    #[inline(never)]
    fn grant(self, locked: &Shard<K, V>) {
        assert!(std::ptr::eq(self.shard, locked));
        if !self.signpost.marks.any() {
            // SAFETY: the caller holds the read lock. Other readers would store the same hint.
            locked
                .table
                .with(|table| self.signpost.follow(unsafe { &*table }));
        }
        locked.lock.grant(&self.signpost.marks);
    }

    /// Read-locks all of `shards` together.
    pub(crate) fn read_all(shards: &[Self]) -> Several<ReadGuard<'a, K, V>> {
        // Once it holds one lock it must not queue for another, so it gives way to writers first.
        if !is_nested() {
            (shards.iter()).for_each(|posted| posted.wait_out_pending_writer());
        }
        shards
            .iter()
            .map(|posted| posted.read_or_barge(|| true))
            .collect()
    }
}

/// A marked reader's hold on a shard.
pub(crate) struct Lookout<'a, K, V> {
    signpost: &'a Signpost,
    table: PhantomData<&'a Table<K, V>>,
    _admitted: Admitted<'a>,
}

impl<'a, K, V> Lookout<'a, K, V> {
    /// `this_shard` is rarely needed, and is not kept so as to spare a register.
    #[inline(always)]
    pub(crate) fn find(
        &self,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
        this_shard: impl FnOnce() -> Posted<'a, K, V>,
    ) -> Option<(&K, &V)> {
        let hint = self.signpost.hint();
        if hint.array.is_null() {
            std::hint::cold_path();
            let Posted { shard, signpost } = this_shard();
            assert!(std::ptr::eq(signpost, self.signpost));
            // SAFETY: with no hint there is no appender, and any other writer waits for this reader.
            return (shard.table).with(|table| unsafe { &*table }.find(hash, is_key));
        }
        // SAFETY: the hint was exact when the mark was set. Until this reader leaves, writers only
        // append.
        unsafe { hint.find(hash, is_key) }
    }
}

impl<K, V> Drop for Lookout<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.signpost.entries.with(|_| ());
    }
}

impl<K, V> ReadGuard<'_, K, V> {
    #[inline]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: the read lock is held for as long as the guard is borrowed.
        self.shard.table.with(|table| unsafe { &*table })
    }
}

impl<K, V> Drop for ReadGuard<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        // This shows loom that the access lasts until the unlock.
        #[cfg(loom)]
        self.table();
        self.shard.lock.unlock_read(self.shown);
    }
}
