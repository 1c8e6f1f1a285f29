//! One bucket: 8 tophashes, 8 keys, 8 values and an overflow pointer, in that order.

use std::alloc::Layout;
use std::hint::{cold_path, select_unpredictable};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{
    AtomicPtr, AtomicU64,
    Ordering::{Release, SeqCst},
};

use super::hint::{COMPACT, Intent, prefetch, prefetch_later_lines, prefetch_to_write};
use super::tophash::{Needle, Tophashes};

/// Cells in a bucket.
pub(crate) const CELLS: usize = 8;

/// Where one key or value is kept: in place, or behind a pointer if it is over 128 bytes.
pub(super) struct Slot<T>(NonNull<u8>, PhantomData<T>);

impl<T> Slot<T> {
    pub(super) const BOXED: bool = size_of::<T>() > 128;
    /// Whether a value of this type points into its table's [pool](super::pool), not to a `Box`.
    pub(super) const POOLED: bool = Self::BOXED && size_of::<T>() <= super::pool::LARGEST;
    pub(super) const LAYOUT: Layout = if Self::BOXED {
        Layout::new::<Box<T>>()
    } else {
        Layout::new::<T>()
    };

    /// # Safety
    /// The slot is filled.
    #[inline]
    unsafe fn get(self) -> NonNull<T> {
        if Self::BOXED {
            // SAFETY: a filled boxed slot holds a pointer to its item.
            unsafe { self.0.cast().read() }
        } else {
            self.0.cast()
        }
    }

    /// # Safety
    /// The slot is live, and not borrowed.
    #[inline]
    unsafe fn write(self, item: T) {
        // SAFETY: the slot has `LAYOUT`.
        unsafe {
            if Self::BOXED {
                self.0.cast().write(Box::into_raw(Box::new(item)));
            } else {
                self.0.cast().write(item);
            }
        }
    }

    /// # Safety
    /// The slot is filled, and counts as empty from now on.
    #[inline]
    unsafe fn take(self) -> T {
        // SAFETY: this undoes `write`, once.
        unsafe {
            if Self::BOXED {
                *Box::from_raw(self.get().as_ptr())
            } else {
                self.get().read()
            }
        }
    }

    /// # Safety
    /// The two slots are live and distinct.
    #[inline]
    unsafe fn copy_to(self, target: Self) {
        // SAFETY: both have `LAYOUT`.
        unsafe { self.0.copy_to_nonoverlapping(target.0, Self::LAYOUT.size()) }
    }
}

/// A pointer to a bucket. All zeros is an empty bucket.
///
/// Each unsafe method needs the bucket's array to be alive, and those that write need the only
/// access to it.
pub(super) struct Bucket<K, V>(NonNull<u8>, PhantomData<(K, V)>);

impl<K, V> Bucket<K, V> {
    pub(super) const KEYS_AT: usize = CELLS.next_multiple_of(Slot::<K>::LAYOUT.align());
    pub(super) const VALUES_AT: usize = (Self::KEYS_AT + CELLS * Slot::<K>::LAYOUT.size())
        .next_multiple_of(Slot::<V>::LAYOUT.align());
    pub(super) const OVERFLOW_AT: usize =
        (Self::VALUES_AT + CELLS * Slot::<V>::LAYOUT.size()).next_multiple_of(align_of::<usize>());
    pub(super) const LAYOUT: Layout = {
        // The largest of three powers of two.
        let aligns =
            align_of::<AtomicU64>() | Slot::<K>::LAYOUT.align() | Slot::<V>::LAYOUT.align();
        match Layout::from_size_align(Self::OVERFLOW_AT + size_of::<usize>(), 1 << aligns.ilog2()) {
            Ok(layout) => layout.pad_to_align(),
            Err(_) => panic!("the bucket is too large"),
        }
    };

    /// Whether prefetching the bucket brings its values too.
    pub(super) const IS_COMPACT: bool = Self::LAYOUT.size() <= COMPACT && !Slot::<V>::BOXED;

