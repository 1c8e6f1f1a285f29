//! How a table holds its memory.
//!
//! A small table is *bare*: it owns its array directly, and is one allocation. It takes a
//! [`Store`] only while it needs more: an old array, or overflow buckets beyond its spares.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::array::{Array, spares};
use super::tophash::Tophashes;
use super::{BARE, Bucket, LAST_MARK, Table, TryReserveError, load_limit};

/// The most bytes in a bare table's 2^B buckets. Blanking a bucket touches its page, so a larger
/// array comes zeroed, from an allocator that may have fresh pages to give.
const BARE_BYTES: usize = 64 << 10;

/// What the fast paths do not need.
pub(super) struct Store {
    pub(super) current: Array,
    pub(super) old: Option<Array>,
    /// Every old bucket below this has been evacuated.
    pub(super) nevacuate: usize,
}

impl<K, V> Table<K, V> {
    /// Whether 2^`b` buckets are few enough for a bare table. Then `b` is at most 12, so
    /// `noverflow` is an exact count.
    #[inline]
    fn fits_bare(b: u8) -> bool {
        (BARE_BYTES / Bucket::<K, V>::LAYOUT.size())
            .checked_ilog2()
            .is_some_and(|most| u32::from(b) <= most)
    }

    #[inline]
    pub(super) fn is_bare(&self) -> bool {
        self.flags & BARE != 0
    }

    #[inline]
    pub(super) fn has_allocated(&self) -> bool {
        self.is_bare() || self.store.is_some()
    }

    /// The layout of `len` buckets and their spares.
    ///
    /// # Safety
    /// They fit a bare table.
    #[inline]
    pub(super) unsafe fn bare_layout(len: usize) -> Layout {
        let bucket = Bucket::<K, V>::LAYOUT;
        // SAFETY: the alignment is a layout's, and the size is little over `BARE_BYTES`.
        unsafe {
            Layout::from_size_align_unchecked((len + spares(len)) * bucket.size(), bucket.align())
        }
    }

    /// An empty table that has allocated 2^`b` buckets.
    #[inline]
    pub(super) fn try_with_b(b: u8) -> Result<Self, TryReserveError> {
        let mut table = Self::new();
        if Self::fits_bare(b) {
            let len = 1 << b;
            // SAFETY: the buckets fit, their size is not zero, and only they are blanked.
            unsafe {
                let layout = Self::bare_layout(len);
                let start = NonNull::new(alloc::alloc(layout));
                table.buckets = Bucket::at(start.ok_or(TryReserveError::AllocError { layout })?);
                blank(table.buckets, len + spares(len));
            }
            table.flags = BARE;
        } else {
            let store = Store::new(Array::try_new(b, Bucket::<K, V>::LAYOUT)?);
            table.buckets = Bucket::at(store.current.start());
            *table.store = Some(store);
        }
        (table.b, table.mask, table.room) = (b, (1 << b) - 1, load_limit(b));
        Ok(table)
    }

    #[inline]
    pub(super) fn with_b(b: u8) -> Self {
        Self::try_with_b(b).unwrap_or_else(|error| error.fail())
    }

    /// Allocates the first array, if that is still to do.
    #[inline]
    pub(super) fn allocate(&mut self) {
        if !self.has_allocated() {
            let sweeps = self.sweeps;
            // The table that this replaces owns nothing.
            std::mem::forget(std::mem::replace(self, Self::with_b(self.b)));
            self.sweeps = sweeps;
        }
    }

    /// An empty array of 2^`b` buckets.
    pub(super) fn new_array(b: u8) -> Array {
        if Self::fits_bare(b) {
            Self::with_b(b).release_bare()
        } else {
            Array::new(b, Bucket::<K, V>::LAYOUT)
        }
    }

    /// Hands a bare table's array over. The caller gives the table a store, or drops it.
    fn release_bare(&mut self) -> Array {
        assert!(self.is_bare());
        self.flags = 0;
        let (start, used) = (self.buckets.start(), usize::from(self.noverflow));
        // SAFETY: `try_with_b` or `Array::try_new` allocated it, and the table owns it no more.
        unsafe {
            Array::adopt(
                NonNull::new_unchecked(start),
                self.b,
                used,
                Bucket::<K, V>::LAYOUT,
            )
        }
    }

