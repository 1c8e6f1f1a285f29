//! Work on the whole table at once: clearing and resizing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::block::PIECE;
use super::store::{Store, blank};
use super::tophash::{self, Tophashes};
use super::{Bucket, CELLS, HINTED, LAST_MARK, Table, TryReserveError, b_for, batch, is_nan};

impl<K, V> Table<K, V> {
    /// Removes every entry and keeps B. Like Go, it leaves an empty table exactly as it is.
    #[inline]
    pub fn clear(&mut self) {
        match self.count {
            0 => {}
            _ if Self::ENTRIES_NEED_DROP => drop(self.drain_in_place()),
            _ => self.forget_entries(),
        }
    }

    /// Moves the entries to a table of their own, so that the caller can drop them later. This
    /// one keeps B, and allocates again at its next insert.
    #[inline]
    #[must_use]
    pub fn take(&mut self) -> Self {
        let mut emptied = Self::new();
        emptied.b = self.b;
        emptied.flags = if self.capacity() > 0 { HINTED } else { 0 };
        self.replace(emptied)
    }

    /// Puts `table` in this one's place, and returns this one.
    #[inline]
    #[must_use]
    pub fn replace(&mut self, mut table: Self) -> Self {
        table.sweeps = self.sweeps;
        table.note_sweep();
        std::mem::replace(self, table)
    }

    /// Marks every cell as empty without dropping anything, and ends any growth.
    #[inline]
    pub(super) fn forget_entries(&mut self) {
        if self.is_lone_bucket() {
            // SAFETY: the table has allocated. Its one bucket links to none.
            unsafe { self.buckets.set_tophashes(Tophashes::EMPTY) };
        } else {
            self.blank_arrays();
        }
        if Self::POOLED
            && let Some(store) = self.store.as_deref_mut()
        {
            store.pool.rewind();
        }
        self.flags &= !LAST_MARK;
        self.count = 0;
        self.note_sweep();
    }

    #[inline(never)]
    fn blank_arrays(&mut self) {
        let layout = Bucket::<K, V>::LAYOUT;
        let noverflow = usize::from(std::mem::take(&mut self.noverflow));
        if self.is_bare() {
            // SAFETY: those spares follow the 2^B buckets, and the table is borrowed mutably.
            return unsafe { blank(self.buckets, self.mask + 1 + noverflow) };
        }
        let Some(store) = self.store.as_deref_mut() else {
            return;
        };
        self.flags = 0;
        store.old = None;
        store.nevacuate = 0;
        let buckets = store.current.run(0, layout).1;
        // SAFETY: the buckets are in the run, and the table is borrowed mutably.
        unsafe {
            if self.count > self.mask / 4 {
                blank(self.buckets, buckets);
            } else {
                // Pages that were never written stay that way.
                for bucket in (0..buckets).map(|index| self.buckets.add(index)) {
                    if bucket.tophashes() != Tophashes::EMPTY || bucket.overflow().is_some() {
                        blank(bucket, 1);
                    }
                }
            }
        }
        store.current.reset_overflow(layout);
        self.shed_store();
    }

    /// Makes room for `additional` more entries, moving all of them at once if it must.
    ///
    /// # Errors
    /// If there is not that much memory. The table is then unchanged.
    #[inline]
    pub fn try_reserve(
        &mut self,
        additional: usize,
        rehash: impl Fn(&K) -> u64,
    ) -> Result<(), TryReserveError> {
        if additional == 0 || additional <= self.capacity() - self.count {
            return Ok(());
        }
        let wanted = self.count.checked_add(additional);
        let wanted = wanted.ok_or(TryReserveError::CapacityOverflow)?;
        self.resize(b_for(wanted), rehash)
    }

    /// Asks the OS for all of the array's pages now, if `coming` entries will touch most of them.
    /// One request is cheaper than a fault for each page, or two if the page is read first.
    #[inline]
    pub(super) fn prefault(&mut self, coming: usize) {
        if let Some(store) = self.store.as_deref_mut().filter(|_| coming > self.mask / 4) {
            store.current.prefault(usize::MAX, Bucket::<K, V>::LAYOUT);
        }
    }

    /// About how many pages the 2^B buckets take.
    #[inline]
    fn pages(&self) -> usize {
        (self.mask + 1) * Bucket::<K, V>::LAYOUT.size() / 4096
    }

