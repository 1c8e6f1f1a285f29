//! Visiting every filled cell, in the order of memory.
//!
//! A walk follows no overflow pointer: it goes through the runs of adjacent buckets that a table
//! is made of. Step by step, it takes eight buckets at a time, which costs one unpredictable branch
//! for up to 64 cells. A fold takes a [batch](super::batch) at a time.

use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::{ControlFlow, Deref};

use super::array::spares;
use super::batch::Batch;
use super::{Bucket, CELLS, Cell, GROWING, Store, Table};

/// Buckets whose filled cells fit one 64-bit mask.
const WINDOW: usize = 8;

/// Every filled cell of a table, once.
///
/// It borrows nothing. Its unsafe methods need the table that it came from, unchanged but for its
/// count and for emptying cells that the walk has yielded.
pub(super) struct Walk<K, V> {
    window: Bucket<K, V>,
    /// The window's cells that are still to come, rotated right by `first_cell`.
    cells: u64,
    first_cell: u32,
    remaining: usize,
    route: Route<K, V>,
}

/// The buckets that a walk has yet to look at.
struct Route<K, V> {
    next: Bucket<K, V>,
    /// How many more are adjacent to `next`, itself included.
    left: usize,
    first_bucket: usize,
    next_run: usize,
}

impl<K, V> Table<K, V> {
    /// A walk from the first cell of the first bucket.
    #[inline]
    pub(super) fn walk(&self) -> Walk<K, V> {
        self.walk_from(|| 0)
    }

    /// A walk from a random bucket and cell, as Go's `range` makes.
    #[inline]
    pub(super) fn random_walk(&self) -> Walk<K, V> {
        self.walk_from(crate::sync::random)
    }

    /// The first window is one bucket, which is all that a small map or a short walk needs.
    #[inline(always)]
    fn walk_from(&self, random: impl FnOnce() -> u64) -> Walk<K, V> {
        if self.count == 0 {
            return Walk::over(self.buckets, 0, 0);
        }
        let random = random();
        let (first_bucket, first_cell) = (self.index_of(random), (random >> 61) as u32);
        let window = self.head_for(random);
        // SAFETY: a table with entries has allocated, so this is one of its buckets.
        let (tophashes, next) = unsafe { (window.tophashes(), window.add(1)) };
        Walk {
            window,
            cells: u64::from(tophashes.full().0).rotate_right(first_cell),
            first_cell,
            remaining: self.count,
            route: Route {
                next,
                left: self.mask - first_bucket,
                first_bucket,
                next_run: 0,
            },
        }
    }

    /// Walks that between them yield each filled cell once. Their size hints are only upper
    /// bounds, which rayon's flattening never asks for.
    #[cfg(feature = "rayon")]
    pub(super) fn piece_walks(&self) -> impl Iterator<Item = Walk<K, V>> {
        let piece = ((self.mask + 1) / 256).clamp(WINDOW, 1024);
        let runs = (0..).take_while(|_| self.count > 0);
        let runs = runs.map_while(|index| self.runs().get(self.mask + 1, index));
        runs.flat_map(move |(start, buckets)| {
            (0..buckets).step_by(piece).map(move |at| {
                // SAFETY: `at` is within the run.
                let start = unsafe { start.add(at) };
                Walk::over(start, piece.min(buckets - at), self.count)
            })
        })
    }

    #[inline]
    fn runs(&self) -> Runs<'_, K, V> {
        Runs {
            buckets: self.buckets,
            len: self.mask + 1,
            store: self.store.as_deref(),
            growing: self.flags & GROWING != 0,
        }
    }

    /// Whether forgetting an entry would skip a destructor or leak a box.
    pub(crate) const ENTRIES_NEED_DROP: bool = std::mem::needs_drop::<(K, V)>()
        || super::bucket::Slot::<K>::BOXED
        || super::bucket::Slot::<V>::BOXED;
}

/// Where the buckets of a table that has allocated lie. The calls that are out of line take this
/// copy, so that an iterator which owns its table can stay in registers.
struct Runs<'a, K, V> {
    buckets: Bucket<K, V>,
    len: usize,
    store: Option<&'a Store>,
    growing: bool,
}

impl<K, V> Runs<'_, K, V> {
    /// The runs after a walk's first: the buckets before `first_bucket`, the overflow buckets, and
    /// then the old array from its mark on.
    #[inline(never)]
    fn get(self, first_bucket: usize, index: usize) -> Option<(Bucket<K, V>, usize)> {
        let Some(mut index) = index.checked_sub(1) else {
            return Some((self.buckets, first_bucket));
        };
        let Some(store) = self.store else {
            // SAFETY: a bare table's spares follow its 2^B buckets. The unused ones are blank.
            return (index == 0).then(|| (unsafe { self.buckets.add(self.len) }, spares(self.len)));
        };
        let old = store.old.as_ref().filter(|_| self.growing);
        let old = old.map(|old| (old, store.nevacuate));
        for (array, done) in [(&store.current, self.len)].into_iter().chain(old) {
            if index < array.runs() {
                let (start, buckets) = array.run(index, Bucket::<K, V>::LAYOUT);
                let skip = if index == 0 { done } else { 0 };
                // SAFETY: run 0 has at least 2^B buckets, and `done` is no more than that.
                return Some((unsafe { Bucket::at(start).add(skip) }, buckets - skip));
            }
            index -= array.runs();
        }
        None
    }
}

