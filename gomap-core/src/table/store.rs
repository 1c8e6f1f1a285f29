//! How a table holds its memory.
//!
//! A small table is *bare*: it owns its array directly, and is one allocation. It takes a
//! [`Store`] only while it needs more: an old array, overflow buckets beyond its spares, or a
//! pool of values.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::array::{Array, spares};
use super::pool::Pool;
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
    pub(super) pool: Pool,
}

/// An array, and its store unless it is for a bare table. Unlike a table, it fits in registers.
type Memory<K, V> = (Bucket<K, V>, Option<Box<Store>>);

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

    /// Whether the table has allocated one bucket, and has no overflow and no old array.
    #[inline]
    pub(super) fn is_lone_bucket(&self) -> bool {
        let only_pools =
            || Self::POOLED && self.flags == 0 && self.noverflow == 0 && self.store.is_some();
        self.mask == 0 && (self.is_bare() || only_pools())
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

    /// The memory of a bare table of 2^`b` buckets, with those from `first_blank` on blanked.
    ///
    /// # Safety
    /// They fit a bare table, and `first_blank` is at most 2^`b`.
    #[inline]
    unsafe fn try_bare_memory(b: u8, first_blank: usize) -> Option<Memory<K, V>> {
        let len = 1 << b;
        // SAFETY: the size is not zero, and only buckets within it are blanked.
        unsafe {
            let buckets = Bucket::at(NonNull::new(alloc::alloc(Self::bare_layout(len)))?);
            blank(buckets.add(first_blank), len + spares(len) - first_blank);
            Some((buckets, None))
        }
    }

    /// An array of 2^`b` empty buckets, unless there is not that much memory.
    #[inline]
    pub(super) fn try_memory(b: u8) -> Option<Memory<K, V>> {
        if Self::fits_bare(b) {
            // SAFETY: they fit.
            unsafe { Self::try_bare_memory(b, 0) }
        } else {
            let store = Store::try_new(b, Bucket::<K, V>::LAYOUT)?;
            Some((Bucket::at(store.current.start()), Some(store)))
        }
    }

    /// The empty table that owns `memory`.
    ///
    /// # Safety
    /// It was made for `b`, and nothing else owns it. Each bucket is blank before it is read.
    #[inline(always)]
    pub(super) unsafe fn with_memory((buckets, store): Memory<K, V>, b: u8) -> Self {
        let mut table = Self::new();
        if store.is_none() {
            (table.flags, table.room) = (BARE, load_limit(b));
        }
        (table.buckets, table.store) = (buckets, ManuallyDrop::new(store));
        (table.b, table.mask) = (b, (1 << b) - 1);
        table
    }

    /// An empty table that has allocated 2^`b` buckets.
    #[inline]
    pub(super) fn try_with_b(b: u8) -> Result<Self, TryReserveError> {
        match Self::try_memory(b) {
            // SAFETY: it has just been made for `b`.
            Some(memory) => Ok(unsafe { Self::with_memory(memory, b) }),
            None => Err(Array::refusal(b, Bucket::<K, V>::LAYOUT)),
        }
    }

    #[inline]
    pub(super) fn with_b(b: u8) -> Self {
        Self::try_with_b(b).unwrap_or_else(|error| error.fail())
    }

    /// Like [`with_b`](Self::with_b), but it may leave the 2^`b` buckets uninitialised.
    ///
    /// # Safety
    /// The caller blanks each before anything reads it. Dropping the table reads none.
    #[inline]
    pub(super) unsafe fn with_b_unblanked(b: u8) -> Self {
        if Self::fits_bare(b)
            && !Self::ENTRIES_NEED_DROP
            // SAFETY: they fit.
            && let Some(memory) = unsafe { Self::try_bare_memory(b, 1 << b) }
        {
            // SAFETY: it has just been made for `b`, and the caller blanks it.
            return unsafe { Self::with_memory(memory, b) };
        }
        Self::with_b(b)
    }

    /// Allocates the first array, if that is still to do. A B that is too large for memory is
    /// dropped, as an absurd hint is.
    #[inline]
    pub(super) fn allocate(&mut self) {
        if !self.has_allocated() {
            let sweeps = self.sweeps;
            let table = Self::try_with_b(self.b).unwrap_or_else(|_| Self::with_b(0));
            // The table that this replaces owns nothing.
            std::mem::forget(std::mem::replace(self, table));
            self.sweeps = sweeps;
        }
    }

    /// An empty array of 2^`b` buckets.
    pub(super) fn new_array(b: u8) -> Array {
        let bucket = Bucket::<K, V>::LAYOUT;
        if Self::fits_bare(b) {
            Self::with_b(b).release_bare()
        } else {
            Array::try_new(b, bucket).unwrap_or_else(|| Array::refusal(b, bucket).fail())
        }
    }

    /// Hands a bare table's array over. The caller gives the table a store, or drops it.
    fn release_bare(&mut self) -> Array {
        assert!(self.is_bare());
        self.flags = 0;
        let (start, used) = (self.buckets.start(), usize::from(self.noverflow));
        // SAFETY: the global allocator gave it, and the table owns it no more.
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
                && !(Self::POOLED && store.pool.has_chunks())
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
    /// The table has allocated. If it is bare, the caller adds the bucket to `noverflow` before the
    /// next call.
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

    /// The same table, moved field by field. A move of the whole can tie it to a place in memory,
    /// and its wide loads then wait for the narrow stores that have just been made there.
    #[inline(always)]
    pub(super) fn repacked(self) -> Self {
        let mut table = ManuallyDrop::new(self);
        Self {
            store: ManuallyDrop::new(table.store.take()),
            ..*table
        }
    }

    /// Frees the arrays without dropping any entry.
    ///
    /// # Safety
    /// The table is not used again.
    #[inline]
    pub(super) unsafe fn free(&mut self) {
        if self.has_allocated() {
            // SAFETY: the caller's promise.
            unsafe {
                Self::free_memory(
                    (self.buckets, ManuallyDrop::take(&mut self.store)),
                    self.mask,
                )
            }
        }
    }

    /// Out of line, so that dropping a table is short enough to inline even where it unwinds.
    /// Otherwise whatever holds the table has to stay in memory.
    ///
    /// # Safety
    /// These are the memory and the mask of a table that has allocated, and is not used again.
    #[inline(never)]
    unsafe fn free_memory((buckets, store): Memory<K, V>, mask: usize) {
        if store.is_none() {
            // SAFETY: a table that has allocated and has no store is bare, and owns this.
            unsafe { alloc::dealloc(buckets.start(), Self::bare_layout(mask + 1)) };
        }
    }
}

impl Store {
    #[inline(never)]
    fn try_new(b: u8, bucket: Layout) -> Option<Box<Self>> {
        Array::try_new(b, bucket).map(Self::new)
    }

    #[inline]
    fn new(current: Array) -> Box<Self> {
        Box::new(Self {
            current,
            old: None,
            nevacuate: 0,
            pool: Pool::default(),
        })
    }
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