    #[inline]
    pub(super) const fn at(start: NonNull<u8>) -> Self {
        Self(start, PhantomData)
    }

    /// What a table that has not allocated searches. Only its tophashes exist, and they end a search.
    pub(super) const NONE: Self = {
        static NO_TOPHASHES: AtomicU64 = AtomicU64::new(Tophashes::EMPTY.0);
        Self::at(NonNull::from_ref(&NO_TOPHASHES).cast())
    };

    #[inline]
    pub(super) fn start(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// The bucket `count` places on, which must lie in the same block or just past its end.
    #[inline]
    pub(super) unsafe fn add(self, count: usize) -> Self {
        // SAFETY: the caller keeps it in bounds.
        unsafe { self.byte_add(count * Self::LAYOUT.size()) }
    }

    /// Like [`add`](Self::add), with the count already multiplied by a bucket's size.
    #[inline]
    pub(super) unsafe fn byte_add(self, bytes: usize) -> Self {
        // SAFETY: the caller keeps it in bounds.
        Self::at(unsafe { self.0.add(bytes) })
    }

    #[inline]
    pub(super) unsafe fn tophashes(self) -> Tophashes {
        // SAFETY: a live bucket starts with an aligned, initialised word.
        Tophashes(unsafe { self.0.cast().read() })
    }

    /// Like [`tophashes`](Self::tophashes), for a shared [`search`](Self::search).
    #[inline(always)]
    pub(super) unsafe fn shared_tophashes(self) -> Tophashes {
        // SAFETY: a live bucket starts with an aligned word, which others only store atomically.
        Tophashes(unsafe { AtomicU64::from_ptr(self.start().cast()) }.load(SeqCst))
    }

    #[inline]
    pub(super) unsafe fn set_tophashes(self, tophashes: Tophashes) {
        // SAFETY: a live bucket starts with an aligned word.
        unsafe { self.0.cast().write(tophashes.0) }
    }

    /// Like [`set_tophashes`](Self::set_tophashes), beside a shared [`search`](Self::search).
    #[inline]
    pub(super) unsafe fn publish_tophashes(self, tophashes: Tophashes) {
        // SAFETY: a live bucket starts with an aligned word, which others only load atomically.
        unsafe { AtomicU64::from_ptr(self.start().cast()) }.store(tophashes.0, Release);
    }

    #[inline]
    pub(super) unsafe fn overflow(self) -> Option<Self> {
        // SAFETY: the field is aligned, and null or a bucket of the same array.
        unsafe {
            self.0
                .add(Self::OVERFLOW_AT)
                .cast::<Option<NonNull<u8>>>()
                .read()
                .map(Self::at)
        }
    }

    /// The overflow bucket, unless this one's `tophashes` say that no entry follows.
    #[inline]
    pub(super) unsafe fn overflow_in_use<const SHARED: bool>(
        self,
        tophashes: Tophashes,
    ) -> Option<Self> {
        static NO_OVERFLOW: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());
        // Half of all full buckets have no overflow, so one branch is mispredicted half as often
        // as two would be.
        let field = self.start().wrapping_add(Self::OVERFLOW_AT).cast();
        let field = select_unpredictable(tophashes.ends_chain(), NO_OVERFLOW.as_ptr(), field);
        // SAFETY: a bucket that does not end its chain is a whole one, whose field is aligned.
        let next = unsafe {
            if SHARED {
                AtomicPtr::from_ptr(field).load(SeqCst)
            } else {
                field.read()
            }
        };
        NonNull::new(next).map(Self::at)
    }

    /// It may overlap a shared [`search`](Self::search).
    #[inline]
    pub(super) unsafe fn set_overflow(self, next: Option<Self>) {
        // SAFETY: the field is aligned and in the bucket.
        let field = unsafe { AtomicPtr::from_ptr(self.start().add(Self::OVERFLOW_AT).cast()) };
        field.store(next.map_or(std::ptr::null_mut(), Self::start), Release);
    }

