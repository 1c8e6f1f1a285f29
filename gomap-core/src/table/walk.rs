//! Visiting every filled cell, in the order of memory.
//!
//! Step by step, a walk takes a window of eight buckets at a time, which costs one unpredictable
//! branch for up to 64 cells. A fold takes a [batch](super::batch) at a time.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::ControlFlow;

use super::route::{Route, Runs, WINDOW};
use super::tophash::Cells;
use super::{Bucket, CELLS, Cell, Table, batch};

type Indexes = [u8; WINDOW * CELLS];

/// The cells of a window that is rotated right by `first_cell`, which is below 8.
#[inline]
fn indexes_from(first_cell: u32) -> &'static Indexes {
    const CYCLE: &[u8] = [[0, 1, 2, 3, 4, 5, 6, 7]; WINDOW + 1].as_flattened();
    let indexes = CYCLE[first_cell as usize..].first_chunk();
    indexes.expect("a bucket has 8 cells")
}

/// Every filled cell of a table, once.
///
/// It borrows nothing. Its unsafe methods need the table that it came from, unchanged but for its
/// count and for emptying cells that the walk has yielded.
pub(super) struct Walk<K, V> {
    window: Bucket<K, V>,
    /// The window's cells that are still to come, a byte for each bucket.
    cells: u64,
    /// The cell that each bit stands for. The first window is rotated, so that it starts at random.
    indexes: &'static Indexes,
    route: Route<K, V>,
}

impl<K, V> Table<K, V> {
    /// A walk from the first cell of the first bucket.
    #[inline]
    pub(super) fn walk(&self) -> Walk<K, V> {
        self.walk_from(|| 0)
    }

    /// A walk from a random bucket and cell, as Go's `range` makes.
    #[inline(always)]
    pub(super) fn random_walk(&self) -> Walk<K, V> {
        self.walk_from(crate::sync::random)
    }

    /// The first window is one bucket, which is all that a small map or a short walk needs.
    #[inline(always)]
    pub(super) fn walk_from(&self, random: impl FnOnce() -> u64) -> Walk<K, V> {
        if self.count == 0 {
            return Walk::default();
        }
        let random = random();
        let first_cell = (random >> 61) as u32;
        // SAFETY: a table with entries has allocated, so each of these is one of its buckets.
        let (window, cells, route) = unsafe {
            if self.is_lone_bucket() {
                // Its load need not wait for the random number.
                let cells = self.buckets.tophashes().full();
                (self.buckets, cells, Route::new(0, 0))
            } else {
                let (mut window, mut resume) = (self.head_for(random), self.index_of(random) + 1);
                // Early in a growth, nearly all of the current array is empty.
                if let Some((old, _)) = self.growth() {
                    std::hint::cold_path();
                    if let Some(bucket) = self.unevacuated(random) {
                        let index = random as usize & (old.len() - 1);
                        (window, resume) = (bucket, self.mask + 1 + index + 1);
                    }
                }
                let cells = window.tophashes().full();
                let others = self.count - batch::count(cells);
                (window, cells, Route::new(resume, others))
            }
        };
        Walk {
            window,
            cells: cells.0.rotate_right(first_cell).into(),
            indexes: indexes_from(first_cell),
            route,
        }
    }

    /// Walks that between them yield each filled cell once. What each says is `remaining` is the
    /// whole table's count, which must not reach a caller as a size hint.
    #[cfg(feature = "rayon")]
    pub(super) fn piece_walks(&self) -> impl Iterator<Item = Walk<K, V>> {
        Route::pieces(self).map(|route| Walk {
            route,
            ..Walk::default()
        })
    }

    /// Whether forgetting an entry would skip a destructor or leak a box.
    pub(crate) const ENTRIES_NEED_DROP: bool = std::mem::needs_drop::<(K, V)>()
        || super::bucket::Slot::<K>::BOXED
        || (super::bucket::Slot::<V>::BOXED && !Self::POOLED);
}

impl<K, V> Walk<K, V> {
    #[inline]
    pub(super) fn remaining(&self) -> usize {
        self.route.entries + self.cells.count_ones() as usize
    }

    /// The offset of each bit's bucket in a window. A load is quicker than the arithmetic.
    const OFFSETS: [usize; WINDOW * CELLS] = {
        let (mut offsets, mut bit) = ([0; _], 0);
        while bit < offsets.len() {
            offsets[bit] = bit / CELLS * Bucket::<K, V>::LAYOUT.size();
            bit += 1;
        }
        offsets
    };

