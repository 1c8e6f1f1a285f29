//! One table under one lock, and the signpost by which marked readers pass that lock.

mod read;
mod run;
mod write;

use std::ptr::null_mut;

use gomap_core::shared::sync::UnsafeCell;
use gomap_core::shared::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::Relaxed};
use gomap_core::shared::{Aim, Hint, Intent, Table, prefetch};
use smallvec::SmallVec;

use crate::lock::{Lock, Marks};
pub(crate) use read::ReadGuard;
pub(crate) use run::Signposts;
pub(crate) use write::{Claim, PlainGuard, WriteGuard};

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

// SAFETY: the lock lends the table to many readers or to one writer, as an `RwLock` does. An
// appender may overlap readers too, and moves in a key and a value that they then share.
unsafe impl<K: Send + Sync, V: Send + Sync> Sync for Shard<K, V> {}

/// Where a shard's array is, and who may search it without the lock. Its line is rarely written, so
/// any caller can prefetch its bucket while it waits for the lock's line.
///
/// While there are marks, `array` and `mask` are exactly the table's whole hint, or `array` is null.
/// That is because whoever sets the first mark, or restores marks, first has them follow the table.
/// At other times they may be stale or torn, which only wastes a prefetch.
#[derive(Default)]
#[repr(C, align(16))]
pub(crate) struct Signpost {
    marks: Marks,
    mask: AtomicU32,
    array: AtomicPtr<u8>,
    /// It stands for the entries in a model, as loom cannot see a bucket.
    entries: UnsafeCell<()>,
}

// SAFETY: the cell holds nothing.
unsafe impl Sync for Signpost {}

impl Signpost {
    #[inline]
    pub(crate) fn to<K, V>(table: &Table<K, V>) -> Self {
        let signpost = Self::default();
        signpost.follow(table);
        signpost
    }

    #[inline(always)]
    fn hint(&self) -> Hint {
        Hint {
            array: self.array.load(Relaxed),
            mask: self.mask.load(Relaxed) as usize,
        }
    }

    #[inline]
    fn follow<K, V>(&self, table: &Table<K, V>) {
        let whole = table.whole_hint();
        let whole = whole.and_then(|hint| Some((hint.array, u32::try_from(hint.mask).ok()?)));
        let (array, mask) = whole.unwrap_or((null_mut(), 0));
        // Even an equal address is stored, as it may be another allocation's.
        self.array.store(array, Relaxed);
        self.mask.store(mask, Relaxed);
    }
}

/// A shard with its signpost.
///
/// It is two words, as is each guard, so that it is passed in registers. Anything larger is copied
/// through memory, and the copy stalls behind the lock's atomic operation.
pub(crate) struct Posted<'a, K, V> {
    shard: &'a Shard<K, V>,
    signpost: &'a Signpost,
}

impl<K, V> Clone for Posted<'_, K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Posted<'_, K, V> {}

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

    pub(crate) fn into_table(self) -> Table<K, V> {
        self.table.into_inner()
    }
}

impl<'a, K, V> Posted<'a, K, V> {
    /// # Safety
    /// The two are never paired with any other, and are always given the same `Quiet`.
    #[inline(always)]
    pub(crate) unsafe fn new(shard: &'a Shard<K, V>, signpost: &'a Signpost) -> Self {
        Self { shard, signpost }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.shard.len()
    }

    /// Starts to load the lock and the bucket for `hash`. The lock goes first, as it is needed first
    /// and its address is known sooner.
    #[inline(always)]
    pub(crate) fn prefetch(self, hash: u64, intent: Intent) -> Aim<K, V> {
        self.prefetch_lock().signpost.hint().prefetch(hash, intent)
    }

    /// Starts to load the lock's line, which an atomic operation would not do until its turn came.
    #[inline(always)]
    fn prefetch_lock(self) -> Self {
        prefetch(std::ptr::from_ref(self.shard).addr(), Intent::Write);
        self
    }

    /// Starts to take the marks' line, for a writer that is going to withdraw them.
    #[inline(always)]
    pub(crate) fn prefetch_marks(self) {
        prefetch(std::ptr::from_ref(self.signpost).addr(), Intent::Write);
    }
}