    /// This bucket and each overflow bucket after it. The array must outlive the iterator.
    #[inline]
    pub(super) unsafe fn chain(self) -> impl Iterator<Item = Self> {
        // SAFETY: a live bucket links only to live buckets.
        std::iter::successors(Some(self), |bucket| unsafe { bucket.overflow() })
    }

    #[inline]
    pub(super) fn cell(self, index: usize) -> Cell<K, V> {
        debug_assert!(index < CELLS);
        Cell {
            bucket: self,
            index,
        }
    }

    /// Starts to load the bucket's keys and values, if they take only a few cache lines.
    #[inline]
    pub(super) fn prefetch(self, intent: Intent) {
        prefetch_later_lines(self.start().addr(), Self::LAYOUT.size(), intent);
    }

    /// Like [`prefetch`](Self::prefetch), with the tophashes.
    #[inline(always)]
    pub(super) fn prefetch_whole(self, intent: Intent) {
        prefetch(self.start().addr(), intent);
        self.prefetch(intent);
    }

    /// Searches the chain that starts here.
    #[inline]
    pub(super) unsafe fn find(
        self,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
    ) -> Option<Cell<K, V>> {
        // SAFETY: the caller's promise.
        unsafe { self.search::<false>(hash, is_key) }
    }

    /// Like [`find`](Self::find). If `SHARED`, another thread may be appending to the chain.
    /// Its loads, here and in `overflow_in_use`, must then be `SeqCst`: with `Acquire`, the fence
    /// that ends an [`append`](super::Table::append) would not order them against others' appends.
    #[inline(always)]
    pub(super) unsafe fn search<const SHARED: bool>(
        self,
        hash: u64,
        mut is_key: impl FnMut(&K) -> bool,
    ) -> Option<Cell<K, V>> {
        let needle = Needle::of(hash);
        let mut bucket = self;
        // The key, the value and the overflow pointer would otherwise each miss in turn.
        self.prefetch(Intent::Read);
        // SAFETY: the chain is live, and a cell whose tophash matches is filled.
        unsafe {
            loop {
                let tophashes = if SHARED {
                    bucket.shared_tophashes()
                } else {
                    bucket.tophashes()
                };
                let mut matches = tophashes.matching(needle);
                while let Some(index) = matches.first() {
                    let cell = bucket.cell(index);
                    if is_key(cell.key().as_ref()) {
                        return Some(cell);
                    }
                    cold_path();
                    matches.next();
                }
                bucket = bucket.overflow_in_use::<SHARED>(tophashes)?;
                cold_path();
            }
        }
    }
}

/// One cell of a bucket, under the same rules. It is filled if its tophash is no mark.
pub(super) struct Cell<K, V> {
    pub(super) bucket: Bucket<K, V>,
    pub(super) index: usize,
}

impl<K, V> Cell<K, V> {
    #[inline]
    unsafe fn slot<T>(self, first_at: usize) -> Slot<T> {
        // SAFETY: `index` is below 8, so the slot is in the bucket.
        Slot(
            unsafe {
                self.bucket
                    .0
                    .add(first_at + self.index * Slot::<T>::LAYOUT.size())
            },
            PhantomData,
        )
    }

    #[inline]
    unsafe fn slots(self) -> (Slot<K>, Slot<V>) {
        // SAFETY: each offset goes with its type.
        unsafe {
            (
                self.slot(Bucket::<K, V>::KEYS_AT),
                self.slot(Bucket::<K, V>::VALUES_AT),
            )
        }
    }

    /// The key of a filled cell.
    #[inline]
    pub(super) unsafe fn key(self) -> NonNull<K> {
        // SAFETY: the cell is filled.
        unsafe { self.slots().0.get() }
    }

    /// The value of a filled cell.
    #[inline]
    pub(super) unsafe fn value(self) -> NonNull<V> {
        // SAFETY: the cell is filled.
        unsafe { self.slots().1.get() }
    }

