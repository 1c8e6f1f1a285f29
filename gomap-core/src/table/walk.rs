//! Visiting every filled cell, in the order of memory.
//!
//! A walk follows no overflow pointer: it goes through the blocks that the buckets lie in, eight
//! buckets at a time, which costs one unpredictable branch for up to 64 cells.

use std::num::NonZero;
use std::ptr::NonNull;

use super::{Bucket, CELLS, Cell, GROWING, Store, Table};

/// Buckets whose filled cells fit one 64-bit mask.
const WINDOW: usize = 8;

/// The filled cells of some adjacent buckets.
struct Run<K, V> {
    window: Bucket<K, V>,
    /// The window's cells that are still to come, rotated right by `first_cell`.
    cells: u64,
    first_cell: u32,
    next: Bucket<K, V>,
    buckets_left: usize,
}

impl<K, V> Run<K, V> {
    #[inline]
    fn new(start: Bucket<K, V>, buckets: usize, first_cell: u32) -> Self {
        Self {
            window: start,
            cells: 0,
            first_cell,
            next: start,
            buckets_left: buckets,
        }
    }

    /// # Safety
    /// The buckets are still alive.
    #[inline]
    unsafe fn load_window(&mut self) {
        let buckets = self.buckets_left.min(WINDOW);
        // SAFETY: the run has that many buckets left.
        let cells_of =
            |at| u64::from(unsafe { self.next.add(at).tophashes() }.full().0) << (at * CELLS);
        let cells: u64 = if buckets == WINDOW {
            (0..WINDOW).map(cells_of).sum()
        } else {
            (0..buckets).map(cells_of).sum()
        };
        self.cells = cells.rotate_right(self.first_cell);
        self.window = self.next;
        // SAFETY: at most one past the run's end.
        self.next = unsafe { self.next.add(buckets) };
        self.buckets_left -= buckets;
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
        let (offset, index) = Self::PLACES[self.first_cell as usize % CELLS..][bit];
        // SAFETY: the bit came from that bucket.
        Some(unsafe { self.window.byte_add(offset) }.cell(index.into()))
    }
}

/// Every filled cell of a table, once.
///
/// It has no lifetime. Its owner keeps the table's store alive and unchanged, apart from emptying
/// the cells that the walk has yielded.
pub(super) struct Walk<K, V> {
    run: Run<K, V>,
    remaining: usize,
    store: NonNull<Store>,
    growing: bool,
    first_bucket: usize,
    next_run: usize,
}

impl<K, V> Table<K, V> {
    /// A walk from the first cell of the first bucket.
    #[inline]
    pub(super) fn walk(&self) -> Walk<K, V> {
        self.walk_from(0)
    }

    /// A walk from a random bucket and cell, as Go's `range` makes.
    #[inline(always)]
    pub(super) fn random_walk(&self) -> Walk<K, V> {
        self.walk_from(if self.count > 1 {
            crate::sync::random()
        } else {
            0
        })
    }

    #[inline(always)]
    fn walk_from(&self, random: u64) -> Walk<K, V> {
        let first_bucket = self.index_of(random);
        let first_cell = (random >> 61) as u32;
        let run = if self.count == 0 {
            Run::new(self.buckets, 0, 0)
        } else if self.mask == 0 {
            // One bucket needs no loop to load its window, so a small map starts fast.
            // SAFETY: a table with entries has allocated.
            let cells = u64::from(unsafe { self.buckets.tophashes() }.full().0);
            Run {
                cells: cells.rotate_right(first_cell),
                ..Run::new(self.buckets, 0, first_cell)
            }
        } else {
            // SAFETY: a table with a mask has allocated, and the index is at most the mask.
            let start = unsafe { self.buckets.add(first_bucket) };
            Run::new(start, self.mask + 1 - first_bucket, first_cell)
        };
        Walk {
            run,
            remaining: self.count,
            store: self
                .store
                .as_deref()
                .map_or(NonNull::dangling(), NonNull::from),
            growing: self.flags & GROWING != 0,
            first_bucket,
            next_run: 0,
        }
    }

