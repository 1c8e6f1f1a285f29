//! Read-only pictures of a table's insides.

use super::bucket::{Bucket, CELLS, Slot};
use super::{GROWING, SAME_SIZE_GROW, Store, Table, tophash};

/// The fields of Go's `hmap` that describe a map's size and growth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The number of entries.
    pub count: usize,
    /// The current array has 2^`b` buckets.
    pub b: u8,
    /// Overflow buckets made since the last growth began. From B = 16 on it is a sample.
    pub noverflow: u16,
    /// Whether an old array still holds entries.
    pub growing: bool,
    /// Whether the growth under way keeps B.
    pub same_size_grow: bool,
    /// Every old bucket below this has been evacuated.
    pub nevacuate: usize,
    /// Go's flags byte: 8 for `sameSizeGrow`. `RacyMap::is_writing` shows `hashWriting`. The two
    /// iterator bits are never set, since a range here leaves no mark on the map.
    pub flags: u8,
}

/// Where the parts of a bucket lie, in bytes from its start. The tophashes are at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BucketLayout {
    /// The size of the whole bucket.
    pub size: usize,
    /// The offset of the 8 keys.
    pub keys: usize,
    /// The offset of the 8 values.
    pub values: usize,
    /// The offset of the overflow pointer.
    pub overflow: usize,
    /// Whether keys are kept behind a pointer.
    pub boxed_keys: bool,
    /// Whether values are kept behind a pointer.
    pub boxed_values: bool,
}

impl BucketLayout {
    /// The layout for these types.
    #[must_use]
    pub const fn of<K, V>() -> Self {
        Self {
            size: Bucket::<K, V>::LAYOUT.size(),
            keys: Bucket::<K, V>::KEYS_AT,
            values: Bucket::<K, V>::VALUES_AT,
            overflow: Bucket::<K, V>::OVERFLOW_AT,
            boxed_keys: Slot::<K>::BOXED,
            boxed_values: Slot::<V>::BOXED,
        }
    }
}

/// One bucket, cell by cell.
#[derive(Debug)]
#[non_exhaustive]
pub struct BucketView<'a, K, V> {
    /// Each cell's tophash, or its mark.
    pub tophashes: [u8; CELLS],
    /// Each cell's entry.
    pub entries: [Option<(&'a K, &'a V)>; CELLS],
}

impl<K, V> BucketView<'_, K, V> {
    fn blank(mark: u8) -> Self {
        Self {
            tophashes: [mark; CELLS],
            entries: [None; CELLS],
        }
    }
}

impl<K, V> Table<K, V> {
    pub(crate) fn header(&self) -> Header {
        Header {
            count: self.count,
            b: self.b,
            noverflow: self.noverflow,
            growing: self.flags & GROWING != 0,
            same_size_grow: self.flags & SAME_SIZE_GROW != 0,
            nevacuate: self.nevacuate(),
            flags: self.flags & SAME_SIZE_GROW,
        }
    }

    pub(crate) fn chain(&self, index: usize) -> Vec<BucketView<'_, K, V>> {
        assert!(
            index >> self.b == 0,
            "no bucket {index} among {}",
            1usize << self.b
        );
        if !self.has_allocated() {
            return vec![BucketView::blank(tophash::EMPTY_REST)];
        }
        // SAFETY: the table has allocated, and the index is below 2^b.
        unsafe { self.view_chain(self.buckets.add(index)) }
    }

    pub(crate) fn old_chain(&self, index: usize) -> Option<Vec<BucketView<'_, K, V>>> {
        let (old, nevacuate) = self.growth()?;
        assert!(
            index < old.len(),
            "no old bucket {index} among {}",
            old.len()
        );
        // SAFETY: the index is in the old array, and only a mapped array gives buckets back.
        unsafe {
            let head = Bucket::at(old.start()).add(index);
            // A clone has no marks below `nevacuate` either.
            if index < nevacuate && (old.is_mapped() || !head.tophashes().evacuated()) {
                return Some(vec![BucketView::blank(tophash::EVACUATED_EMPTY)]);
            }
            Some(self.view_chain(head))
        }
    }

    /// # Safety
    /// `head` is a live bucket of this table.
    unsafe fn view_chain(&self, head: Bucket<K, V>) -> Vec<BucketView<'_, K, V>> {
        // SAFETY: the chain is live, and its filled cells are borrowed with the table.
        unsafe {
            let view = |bucket: Bucket<K, V>| {
                let tophashes = bucket.tophashes().0.to_le_bytes();
                let entry = |at: usize| {
                    (tophashes[at] >= tophash::MIN_TOPHASH).then(|| bucket.cell(at).pair())
                };
                BucketView {
                    tophashes,
                    entries: std::array::from_fn(entry),
                }
            };
            head.chain().map(view).collect()
        }
    }

    /// The bytes that the table holds outside itself, mapped ones, boxes and the pool included.
    #[must_use]
    pub fn allocated_bytes(&self) -> usize {
        let arrays = match &*self.store {
            Some(store) => {
                let old = store.old.as_ref().map_or(0, super::Array::bytes);
                size_of::<Store>() + store.current.bytes() + old + store.pool.bytes()
            }
            // SAFETY: the table is bare.
            None if self.is_bare() => unsafe { Self::bare_layout(self.mask + 1) }.size(),
            None => 0,
        };
        let boxed_key = if Slot::<K>::BOXED { size_of::<K>() } else { 0 };
        let boxed_value = if Slot::<V>::BOXED && !Self::POOLED {
            size_of::<V>()
        } else {
            0
        };
        arrays + self.count * (boxed_key + boxed_value)
    }
}
