//! Removing the entries that pass a test.

use std::fmt;
use std::iter::FusedIterator;

use super::walk::Walk;
use super::{Cell, Table, is_nan};

/// Removes and yields the entries that pass a test. See
/// [`Map::extract_if`](crate::Map::extract_if).
#[must_use = "iterators are lazy; use `retain` to remove entries without looking at them"]
pub struct ExtractIf<'a, K, V, F> {
    walk: Walk<K, V>,
    table: &'a mut Table<K, V>,
    test: F,
}

// SAFETY: it stands for the `&mut Table` and the test that it holds.
unsafe impl<K: Send, V: Send, F: Send> Send for ExtractIf<'_, K, V, F> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync, F: Sync> Sync for ExtractIf<'_, K, V, F> {}

impl<K, V> Table<K, V> {
    /// Removes and yields the entries that pass `test`.
    #[inline]
    pub fn extract_if<F>(&mut self, test: F) -> ExtractIf<'_, K, V, F>
    where
        F: FnMut(&K, &mut V) -> bool,
    {
        ExtractIf {
            walk: self.random_walk(),
            table: self,
            test,
        }
    }

    /// Like [`extract_if`](Self::extract_if), in the order of memory.
    #[inline]
    pub(crate) fn extract_in_place<F>(&mut self, test: F) -> ExtractIf<'_, K, V, F>
    where
        F: FnMut(&K, &mut V) -> bool,
    {
        ExtractIf {
            walk: self.walk(),
            table: self,
            test,
        }
    }

    /// Keeps only the entries that pass `keep`.
    #[inline(never)]
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool)
    where
        K: Eq,
    {
        self.extract_if(move |key, value| !keep(key, value))
            .for_each(drop);
    }

    /// Removes the entry of a cell if it passes `test`.
    ///
    /// # Safety
    /// The cell is a filled cell of this table.
    #[inline]
    unsafe fn extract(
        &mut self,
        cell: Cell<K, V>,
        test: &mut impl FnMut(&K, &mut V) -> bool,
    ) -> Option<(K, V)>
    where
        K: Eq,
    {
        // SAFETY: the caller's promise, and the table is borrowed mutably.
        unsafe {
            let (key, value) = cell.pair_mut();
            if !test(key, value) {
                return None;
            }
            if is_nan(key) {
                self.note_sweep();
            }
            Some(self.erase(cell, None))
        }
    }
}

impl<K: Eq, V, F: FnMut(&K, &mut V) -> bool> Iterator for ExtractIf<'_, K, V, F> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        // SAFETY: the walk is the table's, and yields each filled cell once. Erasing a cell
        // changes no other cell's entry.
        unsafe {
            loop {
                let cell = self.walk.next(|| &*self.table)?;
                if let Some(entry) = self.table.extract(cell, &mut self.test) {
                    return Some(entry);
                }
            }
        }
    }

    #[inline]
    fn fold<A, G: FnMut(A, (K, V)) -> A>(mut self, first: A, mut step: G) -> A {
        // SAFETY: as in `next`.
        unsafe {
            self.walk
                .fold(self.table, first, move |folded, table, cell| {
                    match table.extract(cell, &mut self.test) {
                        Some(entry) => step(folded, entry),
                        None => folded,
                    }
                })
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.walk.remaining()))
    }
}

impl<K: Eq, V, F: FnMut(&K, &mut V) -> bool> FusedIterator for ExtractIf<'_, K, V, F> {}

impl<K, V, F> fmt::Debug for ExtractIf<'_, K, V, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExtractIf").finish_non_exhaustive()
    }
}
