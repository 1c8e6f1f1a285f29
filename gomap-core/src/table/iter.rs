//! The iterators that tie a walk to a borrow or to ownership of its table.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

use super::route::Runs;
use super::walk::Walk;
use super::{Cell, Table};

/// A map's entries, from a random start. See [`Map::iter`](crate::Map::iter).
pub struct Iter<'a, K, V> {
    walk: Walk<K, V>,
    /// `None` only in a default iterator.
    table: Option<&'a Table<K, V>>,
}

/// A map's entries, with mutable values. See [`Map::iter_mut`](crate::Map::iter_mut).
pub struct IterMut<'a, K, V> {
    /// It reads only the table's own fields and tophashes, never an entry.
    cells: Iter<'a, K, V>,
    lends: PhantomData<&'a mut V>,
}

/// The entries of a map that has been consumed.
pub struct IntoIter<K, V> {
    walk: Walk<K, V>,
    /// It keeps its count until the iterator is dropped. A `Drain`'s is never dropped.
    table: Table<K, V>,
    /// The number that picked the walk's start, until its first step.
    start: Option<u64>,
}

/// The entries of a map that is being emptied. See [`Map::drain`](crate::Map::drain).
pub struct Drain<'a, K, V> {
    /// The entries are away from home meanwhile, so leaking the iterator leaves an empty map.
    entries: ManuallyDrop<IntoIter<K, V>>,
    /// `None` if the map was empty, and has been left as it is.
    home: Option<&'a mut Table<K, V>>,
}

// SAFETY: each iterator stands for the reference or the ownership that it is named after.
unsafe impl<K: Sync, V: Sync> Send for Iter<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for Iter<'_, K, V> {}
// SAFETY: as above. It lends `&K` while others from it may stay behind, so keys must be `Sync`.
unsafe impl<K: Sync, V: Send> Send for IterMut<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for IterMut<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Send, V: Send> Send for IntoIter<K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for IntoIter<K, V> {}
impl<K, V> Table<K, V> {
    /// The entries, from a random start.
    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> {
        // SAFETY: the walk is this table's.
        unsafe { Iter::new(self.random_walk(), self) }
    }

    /// The entries in the order of memory, which stays the same until the next write.
    #[inline]
    pub fn iter_in_place(&self) -> Iter<'_, K, V> {
        // SAFETY: the walk is this table's.
        unsafe { Iter::new(self.walk(), self) }
    }

    /// The entries, with mutable values.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        // SAFETY: the table is borrowed mutably.
        unsafe { IterMut::new(self.iter()) }
    }

    /// Whether every entry passes `test`.
    #[inline]
    pub fn all(&self, mut test: impl FnMut(&K, &V) -> bool) -> bool {
        let visit = |(key, value)| match test(key, value) {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        self.iter_in_place().visit(visit).is_continue()
    }

    /// Empties the table and keeps its array.
    #[inline]
    pub fn drain(&mut self) -> Drain<'_, K, V> {
        self.drain_by(Self::random_walk)
    }

    #[inline]
    pub(super) fn drain_in_place(&mut self) -> Drain<'_, K, V> {
        self.drain_by(Self::walk)
    }

    #[inline]
    fn drain_by(&mut self, start: impl FnOnce(&Self) -> Walk<K, V>) -> Drain<'_, K, V> {
        if self.count == 0 {
            return Drain {
                entries: ManuallyDrop::default(),
                home: None,
            };
        }
        let (walk, table) = (start(self), self.take());
        Drain {
            entries: ManuallyDrop::new(IntoIter {
                walk,
                table,
                start: None,
            }),
            home: Some(self),
        }
    }

    /// The entries, in pieces that threads can take.
    #[cfg(feature = "rayon")]
    pub(crate) fn pieces(&self) -> Vec<Iter<'_, K, V>> {
        let walks = self.piece_walks();
        // SAFETY: each walk is this table's.
        Vec::from_iter(walks.map(|walk| unsafe { Iter::new(walk, self) }))
    }

    /// The entries with mutable values, in pieces that threads can take.
    #[cfg(feature = "rayon")]
    pub(crate) fn pieces_mut(&mut self) -> Vec<IterMut<'_, K, V>> {
        let pieces = self.pieces().into_iter();
        // SAFETY: the table is borrowed mutably, and no two pieces share a cell.
        Vec::from_iter(pieces.map(|piece| unsafe { IterMut::new(piece) }))
    }

    /// The entries, in the order of [`iter_in_place`](Self::iter_in_place).
    #[inline]
    pub fn into_iter_in_place(self) -> IntoIter<K, V> {
        self.into_walk(0)
    }

    #[inline(always)]
    fn into_walk(self, start: u64) -> IntoIter<K, V> {
        IntoIter {
            walk: self.walk_from(|| start),
            table: self,
            start: Some(start),
        }
    }
}