impl<K, V> Route<K, V> {
    /// Takes up to `most` adjacent buckets, and perhaps none. Returns `None` at the end.
    #[inline]
    fn advance(&mut self, runs: Runs<'_, K, V>, most: usize) -> Option<(Bucket<K, V>, usize)> {
        if self.left == 0 {
            (self.next, self.left) = runs.get(self.first_bucket, self.next_run)?;
            self.next_run += 1;
        }
        let (start, buckets) = (self.next, self.left.min(most));
        // SAFETY: at most one past the run's end.
        self.next = unsafe { start.add(buckets) };
        self.left -= buckets;
        Some((start, buckets))
    }

    /// Lists the next batch. Returns its first bucket and the number of its cells.
    ///
    /// # Safety
    /// The runs are those of the walk's table.
    #[inline(never)]
    unsafe fn list(
        &mut self,
        runs: Runs<'_, K, V>,
        batch: &mut MaybeUninit<Batch>,
    ) -> Option<(Bucket<K, V>, usize)> {
        let (start, buckets) = self.advance(runs, Bucket::<K, V>::BATCH)?;
        // SAFETY: the buckets are live, and few enough.
        Some((start, unsafe { start.list(buckets, batch) }))
    }
}

/// The filled cells of up to [`WINDOW`] live buckets.
#[inline(never)]
unsafe fn window_cells<K, V>(start: Bucket<K, V>, buckets: usize) -> u64 {
    // SAFETY: the caller's promise.
    let cells_of = |at| u64::from(unsafe { start.add(at).tophashes() }.full().0) << (at * CELLS);
    if buckets == WINDOW {
        (0..WINDOW).map(cells_of).sum()
    } else {
        (0..buckets).map(cells_of).sum()
    }
}

impl<K, V> Walk<K, V> {
    /// A walk of one run alone, which has at most `entries`.
    #[inline]
    pub(super) fn over(start: Bucket<K, V>, buckets: usize, entries: usize) -> Self {
        Self {
            window: start,
            cells: 0,
            first_cell: 0,
            remaining: entries,
            route: Route {
                next: start,
                left: buckets,
                first_bucket: 0,
                // No table has such a run.
                next_run: usize::MAX,
            },
        }
    }

    #[inline]
    pub(super) fn remaining(&self) -> usize {
        self.remaining
    }

    /// The offset of the bucket and the index of the cell, for each bit of a rotated window.
    const PLACES: [(usize, u8); (WINDOW + 1) * CELLS] = {
        let (mut places, mut at) = ([(0, 0); _], 0);
        while at < places.len() {
            places[at] = (
                at / CELLS % WINDOW * Bucket::<K, V>::LAYOUT.size(),
                (at % CELLS) as u8,
            );
            at += 1;
        }
        places
    };

    /// Takes the window's next cell.
    #[inline]
    fn pop(&mut self) -> Option<Cell<K, V>> {
        let bit = NonZero::new(self.cells)?.trailing_zeros() as usize;
        self.cells &= self.cells - 1;
        self.remaining -= 1;
        let (offset, index) = Self::PLACES[self.first_cell as usize % CELLS..][bit];
        // SAFETY: the bit came from that bucket.
        Some(unsafe { self.window.byte_add(offset) }.cell(index.into()))
    }

    #[inline]
    pub(super) unsafe fn next(&mut self, table: &Table<K, V>) -> Option<Cell<K, V>> {
        loop {
            if let Some(cell) = self.pop() {
                return Some(cell);
            }
            if self.remaining == 0 {
                return None;
            }
            let (start, buckets) = self.route.advance(table.runs(), WINDOW)?;
            self.window = start;
            // SAFETY: the buckets are the table's.
            self.cells = unsafe { window_cells(start, buckets) }.rotate_right(self.first_cell);
        }
    }

    /// Folds the cells that are still to come. `step` is lent the reference to the table.
    #[inline]
    pub(super) unsafe fn try_fold<T: Deref<Target = Table<K, V>>, A, R>(
        mut self,
        mut table: T,
        mut folded: A,
        mut step: impl FnMut(A, &mut T, Cell<K, V>) -> ControlFlow<R, A>,
    ) -> ControlFlow<R, A> {
        while let Some(cell) = self.pop() {
            folded = step(folded, &mut table, cell)?;
        }
        if self.remaining > 0 {
            let (mut route, mut batch) = (Route { ..self.route }, MaybeUninit::uninit());
            // SAFETY: the table is the walk's.
            while let Some((start, count)) = unsafe { route.list(table.runs(), &mut batch) } {
                for at in 0..count {
                    // SAFETY: the batch has just been listed, from `start`.
                    folded = step(folded, &mut table, unsafe { start.listed(&batch, at) })?;
                }
                self.remaining -= count;
                if self.remaining == 0 {
                    break;
                }
            }
        }
        ControlFlow::Continue(folded)
    }

    #[inline]
    pub(super) unsafe fn fold<T: Deref<Target = Table<K, V>>, A>(
        self,
        table: T,
        first: A,
        mut step: impl FnMut(A, &mut T, Cell<K, V>) -> A,
    ) -> A {
        // SAFETY: the caller's promise.
        let ControlFlow::<Infallible, A>::Continue(folded) = unsafe {
            self.try_fold(table, first, |folded, table, cell| {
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
                    while let Some(cell) = self.0.next(self.1) {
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

        if Table::<K, V>::ENTRIES_NEED_DROP && self.remaining > 0 {
            let mut rest = Rest(
                std::mem::replace(self, Self::over(self.window, 0, 0)),
                table,
            );
            rest.drop_all();
            std::mem::forget(rest);
        }
    }
}

impl<K, V> Clone for Walk<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            route: Route { ..self.route },
            ..*self
        }
    }
}