    /// Takes the page for the `nth` key of a bulk insert in one fault, where a search and then a
    /// write would take two. It does so only until the array is due to be prefaulted.
    #[inline]
    pub(crate) fn claim_page(&mut self, hash: u64, nth: usize) {
        if self.count.max(nth) < self.pages() && self.has_allocated() {
            // SAFETY: a live bucket starts with an aligned word, and the table is borrowed mutably.
            let word = unsafe { AtomicU64::from_ptr(self.head_for(hash).start().cast()) };
            // It changes nothing, but faults as a write.
            let _ = word.compare_exchange(0, 0, Relaxed, Relaxed);
        }
    }

    /// Asks for some more of the pages of an array that was made before its keys came, since a
    /// search reads each before it writes. Returns the count at which to call again.
    pub(super) fn prefault_step(&mut self) -> usize {
        let (layout, is_growing) = (Bucket::<K, V>::LAYOUT, self.is_growing());
        let pages = self.pages();
        let Some(store) = self.store.as_deref_mut().filter(|_| !is_growing) else {
            return usize::MAX;
        };
        // The keys may never come. By this count they have touched most of the pages anyway.
        if self.count < pages {
            pages
        } else if store.current.prefault(PIECE, layout) {
            0
        } else {
            usize::MAX
        }
    }

    /// Gives back all the memory that `floor` entries, or the present ones, do not need.
    #[inline]
    pub fn shrink_to(&mut self, floor: usize, rehash: impl Fn(&K) -> u64)
    where
        K: Eq,
    {
        match floor.max(self.count) {
            0 if self.has_allocated() => drop(self.replace(Self::new())),
            0 => (self.b, self.flags) = (0, 0),
            wanted => self.shrink_for(wanted, rehash),
        }
    }

    fn shrink_for(&mut self, wanted: usize, rehash: impl Fn(&K) -> u64)
    where
        K: Eq,
    {
        let mut b = b_for(wanted).min(self.b);
        // An open range knows a NaN only by its class, so classes that hold one cannot be merged.
        if b < self.class_bits() && !self.all(|key, _| !is_nan(key)) {
            b = self.class_bits();
        }
        let has_old = self.store.as_ref().is_some_and(|store| store.old.is_some());
        if b < self.b || has_old || self.packing_frees_a_slab() {
            // Without the memory for a smaller table, the larger one serves.
            let _ = self.resize(b, rehash);
        }
        if Self::POOLED {
            self.compact(wanted);
        }
    }

    /// Whether packed chains would leave a slab unused. The margins keep a caller that shrinks
    /// after every write from counting the chains, or packing them, each time.
    fn packing_frees_a_slab(&mut self) -> bool {
        let Some(Store { current, .. }) = self.store.as_deref_mut() else {
            return false;
        };
        if !current.begin_survey(self.count) {
            return false;
        }
        let layout = Bucket::<K, V>::LAYOUT;
        let earlier_runs = (0..current.runs() - 1).map(|run| current.run(run, layout).1);
        let without_last_slab = earlier_runs.sum::<usize>() - current.len();
        // SAFETY: the table has allocated, and each index is in its array.
        let overflow_needed = |index| unsafe {
            let chain = self.buckets.add(index).chain();
            let entries = chain.map(|bucket| batch::count(bucket.tophashes().full()));
            entries.sum::<usize>().saturating_sub(1) / CELLS
        };
        let needed: usize = (0..=self.mask).map(overflow_needed).sum();
        needed + needed / 8 <= without_last_slab
    }

    pub(super) fn resize(
        &mut self,
        b: u8,
        rehash: impl Fn(&K) -> u64,
    ) -> Result<(), TryReserveError> {
        // Its count stays 0 until the end, so if `rehash` unwinds it drops none of its copies.
        let mut resized = Self::try_with_b(b)?;
        resized.prefault(self.count);
        let bits = self.class_bits();
        for class in 0..u64::from(self.count > 0) << bits {
            // SAFETY: the cell is filled, and the target is an empty cell of the new array.
            self.visit_class_cells(class as usize, bits, |cell| unsafe {
                // These are the hash's own low bits, except for a NaN, which must keep its class.
                let hash = rehash(cell.key().as_ref()) >> bits << bits | class;
                let target = resized.first_empty(resized.head_for(hash));
                // The next entry often reads this word, which would wait for a store of one byte.
                let tophashes = target.bucket.tophashes();
                cell.copy_to(target);
                (target.bucket).set_tophashes(tophashes.with(target.index, tophash::of(hash)));
            });
        }
        if Self::POOLED
            && let Some(store) = self.store.as_deref_mut()
        {
            std::mem::swap(&mut resized.store().pool, &mut store.pool);
        }
        resized.count = std::mem::take(&mut self.count);
        resized.sweeps = self.sweeps;
        *self = resized;
        Ok(())
    }
}