    /// The store, which a bare table takes now.
    ///
    /// # Panics
    /// If the table has not allocated.
    #[inline]
    pub(super) fn store(&mut self) -> &mut Store {
        if self.store.is_none() {
            self.take_store();
        }
        self.store.as_mut().expect("it was just made")
    }

    #[inline(never)]
    fn take_store(&mut self) {
        let nevacuate = self.nevacuate();
        let store = Store::new(self.release_bare());
        self.store.insert(store).nevacuate = nevacuate;
    }

    /// Go's field of that name, which stays at the old array's length when a growth has ended.
    pub(super) fn nevacuate(&self) -> usize {
        let halves = usize::from((self.flags & LAST_MARK) >> LAST_MARK.trailing_zeros());
        (self.store.as_ref()).map_or((halves << self.b) / 2, |store| store.nevacuate)
    }

    /// Makes the table bare again, if it can be.
    pub(super) fn shed_store(&mut self) {
        let used = Some(usize::from(self.noverflow));
        let is_idle = |store: &mut Box<Store>| {
            store.old.is_none()
                && store.current.spares_used(Bucket::<K, V>::LAYOUT) == used
                && !store.current.is_mapped()
        };
        if Self::fits_bare(self.b)
            && let Some(store) = self.store.take_if(is_idle)
        {
            let halves = ((2 * store.nevacuate) >> self.b) as u8;
            self.flags = BARE | halves << LAST_MARK.trailing_zeros() & LAST_MARK;
            store.current.disown();
        }
    }

    /// An empty overflow bucket of the current array. It never unwinds.
    ///
    /// # Safety
    /// The table has allocated, and the caller adds the bucket to `noverflow` before the next call.
    #[inline]
    pub(super) unsafe fn overflow_bucket(&mut self) -> Bucket<K, V> {
        let (len, used) = (self.mask + 1, usize::from(self.noverflow));
        if self.is_bare() && used < spares(len) {
            // SAFETY: the spares follow the 2^B buckets, and this is the first that is unused.
            unsafe { self.buckets.add(len + used) }
        } else {
            Bucket::at(self.store().current.overflow_bucket(Bucket::<K, V>::LAYOUT))
        }
    }

    /// Frees the arrays without dropping any entry.
    ///
    /// # Safety
    /// The table is not used again.
    #[inline]
    pub(super) unsafe fn free(&mut self) {
        // SAFETY: a bare table owns an allocation of that layout, and the caller's promise.
        unsafe {
            if self.is_bare() {
                alloc::dealloc(self.buckets.start(), Self::bare_layout(self.mask + 1));
            } else if let Some(store) = ManuallyDrop::take(&mut self.store) {
                free_store(store);
            }
        }
    }
}

impl Store {
    fn new(current: Array) -> Box<Self> {
        Box::new(Self {
            current,
            old: None,
            nevacuate: 0,
        })
    }
}

/// Out of line, so that dropping a table is short enough to inline.
#[inline(never)]
fn free_store(store: Box<Store>) {
    drop(store);
}

/// Empties and unlinks `count` adjacent buckets. Their keys and values are left as they are.
///
/// # Safety
/// The caller has the only access to that memory.
#[inline]
pub(super) unsafe fn blank<K, V>(first: Bucket<K, V>, count: usize) {
    let Some(last) = count.checked_sub(1) else {
        return;
    };
    // SAFETY: the caller's promise.
    unsafe {
        let unlink = |bucket: Bucket<K, V>| {
            let field = bucket.start().add(Bucket::<K, V>::OVERFLOW_AT);
            field.cast::<*mut u8>().write(std::ptr::null_mut());
        };
        first.set_tophashes(Tophashes::EMPTY);
        // One bucket's last word and the next one's first make a single store.
        for index in 0..last {
            unlink(first.add(index));
            first.add(index + 1).set_tophashes(Tophashes::EMPTY);
        }
        unlink(first.add(last));
    }
}