impl<K, V> IntoIterator for Table<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    #[inline(always)]
    fn into_iter(self) -> IntoIter<K, V> {
        /// Out of line and unable to unwind, so that it adds little to a caller that folds.
        #[inline(never)]
        extern "C" fn random() -> u64 {
            crate::sync::random()
        }

        let start = if self.count > 0 { random() } else { 0 };
        self.into_walk(start)
    }
}

impl<'a, K, V> Iter<'a, K, V> {
    /// # Safety
    /// The walk is the table's, and the cells that are still to come hold their entries.
    #[inline]
    unsafe fn new(walk: Walk<K, V>, table: &'a Table<K, V>) -> Self {
        let table = Some(table);
        Self { walk, table }
    }

    #[inline]
    fn next_cell(&mut self) -> Option<Cell<K, V>> {
        // SAFETY: the table is the walk's, and is borrowed. An empty walk does not ask for it.
        unsafe { self.walk.next(|| self.table.unwrap_unchecked()) }
    }

    #[inline]
    fn fold_cells<A>(self, first: A, mut step: impl FnMut(A, Cell<K, V>) -> A) -> A {
        let Some(table) = self.table else {
            return first;
        };
        // SAFETY: the table is the walk's, and is borrowed.
        unsafe { (self.walk).fold(table, first, move |folded, _, cell| step(folded, cell)) }
    }

    /// `try_for_each` at the speed of a fold. Stable Rust lets no iterator override that method.
    #[doc(hidden)]
    #[inline]
    pub fn visit<R>(
        self,
        mut visit: impl FnMut((&'a K, &'a V)) -> ControlFlow<R>,
    ) -> ControlFlow<R> {
        let Some(table) = self.table else {
            return ControlFlow::Continue(());
        };
        // SAFETY: the table is the walk's, and it is borrowed with its filled cells.
        unsafe { (self.walk).try_fold(table, (), move |(), _, cell| visit(cell.pair())) }
    }

    #[inline]
    pub(crate) fn rest(&self) -> Iter<'_, K, V> {
        self.clone()
    }
}

impl<'a, K, V> IterMut<'a, K, V> {
    /// # Safety
    /// For `'a`, the caller has the only access to the cells that are still to come.
    #[inline]
    unsafe fn new(cells: Iter<'a, K, V>) -> Self {
        let lends = PhantomData;
        Self { cells, lends }
    }

    #[inline]
    fn next_cell(&mut self) -> Option<Cell<K, V>> {
        self.cells.next_cell()
    }

    #[inline]
    fn fold_cells<A>(self, first: A, step: impl FnMut(A, Cell<K, V>) -> A) -> A {
        self.cells.fold_cells(first, step)
    }

    #[inline]
    pub(crate) fn rest(&self) -> Iter<'_, K, V> {
        self.cells.clone()
    }
}

impl<K, V> IntoIter<K, V> {
    #[inline]
    fn next_cell(&mut self) -> Option<Cell<K, V>> {
        self.start = None;
        // SAFETY: the table is the walk's.
        unsafe { self.walk.next(|| Runs::from(&self.table)) }
    }

    #[inline(always)]
    fn fold_cells<A>(mut self, first: A, step: impl FnMut(A, Cell<K, V>) -> A) -> A {
        if Table::<K, V>::ENTRIES_NEED_DROP {
            // If `step` panics, the walk must know what is left to drop.
            return std::iter::from_fn(|| self.next_cell()).fold(first, step);
        }
        let Some(start) = self.start else {
            return self.fold_rest(first, step);
        };
        if !self.table.has_allocated() {
            std::mem::forget(self);
            return first;
        }
        Self::fold_afresh(self.into_table().repacked(), start, first, step)
    }

    /// The table, for a caller that sees to its entries.
    #[inline(always)]
    fn into_table(mut self) -> Table<K, V> {
        let table = std::mem::take(&mut self.table);
        std::mem::forget(self);
        table
    }

    #[inline(never)]
    fn fold_rest<A>(self, first: A, mut step: impl FnMut(A, Cell<K, V>) -> A) -> A {
        let (walk, table) = (self.walk.clone(), self.into_table());
        // SAFETY: the table is the walk's.
        unsafe { walk.fold(table, first, move |folded, _, cell| step(folded, cell)) }
    }

