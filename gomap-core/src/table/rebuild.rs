//! Work on the whole table at once: clearing, resizing and cloning.

use super::tophash::{self, Tophashes};
use super::write::link;
use super::{
    Array, Bucket, GROWING, HINTED, SAME_SIZE_GROW, Store, Table, TryReserveError, b_for, is_nan,
};

impl<K, V> Table<K, V> {
    /// Removes every entry and keeps B. Like Go, it leaves an empty table exactly as it is.
    #[inline]
    pub fn clear(&mut self) {
        match self.count {
            0 => {}
            _ if Self::ENTRIES_NEED_DROP => drop(self.drain()),
            _ => self.forget_entries(),
        }
    }

    /// Moves the entries to a table of their own, so that the caller can drop them later. This
    /// one keeps B, and allocates again at its next insert.
    #[must_use]
    pub fn take(&mut self) -> Self {
        let mut emptied = Self::new();
        emptied.b = self.b;
        emptied.flags = if self.capacity() > 0 { HINTED } else { 0 };
        self.replace(emptied)
    }

    /// Puts `table` in this one's place, and returns this one.
    #[must_use]
    pub fn replace(&mut self, mut table: Self) -> Self {
        table.sweeps = self.sweeps;
        table.note_sweep();
        std::mem::replace(self, table)
    }

    /// Marks every cell as empty without dropping anything, and ends any growth.
    pub(super) fn forget_entries(&mut self) {
        let layout = Bucket::<K, V>::LAYOUT;
        self.count = 0;
        self.noverflow = 0;
        self.note_sweep();
        let Some(store) = self.store.as_deref_mut() else {
            return;
        };
        self.flags = 0;
        store.old = None;
        store.nevacuate = 0;
        for index in 0..store.current.run(0, layout).1 {
            // SAFETY: the bucket is in the run, and the table is borrowed mutably.
            unsafe {
                let bucket = self.buckets.add(index);
                // Pages that were never written stay that way.
                if bucket.tophashes() != Tophashes::EMPTY || bucket.overflow().is_some() {
                    bucket.set_tophashes(Tophashes::EMPTY);
                    bucket.set_overflow(None);
                }
            }
        }
        store.current.reset_overflow(layout);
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
        let wanted = self
            .count
            .checked_add(additional)
            .ok_or(TryReserveError::CapacityOverflow)?;
        if wanted > self.capacity() {
            self.resize(b_for(wanted), rehash)
        } else {
            Ok(())
        }
    }

    /// Asks the OS for all of the array's pages now, if `coming` entries will touch most of them.
    /// One request is cheaper than a fault for each page, or two if the page is read first.
    #[inline]
    pub(crate) fn prefault(&self, coming: usize) {
        if let Some(store) = self.store.as_deref().filter(|_| coming > self.mask / 4) {
            store.current.prefault(Bucket::<K, V>::LAYOUT);
        }
    }

    /// Gives back all the memory that `floor` entries, or the present ones, do not need.
    pub fn shrink_to(&mut self, floor: usize, rehash: impl Fn(&K) -> u64)
    where
        K: Eq,
    {
        let wanted = floor.max(self.count);
        if wanted == 0 {
            drop(self.replace(Self::new()));
            return;
        }
        let mut b = b_for(wanted).min(self.b);
        // An open range knows a NaN only by its class, so classes that hold one cannot be merged.
        if b < self.class_bits() && self.iter().any(|(key, _)| is_nan(key)) {
            b = self.class_bits();
        }
        let has_slack = self
            .store
            .as_ref()
            .is_some_and(|store| store.old.is_some() || store.current.runs() > 1);
        if b < self.b || has_slack {
            // Without the memory for a smaller table, the larger one serves.
            let _ = self.resize(b, rehash);
        }
    }

    pub(super) fn resize(
        &mut self,
        b: u8,
        rehash: impl Fn(&K) -> u64,
    ) -> Result<(), TryReserveError> {
        // Its count stays 0 until the end, so if `rehash` unwinds it drops none of its copies.
        let mut resized = Self::new();
        resized.install(Array::try_new(b, Bucket::<K, V>::LAYOUT)?);
        resized.prefault(self.count);
        let bits = self.class_bits();
        for class in 0..u64::from(self.count > 0) << bits {
            // SAFETY: the cell is filled, and the target is an empty cell of the new array.
            self.visit_class_cells(class as usize, bits, |cell| unsafe {
                // These are the hash's own low bits, except for a NaN, which must keep its class.
                let hash = rehash(cell.key().as_ref()) >> bits << bits | class;
                let target = resized.first_empty(resized.head_for(hash));
                cell.copy_to(target);
                target.set_tophash(tophash::of(hash));
            });
        }
        resized.count = std::mem::take(&mut self.count);
        resized.sweeps = self.sweeps;
        *self = resized;
        Ok(())
    }
}

/// Copies the table cell for cell, a growth under way included, so no key is hashed.
impl<K: Clone, V: Clone> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        if self.count == 0 {
            return copy;
        }
        let layout = Bucket::<K, V>::LAYOUT;
        copy.install(Array::new(self.b, layout));
        copy.prefault(self.count);
        copy.noverflow = self.noverflow;
        let Some(Store {
            current,
            old,
            nevacuate,
        }) = copy.store.as_deref_mut()
        else {
            unreachable!()
        };
        // SAFETY: each pair of arrays has one size, no old bucket below the mark is read, and the
        // copy's flags let its `Drop` find every entry that is counted.
        unsafe {
            clone_chains(self.buckets, current, 0, &mut copy.count);
            if let Some((source, mark)) = self.growth() {
                let old = old.insert(Array::new(self.class_bits(), layout));
                *nevacuate = mark;
                copy.flags = self.flags & (GROWING | SAME_SIZE_GROW);
                clone_chains(
                    Bucket::<K, V>::at(source.start()),
                    old,
                    mark,
                    &mut copy.count,
                );
            }
        }
        copy
    }
}

/// Clones the chains from bucket `first` on, counting each entry as it lands.
///
/// # Safety
/// `source` starts a live array as long as `target`, which is fresh and made for these types.
unsafe fn clone_chains<K: Clone, V: Clone>(
    source: Bucket<K, V>,
    target: &mut Array,
    first: usize,
    count: &mut usize,
) {
    /// Counts in a register, and adds that up even if a `clone` panics.
    struct Tally<'a>(usize, &'a mut usize);

    impl Drop for Tally<'_> {
        #[inline]
        fn drop(&mut self) {
            *self.1 += self.0;
        }
    }

    let mut landed = Tally(0, count);
    for index in first..target.len() {
        // SAFETY: the index is in both arrays, and only empty cells are filled.
        unsafe {
            let mut from = source.add(index);
            let mut to = Bucket::at(target.start()).add(index);
            loop {
                let tophashes = from.tophashes();
                // A write first: reading an untouched page would fault it in twice.
                to.set_tophashes(Tophashes::EMPTY);
                for at in tophashes.full() {
                    let (key, value) = from.cell(at).pair();
                    to.cell(at)
                        .fill(tophashes.get(at), key.clone(), value.clone());
                    landed.0 += 1;
                }
                to.set_tophashes(tophashes);
                let Some(next) = from.overflow() else { break };
                (from, to) = (next, link(target, to));
            }
        }
    }
}
