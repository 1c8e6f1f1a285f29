//! The ways to write a shard: beside its marked readers, after evicting them, or with none.

use gomap_core::shared::Table;
use gomap_core::shared::sync::atomic::Ordering::Relaxed;

use super::{Posted, Several, Shard};
use crate::lock::{Lock, Quiet};

/// A writer's hold on a shard in which marked readers may still be looking keys up.
pub(crate) struct Claim<'a, K, V>(Posted<'a, K, V>);

/// The only access to a shard.
pub(crate) struct WriteGuard<'a, K, V>(Claim<'a, K, V>);

/// The only access to a shard that has no marks, for a write that keeps its array.
pub(crate) struct PlainGuard<'a, K, V>(&'a Shard<K, V>);

impl<'a, K, V> Posted<'a, K, V> {
    /// Locks it for a write of one key, if that takes no waiting and no growth. `adds` tells
    /// whether the key may be new.
    #[inline(always)]
    pub(crate) fn try_write_plainly(
        self,
        adds: bool,
        met: impl FnOnce(),
    ) -> Option<PlainGuard<'a, K, V>> {
        let lock = &self.shard.lock;
        let guard = lock
            .try_write_plainly(&self.signpost.marks, met)
            .then(|| PlainGuard(self.shard))?;
        self.signpost.entries.with_mut(|_| ());
        (!guard.table().wants_brisk_step(adds)).then_some(guard)
    }

    /// Locks it, if it has no marks and that takes no waiting.
    #[inline(always)]
    pub(crate) fn try_write_unmarked(self) -> Option<WriteGuard<'a, K, V>> {
        let locked = (self.shard.lock).try_write_plainly(&self.signpost.marks, || ());
        locked.then(|| WriteGuard(Claim(self)))
    }

    /// Also tells whether it met another thread.
    #[inline(always)]
    pub(crate) fn claim(self) -> (Claim<'a, K, V>, bool) {
        let met = self.prefetch_lock().shard.lock.claim();
        (Claim(self), met)
    }

    #[inline]
    pub(crate) fn write(self, quiet: &Quiet) -> WriteGuard<'a, K, V> {
        let (guard, _) = self.claim().0.evict(quiet);
        guard.end_streak();
        guard.may_move();
        guard
    }

    /// Like [`write`](Self::write), if that takes no waiting.
    #[cfg(feature = "rayon")]
    pub(crate) fn try_write(self, quiet: &Quiet) -> Option<WriteGuard<'a, K, V>> {
        let lock = &self.shard.lock;
        let claim = lock.try_claim().then(|| Claim(self))?;
        let guard = (lock.try_evict(&self.signpost.marks, quiet)).then_some(WriteGuard(claim))?;
        guard.end_streak();
        guard.may_move();
        Some(guard)
    }

    /// Write-locks all of `shards` together. They are distinct, and in the order of their indexes.
    pub(crate) fn write_all(shards: &[Self], quiet: &Quiet) -> Several<WriteGuard<'a, K, V>> {
        let locks: Several<_> = shards.iter().map(|posted| &posted.shard.lock).collect();
        Lock::write_all(&locks, |at| &shards[at].signpost.marks, quiet);
        shards
            .iter()
            .map(|posted| WriteGuard(Claim(*posted)))
            .collect()
    }
}

impl<'a, K, V> Claim<'a, K, V> {
    #[inline(always)]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: only this guard can write the table, and it needs to be borrowed mutably for that.
        self.0.shard.table.with(|table| unsafe { &*table })
    }

    /// Whether there are marked readers, and a new key could go in beside them.
    #[inline(always)]
    pub(crate) fn can_append(&self) -> bool {
        let signpost = self.0.signpost;
        signpost.marks.any() && !signpost.hint().array.is_null() && self.table().can_append()
    }

    /// Adds an entry whose key is absent.
    ///
    /// # Panics
    /// Unless it [`can_append`](Self::can_append).
    #[inline]
    pub(crate) fn append(&mut self, hash: u64, key: K, value: V) {
        assert!(self.can_append());
        // Whoever finds the key must find it counted.
        (self.0.shard.len).store(self.table().len() + 1, Relaxed);
        // SAFETY: while the signpost has a hint, marked readers use that and not the table.
        (self.0.shard.table).with_mut(|table| unsafe { &mut *table }.append(hash, key, value));
    }

    /// Waits for marked readers to leave, and tells whether it met any.
    #[inline(always)]
    pub(crate) fn evict(self, quiet: &Quiet) -> (WriteGuard<'a, K, V>, bool) {
        let marks = &self.0.signpost.marks;
        let met = marks.any() && self.0.shard.lock.evict(marks, quiet);
        (WriteGuard(self), met)
    }

    /// Lets callers with no lock see the table's length.
    #[inline(always)]
    pub(crate) fn publish_len(&self) {
        self.0.shard.len.store(self.table().len(), Relaxed);
    }

    #[inline(never)]
    fn settle(Posted { shard, signpost }: Posted<'_, K, V>, table: &Table<K, V>) {
        signpost.follow(table);
        shard.lock.settle(&signpost.marks);
    }
}

impl<K, V> Drop for Claim<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        let shard = self.0.shard;
        self.publish_len();
        if shard.lock.is_unsettled() {
            std::hint::cold_path();
            Self::settle(self.0, self.table());
        }
        shard.lock.unlock_write();
    }
}

impl<'a, K, V> WriteGuard<'a, K, V> {
    #[inline(always)]
    pub(crate) fn table_mut(&mut self) -> &mut Table<K, V> {
        let Posted { shard, signpost } = self.0.0;
        signpost.entries.with_mut(|_| ());
        // SAFETY: every other thread is locked out for as long as the guard is borrowed.
        shard.table.with_mut(|table| unsafe { &mut *table })
    }

    /// Notes that this write may change or remove entries, which counts against marks.
    #[inline(always)]
    pub(crate) fn end_streak(&self) {
        self.0.0.shard.lock.end_streak();
    }

    /// Notes that this write may give the table another array, so that the signpost follows it.
    #[inline(always)]
    pub(crate) fn may_move(&self) {
        self.0.0.shard.lock.unsettle();
    }

    /// Like [`may_move`](Self::may_move), but only if the array has moved already.
    #[inline(always)]
    pub(crate) fn note_if_moved(&self) {
        if self.0.0.signpost.hint().array != self.table().hint().array {
            self.may_move();
        }
    }

    /// Leaves the shard with no marks.
    pub(crate) fn keep_marks(&self) {
        self.0.0.shard.lock.keep_marks();
    }

    #[inline(always)]
    pub(crate) fn into_claim(self) -> Claim<'a, K, V> {
        self.0
    }
}

impl<'a, K, V> std::ops::Deref for WriteGuard<'a, K, V> {
    type Target = Claim<'a, K, V>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> PlainGuard<'_, K, V> {
    #[inline(always)]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: every other thread is locked out, and `table_mut` needs the guard to itself.
        self.0.table.with(|table| unsafe { &*table })
    }

    #[inline(always)]
    pub(crate) fn table_mut(&mut self) -> &mut Table<K, V> {
        // SAFETY: every other thread is locked out for as long as the guard is borrowed.
        self.0.table.with_mut(|table| unsafe { &mut *table })
    }

    #[inline(always)]
    pub(crate) fn end_streak(&self) {
        self.0.lock.end_streak();
    }
}

impl<K, V> Drop for PlainGuard<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.len.store(self.table().len(), Relaxed);
        self.0.lock.unlock_write();
    }
}
