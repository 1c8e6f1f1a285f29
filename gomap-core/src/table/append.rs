//! Adding an entry while other threads look keys up.
//!
//! A new key goes in an empty cell and moves nothing, so a search that runs beside it needs only to
//! see the cell whole or not at all. The appender fills the cell and then stores the bucket's
//! tophashes as one atomic word. It links an overflow bucket, which is empty, the same way. The
//! search reaches the array through a [`Hint`], and so borrows nothing that the appender writes.

use std::ptr::NonNull;
use std::sync::atomic::{Ordering::SeqCst, fence};

use super::tophash::Needle;
use super::{Bucket, DISMANTLING, GROWING, Hint, Table};

impl<K, V> Table<K, V> {
    /// The [`hint`](Self::hint), if every entry is in the array that it names.
    #[inline]
    #[must_use]
    pub fn whole_hint(&self) -> Option<Hint> {
        (self.flags & GROWING == 0).then(|| self.hint())
    }

    /// Whether a new key would move no entry and free no memory.
    #[inline]
    #[must_use]
    pub fn can_append(&self) -> bool {
        self.count < self.room && self.flags & (GROWING | DISMANTLING) == 0
    }

    /// Adds an entry whose key is absent, in a way that [`Hint::find`] may overlap.
    ///
    /// # Panics
    /// Unless the table [`can_append`](Self::can_append).
    #[inline]
    pub fn append(&mut self, hash: u64, key: K, value: V) {
        assert!(self.can_append());
        // SAFETY: a table with room has allocated, and has one array. No search looks into an
        // empty cell or an unused slot, and this cell is marked only once it is whole.
        unsafe {
            let cell = self.first_empty(self.head_for(hash));
            self.give_slot(cell);
            cell.write(key, value);
            let tophashes = cell.bucket.tophashes();
            (cell.bucket).publish_tophashes(tophashes.with(cell.index, Needle::of(hash).tophash()));
        }
        self.count += 1;
        // Without this, two threads could each add a key and then miss the other's. It works
        // only because a shared search loads with `SeqCst`.
        fence(SeqCst);
    }
}

impl Hint {
    /// # Safety
    /// The array is that of a `Table<K, V>`, and alive.
    #[inline(always)]
    pub(super) unsafe fn head_for<K, V>(self, hash: u64) -> Bucket<K, V> {
        // SAFETY: the mask keeps the index in the array.
        unsafe { Bucket::at(NonNull::new_unchecked(self.array)).add(hash as usize & self.mask) }
    }

    /// The entry with this hash whose key passes `is_key`.
    ///
    /// # Safety
    /// This is the [`whole_hint`](Table::whole_hint) of a `Table<K, V>` that has since changed only
    /// by [`append`](Table::append), and changes in no other way for `'a`. On another thread
    /// than the table's, `K` and `V` are `Sync`, and the `whole_hint` call happens before this one.
    #[inline(always)]
    pub unsafe fn find<'a, K, V>(
        self,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
    ) -> Option<(&'a K, &'a V)> {
        // SAFETY: the array is alive. An append writes no filled cell, and nothing else that a
        // search reads, except atomically.
        unsafe {
            let head = self.head_for(hash);
            head.search::<true>(hash, is_key).map(|cell| cell.pair())
        }
    }
}
