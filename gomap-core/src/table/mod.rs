//! Go's classic hash table: the one copy of its logic, and a safe interface to it.
//!
//! A table is 2^B buckets of 8 cells. A hash's low B bits pick the bucket, and its top byte is
//! kept beside the entry so that a search compares few keys. A full bucket links to an overflow
//! bucket. To grow, the table takes a new array and leaves the entries in the old one; each later
//! write then evacuates up to two old buckets, so no single write moves the whole map.
//!
//! Callers bring the hashes. A wrong hash or a lying `Eq` can misplace or miss an entry, but
//! memory safety rests only on these invariants:
//!
//! - A cell holds an entry exactly when its tophash is at least `MIN_TOPHASH`, and `count` is the
//!   number of such cells, in the current array and the old one together.
//! - A table that has allocated is `BARE` or has a `store`, never both. `buckets` is then its
//!   current array of 2^`b`, and `mask` is one less. In any other, `buckets` is `Bucket::NONE`, and
//!   `mask`, `count` and `room` are zero.
//! - A bare table owns its array, and has used the first `noverflow` of the spares at its end.
//! - Every bucket's tophashes and overflow pointer are initialised. An empty cell may not be.
//! - An overflow pointer is null, or names a bucket of the same array that is in no other chain.
//! - While growing, the chains that an old bucket will be evacuated to are empty until it is.
//! - A mapped old array gives its buckets below `nevacuate` back to the OS. They are never read.
//! - If values are pooled, each filled cell points to a slot of its own in the store's pool.
//!
//! A clone in progress is the exception, and can only be dropped. Its `count` lags until its
//! arrays are copied. If entries need no drop, its buckets may be uninitialised, its cells unmarked
//! and its overflow pointers still the source's.

mod append;
mod array;
mod batch;
mod block;
mod bucket;
mod clone;
mod error;
mod extract;
mod grow;
mod hint;
pub(crate) mod inspect;
mod iter;
mod pool;
mod rebuild;
mod route;
mod sift;
mod span;
mod store;
pub mod tophash;
mod walk;
mod write;

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use array::Array;
pub(crate) use bucket::CELLS;
use bucket::{Bucket, Cell};
pub use error::TryReserveError;
pub use extract::ExtractIf;
pub use hint::{Aim, Hashed, Hint, Intent, prefetch};
pub use iter::{Drain, IntoIter, Iter, IterMut};
pub use sift::{RUN, hash_run};
pub(crate) use span::SPAN;
use store::Store;
pub use write::{Occupied, Place, Vacant};

/// An old array holds entries.
const GROWING: u8 = 1;
/// An emptied old array is being freed, a piece for each write.
const DISMANTLING: u8 = 2;
/// The table was given a size hint, whether or not it has allocated.
const HINTED: u8 = 4;
/// The growth under way keeps B. The value is Go's.
const SAME_SIZE_GROW: u8 = 8;
/// The table owns its array directly, and has no store.
const BARE: u8 = 16;
/// Two bits of a bare table's flags: the `nevacuate` that its last growth left, in halves of 2^B.
const LAST_MARK: u8 = 32 | 64;

/// A [`Map`](crate::Map) apart from its hasher: Go's `hmap`.
// `store` comes last, so that a shard can keep all that a call needs in one line with its lock.
#[repr(C)]
pub struct Table<K, V> {
    /// The start of the current array, kept here to save a lookup one load.
    buckets: Bucket<K, V>,
    /// The bits of a hash that pick one of `buckets`.
    mask: usize,
    count: usize,
    /// Below this count, a new key needs neither an array nor a growth. It may be too low.
    room: usize,
    b: u8,
    flags: u8,
    noverflow: u16,
    /// Changes whenever entries that no lookup can reach, such as NaNs, are removed.
    sweeps: u32,
    store: ManuallyDrop<Option<Box<Store>>>,
    owns: PhantomData<(K, V)>,
}

// SAFETY: the table owns its entries and its memory, as a `Vec<(K, V)>` does.
unsafe impl<K: Send, V: Send> Send for Table<K, V> {}
// SAFETY: nothing is written through `&self`, and it lends only `&K` and `&V`.
unsafe impl<K: Sync, V: Sync> Sync for Table<K, V> {}

