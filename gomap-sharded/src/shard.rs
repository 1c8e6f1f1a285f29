//! One table under one lock.

use std::marker::PhantomData;

use gomap_core::shared::sync::UnsafeCell;
use gomap_core::shared::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use gomap_core::shared::{Hint, Intent, Table, prefetch};
use smallvec::SmallVec;

use crate::lock::{Lock, Quiet, Shown};

/// All that a call reads or writes here lies in the first 64 bytes, so one cache line moves.
#[repr(C)]
pub(crate) struct Shard<K, V> {
    lock: Lock,
    /// The table's length at its last unlock.
    len: AtomicUsize,
    table: UnsafeCell<Table<K, V>>,
}

// Only the table's last field, which is for growth, may fall outside that line.
#[cfg(not(loom))]
const _: () = assert!(size_of::<Shard<u64, u64>>() <= 64 + size_of::<usize>());

// SAFETY: the lock lends the table to many readers or to one writer, as an `RwLock` does.
unsafe impl<K: Send + Sync, V: Send + Sync> Sync for Shard<K, V> {}

/// Where a shard's array is, kept in a line that is rarely written, so that a caller can prefetch
/// its bucket while it waits for the lock's line.
///
/// Its two halves may be read from different arrays, which only wastes a prefetch.
pub(crate) struct Signpost {
    address: AtomicUsize,
    mask: AtomicUsize,
}

impl Signpost {
    pub(crate) fn to<K, V>(table: &Table<K, V>) -> Self {
        let Hint { address, mask } = table.hint();
        Self {
            address: AtomicUsize::new(address),
            mask: AtomicUsize::new(mask),
        }
    }

    #[inline]
    pub(crate) fn hint(&self) -> Hint {
        Hint {
            address: self.address.load(Relaxed),
            mask: self.mask.load(Relaxed),
        }
    }

    #[inline]
    fn follow<K, V>(&self, table: &Table<K, V>) {
        if self.address.load(Relaxed) != table.hint().address {
            std::hint::cold_path();
            self.address.store(table.hint().address, Relaxed);
            self.mask.store(table.hint().mask, Relaxed);
        }
    }
}

/// A shard with its signpost, if it has one.
pub(crate) type Posted<'a, K, V> = (&'a Shard<K, V>, Option<&'a Signpost>);

// Each guard is two words, so that it is passed in registers. A larger one is copied through
// memory, and the copy stalls behind the lock's atomic operation.

pub(crate) struct ReadGuard<'a, K, V> {
    shard: &'a Shard<K, V>,
    shown: Shown,
    /// A reader's slot belongs to its thread.
    on_this_thread: PhantomData<*const ()>,
}

pub(crate) struct WriteGuard<'a, K, V> {
    shard: &'a Shard<K, V>,
    signpost: Option<&'a Signpost>,
}

/// The guards of a call on several shards. Most such calls are on a few keys.
pub(crate) type Several<T> = SmallVec<[T; 4]>;

impl<K, V> Shard<K, V> {
    #[inline]
    pub(crate) fn new(table: Table<K, V>) -> Self {
        Self {
            lock: Lock::default(),
            len: AtomicUsize::new(table.len()),
            table: UnsafeCell::new(table),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Starts to load the lock's line, which an atomic operation would not do until its turn came.
    #[inline(always)]
    pub(crate) fn prefetch(&self, intent: Intent) -> &Self {
        prefetch(std::ptr::from_ref(self).addr(), intent);
        self
    }

    pub(crate) fn into_table(self) -> Table<K, V> {
        self.table.into_inner()
    }

    /// Read-locks it if that writes no shared memory. `quiet` is the same for every call on one
    /// shard, here and below.
    #[inline(always)]
    pub(crate) fn read_marked(&self, quiet: &Quiet) -> Option<ReadGuard<'_, K, V>> {
        self.lock.read_marked(quiet).map(|shown| self.guard(shown))
    }

    #[inline(always)]
    pub(crate) fn read_counted(&self, nested: bool) -> ReadGuard<'_, K, V> {
        self.guard(self.prefetch(Intent::Write).lock.read_counted(nested))
    }

    #[inline(always)]
    fn guard(&self, shown: Shown) -> ReadGuard<'_, K, V> {
        ReadGuard {
            shard: self,
            shown,
            on_this_thread: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn read(&self, quiet: &Quiet, nested: bool) -> ReadGuard<'_, K, V> {
        self.read_marked(quiet)
            .unwrap_or_else(|| self.read_counted(nested))
    }

    /// Also tells whether it met another thread.
    #[inline(always)]
    pub(crate) fn write<'a>(
        (shard, signpost): Posted<'a, K, V>,
        quiet: &Quiet,
    ) -> (WriteGuard<'a, K, V>, bool) {
        let contended = shard.prefetch(Intent::Write).lock.write(quiet);
        (WriteGuard { shard, signpost }, contended)
    }

    /// Read-locks all of `shards` together.
    pub(crate) fn read_all<'a>(
        shards: &[Posted<'a, K, V>],
        quiet: &Quiet,
        nested: bool,
    ) -> Several<ReadGuard<'a, K, V>> {
        // Once it holds one lock it must not queue for another, so it gives way to writers first.
        if !nested {
            shards
                .iter()
                .for_each(|(shard, _)| shard.lock.wait_out_pending_writer());
        }
        shards
            .iter()
            .map(|(shard, _)| shard.read(quiet, true))
            .collect()
    }

    /// Write-locks all of `shards` together. They are distinct, and in the order of their indexes.
    pub(crate) fn write_all<'a>(
        shards: &[Posted<'a, K, V>],
        quiet: &Quiet,
    ) -> Several<WriteGuard<'a, K, V>> {
        let locks: Several<_> = shards.iter().map(|(shard, _)| &shard.lock).collect();
        Lock::write_all(&locks, quiet);
        shards
            .iter()
            .map(|&(shard, signpost)| WriteGuard { shard, signpost })
            .collect()
    }
}

impl<K, V> ReadGuard<'_, K, V> {
    #[inline]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: the read lock is held for as long as the guard is borrowed.
        self.shard.table.with(|table| unsafe { &*table })
    }
}

impl<K, V> WriteGuard<'_, K, V> {
    #[inline]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: the write lock is held, and `table_mut` needs the guard to itself.
        self.shard.table.with(|table| unsafe { &*table })
    }

    #[inline]
    pub(crate) fn table_mut(&mut self) -> &mut Table<K, V> {
        // SAFETY: the write lock is held for as long as the guard is borrowed.
        self.shard.table.with_mut(|table| unsafe { &mut *table })
    }

    /// Lets callers with no lock see the table's length and place.
    #[inline]
    pub(crate) fn publish(&self) {
        let table = self.table();
        self.shard.len.store(table.len(), Relaxed);
        if let Some(signpost) = self.signpost {
            signpost.follow(table);
        }
    }
}

impl<K, V> Drop for WriteGuard<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.publish();
        self.shard.lock.unlock_write();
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