    /// Makes the walk again, and folds it. The iterator's own walk is then dead code, and what is
    /// left in the caller is small enough to inline, so a map that never allocated costs no call.
    #[inline(never)]
    fn fold_afresh<A>(
        table: Table<K, V>,
        start: u64,
        first: A,
        mut step: impl FnMut(A, Cell<K, V>) -> A,
    ) -> A {
        let walk = table.walk_from(|| start);
        // SAFETY: the table is the walk's.
        unsafe { walk.fold(table, first, move |folded, _, cell| step(folded, cell)) }
    }

    #[inline]
    pub(crate) fn rest(&self) -> Iter<'_, K, V> {
        // SAFETY: the walk is the table's, and has yet to take these entries.
        unsafe { Iter::new(self.walk.clone(), &self.table) }
    }
}

impl<K, V> Drain<'_, K, V> {
    #[inline]
    fn next_cell(&mut self) -> Option<Cell<K, V>> {
        self.entries.next_cell()
    }

    #[inline]
    fn fold_cells<A>(mut self, first: A, step: impl FnMut(A, Cell<K, V>) -> A) -> A {
        if Table::<K, V>::ENTRIES_NEED_DROP {
            // If `step` panics, the walk must know what is left to drop.
            std::iter::from_fn(|| self.next_cell()).fold(first, step)
        } else {
            self.rest().fold_cells(first, step)
        }
    }

    #[inline]
    fn rest(&self) -> Iter<'_, K, V> {
        self.entries.rest()
    }
}

impl<K, V> Drop for IntoIter<K, V> {
    #[inline]
    fn drop(&mut self) {
        self.table.count = 0;
        // SAFETY: the iterator owns the entries, and its table drops none.
        unsafe { self.walk.drop_entries(&self.table) }
    }
}

impl<K, V> Drop for Drain<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        /// Brings the array home, even if an entry's `drop` panics.
        struct Away<'a, K, V>(&'a mut Table<K, V>, &'a mut Table<K, V>);

        impl<K, V> Drop for Away<'_, K, V> {
            #[inline(always)]
            fn drop(&mut self) {
                let Self(table, home) = self;
                // SAFETY: `take` left a home that owns nothing, and `table` is not used again.
                unsafe { std::ptr::from_mut(*home).write(std::ptr::read(*table)) };
                home.forget_entries();
            }
        }

        let IntoIter { walk, table, .. } = &mut *self.entries;
        if let Some(home) = &mut self.home {
            let away = Away(table, home);
            // SAFETY: the iterator owns the entries, and the array is wiped before it is used again.
            unsafe { walk.drop_entries(away.0) };
        }
    }
}

macro_rules! entry_iterator {
    ($name:ident $(<$life:lifetime>)?, $item:ty, $read:ident) => {
        impl<$($life,)? K, V> Iterator for $name<$($life,)? K, V> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                // SAFETY: the walk yields each filled cell once, and the iterator holds the
                // borrow or the ownership that its items need.
                self.next_cell().map(|cell| unsafe { cell.$read() })
            }

            #[inline]
            fn fold<A, F: FnMut(A, $item) -> A>(self, first: A, mut step: F) -> A {
                // SAFETY: as in `next`.
                self.fold_cells(first, move |folded, cell| step(folded, unsafe { cell.$read() }))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                let remaining = self.rest().walk.remaining();
                (remaining, Some(remaining))
            }
        }

        impl<$($life,)? K, V> ExactSizeIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K, V> FusedIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K: fmt::Debug, V: fmt::Debug> fmt::Debug for $name<$($life,)? K, V> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_list().entries(self.rest()).finish()
            }
        }
    };
}

entry_iterator!(Iter<'a>, (&'a K, &'a V), pair);
entry_iterator!(IterMut<'a>, (&'a K, &'a mut V), pair_mut);
entry_iterator!(IntoIter, (K, V), take);
entry_iterator!(Drain<'a>, (K, V), take);

impl<K, V> Default for Iter<'_, K, V> {
    fn default() -> Self {
        Self {
            walk: Walk::default(),
            table: None,
        }
    }
}

impl<K, V> Default for IterMut<'_, K, V> {
    fn default() -> Self {
        // SAFETY: no cell is to come.
        unsafe { Self::new(Iter::default()) }
    }
}

impl<K, V> Default for IntoIter<K, V> {
    #[inline]
    fn default() -> Self {
        Table::new().into_iter()
    }
}

impl<K, V> Clone for Iter<'_, K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            walk: self.walk.clone(),
            table: self.table,
        }
    }
}