    /// Takes the window's next cell.
    #[inline]
    fn pop(&mut self) -> Option<Cell<K, V>> {
        let bit = NonZero::new(self.cells)?.trailing_zeros() as usize;
        self.cells &= self.cells - 1;
        let (offset, index) = (Self::OFFSETS[bit], self.indexes[bit]);
        // SAFETY: the bit came from that bucket, and no bucket is at address 0.
        unsafe {
            std::hint::assert_unchecked(!self.window.start().is_null());
            Some(self.window.byte_add(offset).cell(index.into()))
        }
    }

    /// An iterator that owns its table passes a copy of its runs, so as to stay in registers.
    #[inline]
    pub(super) unsafe fn next<'a, R: Into<Runs<'a, K, V>>>(
        &mut self,
        runs: impl Fn() -> R,
    ) -> Option<Cell<K, V>> {
        if self.cells == 0 {
            if self.route.entries == 0 {
                return None;
            }
            // The route is then what the compiler spills, not what the caller's loop needs.
            std::hint::cold_path();
            self.indexes = indexes_from(0);
            while self.cells == 0 {
                // SAFETY: the runs are those of the walk's table, which has entries.
                (self.window, self.cells) = unsafe { self.route.window(&runs) }?;
            }
        }
        self.pop()
    }

    /// Folds the cells that are still to come. `step` is lent the table, or the reference to it.
    #[inline]
    pub(super) unsafe fn try_fold<T: Borrow<Table<K, V>>, A, R>(
        mut self,
        mut table: T,
        mut folded: A,
        mut step: impl FnMut(A, &mut T, Cell<K, V>) -> ControlFlow<R, A>,
    ) -> ControlFlow<R, A> {
        // In a fresh walk this runs once.
        while self.cells != 0 {
            for bit in Cells(self.cells as u8) {
                let cell = self.window.cell(self.indexes[bit].into());
                folded = step(folded, &mut table, cell)?;
            }
            self.cells >>= CELLS;
            // SAFETY: it is at most one past a bucket that has a filled cell.
            self.window = unsafe { self.window.add(1) };
        }
        if self.route.entries == 0 {
            return ControlFlow::Continue(folded);
        }
        // SAFETY: the caller's promise.
        unsafe { Self::fold_batches(self.route, table, folded, step) }
    }

    /// Out of line, so that a fold over a small map is short.
    #[inline(never)]
    unsafe fn fold_batches<T: Borrow<Table<K, V>>, A, R>(
        mut route: Route<K, V>,
        mut table: T,
        mut folded: A,
        mut step: impl FnMut(A, &mut T, Cell<K, V>) -> ControlFlow<R, A>,
    ) -> ControlFlow<R, A> {
        let mut batch = MaybeUninit::uninit();
        // SAFETY: the table is the route's.
        while let Some((start, count)) = unsafe { route.batch(table.borrow(), &mut batch) } {
            for at in 0..count {
                // SAFETY: the batch has just been listed, from `start`.
                folded = step(folded, &mut table, unsafe { start.listed(&batch, at) })?;
            }
        }
        ControlFlow::Continue(folded)
    }

    #[inline]
    pub(super) unsafe fn fold<T: Borrow<Table<K, V>>, A>(
        self,
        table: T,
        first: A,
        mut step: impl FnMut(A, &mut T, Cell<K, V>) -> A,
    ) -> A {
        // SAFETY: the caller's promise.
        let ControlFlow::<Infallible, A>::Continue(folded) = unsafe {
            self.try_fold(table, first, move |folded, table, cell| {
                ControlFlow::Continue(step(folded, table, cell))
            })
        };
        folded
    }

    /// Drops the entries that are still to come, all of them even if one `drop` panics. Nothing
    /// may read them again.
    #[inline]
    pub(super) unsafe fn drop_entries(&mut self, table: &Table<K, V>) {
        struct Rest<'a, K, V>(Walk<K, V>, &'a Table<K, V>);

        impl<K, V> Rest<'_, K, V> {
            #[inline]
            fn drop_all(&mut self) {
                // SAFETY: the walk yields each filled cell once, and `drop_entries` owns them.
                unsafe {
                    while let Some(cell) = self.0.next(|| self.1) {
                        drop(cell.take());
                    }
                }
            }
        }

        impl<K, V> Drop for Rest<'_, K, V> {
            #[inline]
            fn drop(&mut self) {
                self.drop_all();
            }
        }

        if Table::<K, V>::ENTRIES_NEED_DROP && (self.cells != 0 || self.route.entries > 0) {
            let mut rest = Rest(std::mem::take(self), table);
            rest.drop_all();
            std::mem::forget(rest);
        }
    }
}

impl<K, V> Default for Walk<K, V> {
    #[inline]
    fn default() -> Self {
        Self {
            window: Bucket::NONE,
            cells: 0,
            indexes: indexes_from(0),
            route: Route::new(0, 0),
        }
    }
}

impl<K, V> Clone for Walk<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}