    /// Starts to take a filled cell's value from other cores, unless it came with its bucket.
    /// Reading it first would fetch it once to share, and again to own.
    #[inline(always)]
    pub(super) unsafe fn prefetch_value(self) {
        if !Bucket::<K, V>::IS_COMPACT {
            // SAFETY: the cell is filled.
            prefetch_to_write(unsafe { self.value() });
        }
    }

    /// Borrows a filled cell, which nothing may write for `'a`.
    #[inline]
    pub(super) unsafe fn pair<'a>(self) -> (&'a K, &'a V) {
        // SAFETY: the caller's promise.
        unsafe { (self.key().as_ref(), self.value().as_ref()) }
    }

    /// Borrows a filled cell, which nothing else may reach for `'a`.
    #[inline]
    pub(super) unsafe fn pair_mut<'a>(self) -> (&'a K, &'a mut V) {
        // SAFETY: the caller's promise.
        unsafe { (self.key().as_ref(), self.value().as_mut()) }
    }

    #[inline]
    unsafe fn tophash(self) -> NonNull<u8> {
        let byte = if cfg!(target_endian = "little") {
            self.index
        } else {
            CELLS - 1 - self.index
        };
        // SAFETY: the byte is in the bucket's first word.
        unsafe { self.bucket.0.add(byte) }
    }

    /// It reads nothing, so an untouched page is faulted in once, not twice.
    #[inline]
    pub(super) unsafe fn set_tophash(self, top: u8) {
        // SAFETY: the bucket is live.
        unsafe { self.tophash().write(top) }
    }

    /// Sets where a pooled value lies.
    #[inline]
    pub(super) unsafe fn point_to(self, value: NonNull<V>) {
        // SAFETY: the cell is live, and a pooled value's place in it is a pointer.
        unsafe { self.slots().1.0.cast().write(value) }
    }

    /// Puts an entry in an empty cell, and leaves its tophash to the caller. If values are pooled,
    /// the cell has just been [given a slot](super::Table::give_slot).
    #[inline]
    pub(super) unsafe fn write(self, key: K, value: V) {
        // SAFETY: the cell is live and empty.
        unsafe {
            let (key_slot, value_slot) = self.slots();
            key_slot.write(key);
            if Slot::<V>::POOLED {
                value_slot.get().write(value);
            } else {
                value_slot.write(value);
            }
        }
    }

    /// Like [`write`](Self::write), with the tophash.
    #[inline]
    pub(super) unsafe fn fill(self, top: u8, key: K, value: V) {
        // SAFETY: the cell is live and empty, and is marked only once it is whole.
        unsafe {
            self.write(key, value);
            self.set_tophash(top);
        }
    }

    /// Moves the entry out of a filled cell. The caller sees to it that it is never read again.
    /// A pooled value's slot stays taken.
    #[inline]
    pub(super) unsafe fn take(self) -> (K, V) {
        // SAFETY: the caller's promise.
        unsafe {
            let (key, value) = self.slots();
            if Slot::<V>::POOLED {
                (key.take(), value.get().read())
            } else {
                (key.take(), value.take())
            }
        }
    }

    /// Copies the entry's bits and tophash to an empty cell. Only one of the two may stay marked as filled.
    #[inline]
    pub(super) unsafe fn copy_to(self, target: Self) {
        // SAFETY: one cell is filled and the other empty, so they are distinct.
        unsafe {
            self.slots().0.copy_to(target.slots().0);
            self.slots().1.copy_to(target.slots().1);
            target.set_tophash(self.tophash().read());
        }
    }
}

impl<K, V> Clone for Bucket<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Bucket<K, V> {}

impl<K, V> PartialEq for Bucket<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K, V> Clone for Cell<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Cell<K, V> {}

impl<K, V> PartialEq for Cell<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.bucket == other.bucket && self.index == other.index
    }
}