    /// Walks that between them yield each filled cell once.
    #[cfg(feature = "rayon")]
    pub(super) fn piece_walks(&self) -> impl Iterator<Item = Walk<K, V>> {
        let piece = ((1usize << self.b) / 256).clamp(WINDOW, 1024);
        let store = self.store.as_deref().filter(|_| self.count > 0);
        let runs = (0..).map_while(move |index| {
            later_run(store?, self.flags & GROWING != 0, 1 << self.b, index)
        });
        runs.flat_map(move |(start, buckets): (Bucket<K, V>, usize)| {
            (0..buckets).step_by(piece).map(move |at| Walk {
                // SAFETY: `at` is within the run.
                run: Run::new(unsafe { start.add(at) }, piece.min(buckets - at), 0),
                // There is no such run, so the walk ends with its piece. Its size hint is only
                // an upper bound, which rayon's flattening never asks for.
                next_run: usize::MAX,
                ..self.walk()
            })
        })
    }
}

/// The runs after the first: the buckets before `first_bucket`, the overflow buckets, and then
/// the old array from its mark on.
#[inline(never)]
fn later_run<K, V>(
    store: &Store,
    growing: bool,
    first_bucket: usize,
    index: usize,
) -> Option<(Bucket<K, V>, usize)> {
    let Some(mut index) = index.checked_sub(1) else {
        return Some((Bucket::at(store.current.start()), first_bucket));
    };
    let old = store
        .old
        .as_ref()
        .filter(|_| growing)
        .map(|old| (old, store.nevacuate));
    for (array, done) in [(&store.current, store.current.len())]
        .into_iter()
        .chain(old)
    {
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

impl<K, V> Walk<K, V> {
    /// Renews the pointer to the store, which has changed hands.
    #[inline]
    pub(super) fn follow(&mut self, store: Option<NonNull<Store>>) {
        self.store = store.unwrap_or(NonNull::dangling());
    }

    /// Drops the entries that are still to come, all of them even if one `drop` panics.
    ///
    /// # Safety
    /// Nothing reads those entries again.
    #[inline]
    pub(super) unsafe fn drop_entries(&mut self) {
        struct Rest<'a, K, V>(&'a mut Walk<K, V>);

        impl<K, V> Rest<'_, K, V> {
            fn drop_all(&mut self) {
                for cell in &mut *self.0 {
                    // SAFETY: the walk yields each filled cell once, and `drop_entries` owns them.
                    drop(unsafe { cell.take() });
                }
            }
        }

        impl<K, V> Drop for Rest<'_, K, V> {
            fn drop(&mut self) {
                self.drop_all();
            }
        }

        if Table::<K, V>::ENTRIES_NEED_DROP {
            Rest(self).drop_all();
        }
        (self.remaining, self.run.cells) = (0, 0);
    }
}

impl<K, V> Table<K, V> {
    /// Whether forgetting an entry would skip a destructor or leak a box.
    pub(crate) const ENTRIES_NEED_DROP: bool = std::mem::needs_drop::<(K, V)>()
        || super::bucket::Slot::<K>::BOXED
        || super::bucket::Slot::<V>::BOXED;
}

impl<K, V> Iterator for Walk<K, V> {
    type Item = Cell<K, V>;

    #[inline]
    fn next(&mut self) -> Option<Cell<K, V>> {
        loop {
            if let Some(cell) = self.run.pop() {
                self.remaining -= 1;
                return Some(cell);
            }
            if self.remaining == 0 {
                return None;
            }
            // SAFETY: the walk's owner keeps the store alive, and a table with entries has one.
            unsafe {
                if self.run.buckets_left == 0 {
                    let (start, buckets) = later_run(
                        self.store.as_ref(),
                        self.growing,
                        self.first_bucket,
                        self.next_run,
                    )?;
                    self.run = Run::new(start, buckets, self.run.first_cell);
                    self.next_run += 1;
                }
                self.run.load_window();
            }
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<K, V> Clone for Walk<K, V> {
    fn clone(&self) -> Self {
        Self {
            run: Run { ..self.run },
            ..*self
        }
    }
}
