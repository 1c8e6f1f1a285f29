//! The filled cells of many adjacent buckets, listed without a branch.
//!
//! A loop over a bucket's cells ends at a point that no predictor can guess. Listing the cells
//! first leaves one such branch for hundreds of them, and a plain counted loop.

use std::mem::MaybeUninit;

use super::tophash::Cells;
use super::{Bucket, CELLS, Cell};

const MOST_BUCKETS: usize = 64;

/// For each set of cells: its members from the lowest, and how many they are.
static MEMBERS: ([[u8; CELLS]; 256], [u8; 256]) = {
    let (mut members, mut counts, mut at) = ([[0; CELLS]; 256], [0; 256], 0);
    while at < 256 * CELLS {
        let (set, cell) = (at / CELLS, at % CELLS);
        if set >> cell & 1 != 0 {
            members[set][counts[set] as usize] = cell as u8;
            counts[set] += 1;
        }
        at += 1;
    }
    (members, counts)
};

/// How many cells are in a set.
#[inline]
pub(super) fn count(cells: Cells) -> usize {
    MEMBERS.1[usize::from(cells.0)].into()
}

/// Room for the list.
pub(super) struct Batch {
    /// Each cell's bucket, in bytes from the first.
    offsets: [u16; MOST_BUCKETS * CELLS],
    indexes: [u8; MOST_BUCKETS * CELLS],
}

impl<K, V> Bucket<K, V> {
    /// The most buckets in a batch. The last one's offset fits in 16 bits.
    pub(super) const BATCH: usize = match u16::MAX as usize / Self::LAYOUT.size() {
        fewer @ ..MOST_BUCKETS => fewer + 1,
        _ => MOST_BUCKETS,
    };

    /// Lists the filled cells of `buckets` from this one on, and returns how many they are.
    ///
    /// # Safety
    /// The buckets are live, and at most [`BATCH`](Self::BATCH).
    #[inline]
    pub(super) unsafe fn list(self, buckets: usize, batch: &mut MaybeUninit<Batch>) -> usize {
        let (batch, mut count) = (batch.as_mut_ptr(), 0);
        for at in 0..buckets {
            // SAFETY: each bucket before this one added at most 8, so 8 more fit in both lists.
            unsafe {
                let set = usize::from(self.add(at).tophashes().full().0);
                let offsets = (&raw mut (*batch).offsets).cast::<u16>().add(count);
                let indexes = (&raw mut (*batch).indexes).cast::<u8>().add(count);
                let offset = (at * Self::LAYOUT.size()) as u16;
                offsets.cast::<[u16; CELLS]>().write([offset; CELLS]);
                indexes.cast::<[u8; CELLS]>().write(MEMBERS.0[set]);
                count += usize::from(MEMBERS.1[set]);
            }
        }
        count
    }

    /// The cell that lies as far from this bucket as the batch's cell `at` lies from its first.
    ///
    /// # Safety
    /// `at` is below what [`list`](Self::list) returned, and as many buckets start here.
    #[inline]
    pub(super) unsafe fn listed(self, batch: &MaybeUninit<Batch>, at: usize) -> Cell<K, V> {
        let batch = batch.as_ptr();
        // SAFETY: `list` wrote both, and the offset is that of one of the buckets.
        unsafe {
            let offset = (&raw const (*batch).offsets).cast::<u16>().add(at).read();
            let index = (&raw const (*batch).indexes).cast::<u8>().add(at).read();
            self.byte_add(offset.into()).cell(index.into())
        }
    }
}
