//! The order in which a walk meets a table's buckets.
//!
//! It follows no overflow pointer, but goes through the runs of adjacent buckets that the table is
//! made of. It finds each run only when it gets there, so a loop over a small map sets up little.

use std::mem::MaybeUninit;

use super::array::spares;
use super::batch::Batch;
use super::{Bucket, CELLS, GROWING, Store, Table};

/// Buckets whose filled cells fit one 64-bit mask.
pub(super) const WINDOW: usize = 8;

/// Where the buckets of a table lie.
pub(super) struct Runs<'a, K, V> {
    buckets: Bucket<K, V>,
    len: usize,
    store: Option<&'a Store>,
    growing: bool,
}

impl<'a, K, V> From<&'a Table<K, V>> for Runs<'a, K, V> {
    #[inline]
    fn from(table: &'a Table<K, V>) -> Self {
        Self {
            buckets: table.buckets,
            len: table.mask + 1,
            store: table.store.as_deref(),
            growing: table.flags & GROWING != 0,
        }
    }
}

impl<K, V> Runs<'_, K, V> {
    /// The start and length of a run. First come the buckets from `resume` on, then those before
    /// the walk's first, the overflow buckets, and the old array from its mark on. A walk that
    /// began in the old array goes round that one first, and then takes the current one whole.
    ///
    /// # Safety
    /// The table has allocated. `resume` is at most 2^B, or follows an old bucket that is not
    /// below the mark.
    #[inline(never)]
    unsafe fn get(
        runs: impl Into<Self>,
        resume: usize,
        index: usize,
    ) -> Option<(Bucket<K, V>, usize)> {
        let runs = runs.into();
        let mut old = (runs.store.filter(|_| runs.growing))
            .and_then(|store| Some((store.old.as_ref()?, store.nevacuate)));
        let mut current_done = runs.len;
        if resume > runs.len {
            let ((array, done), resume) = (old.as_mut()?, resume - runs.len);
            if index < 2 {
                let (first, end) = [(resume, array.len()), (*done, resume - 1)][index];
                // SAFETY: the caller's promise puts both ranges between the mark and the end.
                return Some((unsafe { Bucket::at(array.start()).add(first) }, end - first));
            }
            (*done, current_done) = (array.len(), 0);
        }
        let mut index = match index {
            // SAFETY: the caller's promise.
            0 => return Some((unsafe { runs.buckets.add(resume) }, runs.len - resume)),
            1 => return Some((runs.buckets, resume.saturating_sub(1))),
            _ => index - 2,
        };
        let Some(store) = runs.store else {
            // SAFETY: a bare table's spares follow its 2^B buckets. The unused ones are blank.
            return (index == 0).then(|| (unsafe { runs.buckets.add(runs.len) }, spares(runs.len)));
        };
        for (array, done) in [(&store.current, current_done)].into_iter().chain(old) {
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

/// The buckets that a walk has yet to look at. Its unsafe methods need the table that it was made
/// for, with the same arrays still.
pub(super) struct Route<K, V> {
    /// The entries in them. For a piece of a table, it is only an upper bound.
    pub(super) entries: usize,
    /// The bucket after the one that the walk began with. Old buckets are numbered from 2^B.
    resume: usize,
    next_run: usize,
    /// What is left of the run before that.
    next: Bucket<K, V>,
    left: usize,
}

impl<K, V> Route<K, V> {
    /// Every bucket but the one before `resume`.
    #[inline]
    pub(super) fn new(resume: usize, entries: usize) -> Self {
        Self {
            entries,
            resume,
            next_run: 0,
            next: Bucket::NONE,
            left: 0,
        }
    }

    /// Routes that between them take each of the table's buckets once.
    #[cfg(feature = "rayon")]
    pub(super) fn pieces(table: &Table<K, V>) -> impl Iterator<Item = Self> {
        let piece = ((table.mask + 1) / 256).clamp(WINDOW, 1024);
        let runs = (0..).take_while(|_| table.count > 0);
        // SAFETY: a table with entries has allocated.
        let runs = runs.map_while(move |run| unsafe { Runs::get(table, 0, run) });
        runs.flat_map(move |(start, buckets)| {
            (0..buckets).step_by(piece).map(move |at| Self {
                // No table has such a run.
                next_run: usize::MAX,
                // SAFETY: `at` is within the run.
                next: unsafe { start.add(at) },
                left: piece.min(buckets - at),
                ..Self::new(0, table.count)
            })
        })
    }

    /// Takes up to `most` adjacent buckets, and perhaps none.
    #[inline(always)]
    unsafe fn take<'a, R: Into<Runs<'a, K, V>>>(
        &mut self,
        runs: impl FnOnce() -> R,
        most: usize,
    ) -> Option<(Bucket<K, V>, usize)> {
        let mut buckets = self.left.min(most);
        if buckets == 0 {
            // SAFETY: the caller's promise.
            (self.next, self.left) = unsafe { Runs::get(runs(), self.resume, self.next_run) }?;
            // Run 0 gives its odd buckets first. Then walks have the same windows wherever they
            // start, and the branch predictor can learn a map that is walked often.
            buckets = match self.next_run {
                0 => self.left % most,
                _ => self.left.min(most),
            };
            self.next_run += 1;
        }
        let start = self.next;
        // SAFETY: at most one past the run's end.
        (self.next, self.left) = (unsafe { start.add(buckets) }, self.left - buckets);
        Some((start, buckets))
    }

    /// Lists the next batch. Returns its first bucket and the number of its cells.
    #[inline(never)]
    pub(super) unsafe fn batch(
        &mut self,
        table: &Table<K, V>,
        batch: &mut MaybeUninit<Batch>,
    ) -> Option<(Bucket<K, V>, usize)> {
        if self.entries == 0 {
            return None;
        }
        // SAFETY: the caller's promise, and the buckets are few enough.
        unsafe {
            let (start, buckets) = self.take(|| table, Bucket::<K, V>::BATCH)?;
            let count = start.list(buckets, batch);
            self.entries -= count;
            Some((start, count))
        }
    }

    /// The first bucket and the filled cells of the next window.
    #[inline]
    pub(super) unsafe fn window<'a, R: Into<Runs<'a, K, V>>>(
        &mut self,
        runs: impl FnOnce() -> R,
    ) -> Option<(Bucket<K, V>, u64)> {
        // SAFETY: the caller's promise, and that many buckets start there.
        unsafe {
            let (start, buckets) = self.take(runs, WINDOW)?;
            let (cells, count) = filled_cells(start, buckets);
            self.entries -= count;
            Some((start, cells))
        }
    }
}

/// The filled cells of up to [`WINDOW`] live buckets, and their number.
#[inline(never)]
unsafe fn filled_cells<K, V>(start: Bucket<K, V>, buckets: usize) -> (u64, usize) {
    // SAFETY: the caller's promise.
    let cells_of = |at| u64::from(unsafe { start.add(at).tophashes() }.full().0) << (at * CELLS);
    let cells: u64 = if buckets == WINDOW {
        (0..WINDOW).map(cells_of).sum()
    } else {
        (0..buckets).map(cells_of).sum()
    };
    (cells, cells.count_ones() as usize)
}

impl<K, V> Clone for Route<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Route<K, V> {}
