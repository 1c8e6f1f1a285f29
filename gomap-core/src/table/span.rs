//! Copying several neighbouring chains at once.

use super::{CELLS, GROWING, Table};

/// Buckets whose filled cells fit one 64-bit mask.
pub(crate) const SPAN: usize = 8;

impl<K, V> Table<K, V> {
    /// Adds to `list` what `copy` makes of each entry of [`SPAN`] classes from `first` on. It has
    /// one unpredictable branch where [`visit_class`](Self::visit_class) has one for each class.
    /// It declines, and returns false, unless those classes are neighbouring chains.
    #[inline(never)]
    pub(crate) fn copy_span<'a, T>(
        &'a self,
        first: usize,
        bits: u8,
        list: &mut Vec<T>,
        copy: impl Fn(&'a K, &'a V) -> T,
    ) -> bool {
        let is_in_array = first.saturating_add(SPAN - 1) <= self.mask;
        if bits != self.b || self.flags & GROWING != 0 || !is_in_array {
            return false;
        }
        // SAFETY: a table with a mask has allocated, and these buckets are in its array. A bit is
        // set only for a filled cell, which is borrowed with the table, and each is taken once.
        unsafe {
            let start = self.buckets.add(first);
            let (mut cells, mut may_overflow) = (0, 0u32);
            for at in 0..SPAN {
                let tophashes = start.add(at).tophashes();
                cells |= u64::from(tophashes.full().0) << (at * CELLS);
                may_overflow |= u32::from(!tophashes.ends_chain()) << at;
            }
            let copy = &copy;
            list.extend((0..cells.count_ones()).map(move |_| {
                let bit = cells.trailing_zeros() as usize;
                cells &= cells - 1;
                let (key, value) = start.add(bit / CELLS).cell(bit % CELLS).pair();
                copy(key, value)
            }));
            while may_overflow != 0 {
                let head = start.add(may_overflow.trailing_zeros() as usize);
                may_overflow &= may_overflow - 1;
                for bucket in head.chain().skip(1) {
                    for index in bucket.tophashes().full() {
                        let (key, value) = bucket.cell(index).pair();
                        list.push(copy(key, value));
                    }
                }
            }
        }
        true
    }
}