/// The most entries that 2^`b` buckets take before they double: 6.5 each, or 8 in a lone bucket.
#[inline]
fn load_limit(b: u8) -> usize {
    // No table has a B near 60, so the shift loses nothing.
    usize::try_from(13u64 << b >> 1).map_or(usize::MAX, |limit| limit.max(CELLS))
}

/// Whether no lookup can find this key, as it is unequal to itself. Such a key may hash at random.
#[inline]
#[must_use]
#[allow(clippy::eq_op)]
pub fn is_nan<K: Eq>(key: &K) -> bool {
    key != key
}

/// The smallest B that `count` entries do not overload.
#[inline]
fn b_for(count: usize) -> u8 {
    if count <= CELLS {
        0
    } else {
        count.div_ceil(13).next_power_of_two().ilog2() as u8 + 1
    }
}

impl<K, V> Table<K, V> {
    /// An empty table, which allocates nothing.
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self {
            buckets: Bucket::NONE,
            mask: 0,
            count: 0,
            room: 0,
            store: ManuallyDrop::new(None),
            b: 0,
            flags: 0,
            noverflow: 0,
            sweeps: 0,
            owns: PhantomData,
        }
    }

    /// A table that takes `hint` entries without doubling. An absurd hint counts as 0.
    #[inline]
    #[must_use]
    pub fn with_capacity(hint: usize) -> Self {
        let mut table = Self::new();
        if hint > CELLS {
            let b = b_for(hint);
            if let Some(memory) = Self::try_memory(b) {
                // SAFETY: it has just been made for `b`.
                return unsafe { Self::with_memory(memory, b) };
            }
        } else if hint > 0 {
            table.flags = HINTED;
        }
        table
    }

    /// Like [`with_capacity`](Self::with_capacity), but it allocates at its first insert.
    #[must_use]
    pub fn with_deferred_capacity(hint: u32) -> Self {
        let mut table = Self::new();
        (table.b, table.flags) = (b_for(hint as usize), HINTED);
        table
    }

    /// The number of entries.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are no entries.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// How many entries fit before the next doubling.
    #[inline]
    #[must_use]
    pub fn capacity(&self) -> usize {
        let never_sized = !self.has_allocated() && self.flags & HINTED == 0;
        let limit = if never_sized { 0 } else { load_limit(self.b) };
        limit.max(self.count)
    }

    /// A number that changes whenever entries that no lookup can reach are removed.
    #[inline]
    #[must_use]
    pub fn sweeps(&self) -> u32 {
        self.sweeps
    }

    #[inline]
    fn note_sweep(&mut self) {
        self.sweeps = self.sweeps.wrapping_add(1);
    }

    #[inline]
    fn index_of(&self, hash: u64) -> usize {
        hash as usize & self.mask
    }

    /// The bucket that `hash` picks in the current array, or `Bucket::NONE`.
    #[inline]
    fn head_for(&self, hash: u64) -> Bucket<K, V> {
        // SAFETY: the mask keeps the index in the array, or at 0 if there is none.
        unsafe { self.buckets.add(self.index_of(hash)) }
    }

    /// The old array and `nevacuate`, while growing.
    #[inline]
    fn growth(&self) -> Option<(&Array, usize)> {
        let store = self
            .store
            .as_deref()
            .filter(|_| self.flags & GROWING != 0)?;
        Some((store.old.as_ref()?, store.nevacuate))
    }

    /// The old bucket for `hash`, if it still holds its entries.
    #[inline]
    fn unevacuated(&self, hash: u64) -> Option<Bucket<K, V>> {
        let (old, nevacuate) = self.growth()?;
        let index = hash as usize & (old.len() - 1);
        if index < nevacuate {
            return None;
        }
        // SAFETY: the index is in the old array, and not below `nevacuate`.
        unsafe {
            let bucket = Bucket::at(old.start()).add(index);
            (!bucket.tophashes().evacuated()).then_some(bucket)
        }
    }

    /// The start of the chain that holds `hash`'s keys now.
    #[inline]
    fn chain_for(&self, hashed: &impl Hashed<K, V>) -> Bucket<K, V> {
        if self.flags & GROWING != 0 {
            std::hint::cold_path();
            if let Some(old) = self.unevacuated(hashed.hash()) {
                return old;
            }
        }
        self.head_at(hashed)
    }

    #[inline]
    fn find_cell(
        &self,
        hash: impl Hashed<K, V>,
        is_key: impl FnMut(&K) -> bool,
    ) -> Option<Cell<K, V>> {
        // SAFETY: the chain is live, or is `Bucket::NONE`.
        unsafe { self.chain_for(&hash).find(hash.hash(), is_key) }
    }

    /// The entry with this hash whose key passes `is_key`.
    #[inline]
    pub fn find(
        &self,
        hash: impl Hashed<K, V>,
        is_key: impl FnMut(&K) -> bool,
    ) -> Option<(&K, &V)> {
        // SAFETY: the cell is filled, and borrowed with the table.
        self.find_cell(hash, is_key)
            .map(|cell| unsafe { cell.pair() })
    }

    /// Like [`find`](Self::find). It moves no entry.
    #[inline]
    pub fn find_mut(&mut self, hash: u64, is_key: impl FnMut(&K) -> bool) -> Option<(&K, &mut V)> {
        // SAFETY: the cell is filled, and borrowed with the table.
        self.find_cell(hash, is_key)
            .map(|cell| unsafe { cell.pair_mut() })
    }

    /// Finds several values at once. `is_key` is told which of `hashes` it is asked about.
    ///
    /// # Panics
    /// If two searches find the same entry.
    #[inline]
    pub(crate) fn find_disjoint<const N: usize>(
        &mut self,
        hashes: [u64; N],
        mut is_key: impl FnMut(usize, &K) -> bool,
    ) -> [Option<&mut V>; N] {
        let mut cells = [None; N];
        for (at, hash) in hashes.into_iter().enumerate() {
            let cell = self.find_cell(hash, |key| is_key(at, key));
            assert!(
                cell.is_none() || !cells[..at].contains(&cell),
                "duplicate keys found"
            );
            cells[at] = cell;
        }
        // SAFETY: the cells are filled, distinct, and borrowed with the table.
        cells.map(|cell| cell.map(|cell| unsafe { cell.pair_mut().1 }))
    }

    /// B now, or before the growth under way. No chain mixes hashes that differ in that many low
    /// bits.
    pub(crate) fn class_bits(&self) -> u8 {
        self.growth()
            .map_or(self.b, |(old, _)| old.len().ilog2() as u8)
    }

    /// Visits every entry of every chain that can hold a hash whose low `bits` are `class`.
    #[inline]
    pub(crate) fn visit_class<'a>(
        &'a self,
        class: usize,
        bits: u8,
        mut visit: impl FnMut(&'a K, &'a V),
    ) {
        self.visit_class_cells(class, bits, |cell| {
            // SAFETY: the cell is filled, and borrowed with the table.
            let (key, value) = unsafe { cell.pair() };
            visit(key, value);
        });
    }

    #[inline]
    fn visit_class_cells(&self, class: usize, bits: u8, mut visit: impl FnMut(Cell<K, V>)) {
        if self.count == 0 {
            return;
        }
        let mut visit_chain = |head: Bucket<K, V>| {
            // SAFETY: the chain is live.
            unsafe {
                for bucket in head.chain() {
                    bucket
                        .tophashes()
                        .full()
                        .for_each(|index| visit(bucket.cell(index)));
                }
            }
        };
        if bits == self.b && self.flags & GROWING == 0 {
            return visit_chain(self.head_for(class as u64));
        }
        let groups = 1 << self.class_bits();
        for group in (class & (groups - 1)..groups).step_by(1 << bits) {
            match self.unevacuated(group as u64) {
                Some(old) => visit_chain(old),
                None => {
                    for index in (group..1 << self.b).step_by(groups) {
                        // SAFETY: the index is below 2^b.
                        visit_chain(unsafe { self.buckets.add(index) });
                    }
                }
            }
        }
    }
}

impl<K, V> Default for Table<K, V> {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Drop for Table<K, V> {
    #[inline]
    fn drop(&mut self) {
        if Self::ENTRIES_NEED_DROP && self.count > 0 {
            // The iterator frees the arrays even if an entry's `drop` panics.
            drop(std::mem::take(self).into_iter_in_place());
        } else {
            // SAFETY: the table is not used again.
            unsafe { self.free() }
        }
    }
}
