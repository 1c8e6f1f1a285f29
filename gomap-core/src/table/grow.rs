//! Incremental growth: when it starts, and how old buckets are evacuated.

use std::hint::{cold_path, select_unpredictable};
use std::iter::successors;

use smallvec::SmallVec;

use super::hint::Intent;
use super::tophash::{Cells, Tophashes};
use super::{Array, Bucket, CELLS, DISMANTLING, GROWING, SAME_SIZE_GROW, Table, load_limit};

/// The most already evacuated buckets that one write skips.
const MAX_SKIP: usize = 1024;

/// How many writes' share of a growth a brisk step does: some tens of microseconds.
const BRISK_STEP: usize = 64;
/// Up to this B, a brisk table is rebuilt in one step, and grows fourfold.
const SMALL_B: u8 = 6;

impl<K, V> Table<K, V> {
    #[inline]
    fn overloaded_by_one_more(&self) -> bool {
        self.count >= load_limit(self.b)
    }

    #[inline]
    pub(super) fn has_too_many_overflows(&self) -> bool {
        self.noverflow >> self.b.min(15) != 0
    }

    /// Whether a write should [`take_brisk_step`](Self::take_brisk_step) first, given whether it
    /// may add a key. If not, a write of one key keeps the array.
    #[inline]
    #[must_use]
    pub fn wants_brisk_step(&self, adds: bool) -> bool {
        self.flags & (GROWING | DISMANTLING) != 0 || adds && self.count >= self.room
    }

    /// Whether a small table has more overflow buckets than its entries could need.
    #[inline]
    pub(super) fn is_loose(&self) -> bool {
        self.b <= SMALL_B && usize::from(self.noverflow) * CELLS > self.count
    }

    /// Prepares a write to one of many tables that threads share. Go's small steps of growth are
    /// slow there, since each finds the last one's cache lines on another core.
    #[cold]
    #[inline(never)]
    pub fn take_brisk_step(&mut self, rehash: impl Fn(&K) -> u64) {
        self.hurry_growth(BRISK_STEP, &rehash);
        if self.flags & GROWING != 0 {
            return;
        }
        // If there is no memory for either, the table goes on in Go's way.
        if self.overloaded_by_one_more() && self.b + 2 <= SMALL_B {
            // Other cores have most of these lines, and would be asked for one at a time.
            (0..=self.mask as u64)
                .for_each(|index| self.head_for(index).prefetch_whole(Intent::Write));
            let _ = self.resize(self.b + 2, rehash);
        } else if self.is_loose() {
            // Go would wait for an overflow bucket for each bucket. By then, as keys turn over,
            // chance has doubled every small table too.
            let _ = self.resize(self.b, rehash);
        }
        // Otherwise each overwrite would come here, until a new key did this.
        if self.has_allocated() {
            self.renew_room();
        }
    }

    #[inline]
    fn growth_is_due(&self) -> bool {
        (self.overloaded_by_one_more() || self.has_too_many_overflows())
            && self.flags & GROWING == 0
    }

    /// Allocates the first array, or starts a growth and does this write's share of it.
    #[cold]
    #[inline(never)]
    pub(super) fn make_room(&mut self, hash: u64, rehash: impl Fn(&K) -> u64) {
        self.allocate();
        // A small table's growth ends within this write, and the next can then be due.
        while self.growth_is_due() {
            self.start_growth(!self.overloaded_by_one_more());
            self.grow_work(hash, &rehash);
        }
        self.renew_room();
    }

    /// Works out `room` afresh, for a table that has allocated.
    fn renew_room(&mut self) {
        if !self.has_too_many_overflows() {
            self.room = self.prefault_step().min(load_limit(self.b));
        }
    }

    fn start_growth(&mut self, same_size: bool) {
        let b = self.b + u8::from(!same_size);
        let array = Self::new_array(b);
        let buckets = Bucket::at(array.start());
        let store = self.store();
        store.old = Some(std::mem::replace(&mut store.current, array));
        store.nevacuate = 0;
        (self.buckets, self.b, self.mask, self.room) = (buckets, b, (1 << b) - 1, 0);
        self.flags = if same_size {
            GROWING | SAME_SIZE_GROW
        } else {
            GROWING
        };
        self.noverflow = 0;
    }

    /// Whether the array is larger than a core's own caches are likely to be.
    #[inline]
    pub(crate) fn outgrows_cache(&self) -> bool {
        self.mask > (512 << 10) / Bucket::<K, V>::LAYOUT.size()
    }

    #[inline]
    pub(crate) fn is_growing(&self) -> bool {
        self.flags & GROWING != 0
    }

    /// Does all that is left of a growth.
    #[inline(never)]
    pub(crate) fn finish_growth(&mut self, rehash: impl Fn(&K) -> u64) {
        self.prefault(self.count);
        self.hurry_growth(usize::MAX, rehash);
    }

    /// One write's share: its own old bucket, and the first that is still waiting.
    #[inline(never)]
    pub(super) fn grow_work(&mut self, hash: u64, rehash: impl Fn(&K) -> u64) {
        let Some((old, mut mark)) = self.growth() else {
            return self.dismantle_old();
        };
        let (old_buckets, old_len) = (Bucket::<K, V>::at(old.start()), old.len());
        let own = hash as usize & (old_len - 1);
        // SAFETY: the indexes are in the old array, and none below the mark is read.
        unsafe {
            let is_done = |index| old_buckets.add(index).tophashes().evacuated();
            // Go takes the write's own bucket first. The other order ends in the same state, and
            // gives that bucket, which is far away, the time to arrive.
            let (mut index, mut steps) = (mark, if own < mark { 1 } else { 2 });
            if own > mark {
                old_buckets.add(own).prefetch_whole(Intent::Write);
                self.buckets.add(own).prefetch_whole(Intent::Write);
                self.head_for((own + old_len) as u64)
                    .prefetch_whole(Intent::Write);
            }
            while steps > 0 {
                steps -= 1;
                if !is_done(index) {
                    self.evacuate(old_buckets.add(index), index, &rehash);
                }
                if steps > 0 && own > mark {
                    index = own;
                    continue;
                }
                mark += 1;
                let stop = old_len.min(mark + MAX_SKIP);
                while mark != stop && is_done(mark) {
                    mark += 1;
                }
                self.move_mark(mark);
                if mark == old_len {
                    self.flags = DISMANTLING;
                    return self.dismantle_old();
                }
                index = mark;
            }
            if let Some(overflow) = old_buckets.add(mark).overflow() {
                overflow.prefetch_whole(Intent::Write);
            }
        }
    }

    /// Moves a chain's entries to their new chains. Every key is hashed before any moves, so a
    /// hasher that panics changes nothing, and the keys' cache misses overlap.
    ///
    /// # Safety
    /// `head` is the unevacuated old bucket `index`.
    #[inline(always)]
    unsafe fn evacuate(&mut self, head: Bucket<K, V>, index: usize, rehash: &impl Fn(&K) -> u64) {
        // The hash bit that tells Y from X. A same-size growth has none.
        let new_bit = if self.flags & SAME_SIZE_GROW != 0 {
            0
        } else {
            1usize << (self.b - 1)
        };
        // SAFETY: the chain is live, and both new indexes are below 2^b. Their chains are empty
        // until now, and nothing unwinds between an entry's copy and the mark on its old cell.
        unsafe {
            let targets = [index, index + new_bit].map(|index| self.buckets.add(index).cell(0));

            let upper_cells = |bucket: Bucket<K, V>| {
                let cells = bucket.tophashes().full().filter(|_| new_bit != 0);
                let is_upper = |at| rehash(bucket.cell(at).key().as_ref()) as usize & new_bit != 0;
                Cells(cells.map(|at| u8::from(is_upper(at)) << at).sum())
            };
            let mut upper = upper_cells(head);
            let mut later_uppers = SmallVec::<[Cells; 8]>::new();
            for bucket in successors(head.overflow(), |bucket| bucket.overflow()) {
                later_uppers.push(upper_cells(bucket));
            }

            let (mut bucket, mut later_uppers) = (head, later_uppers.iter());
            let [mut x, mut y] = targets;
            loop {
                let full = bucket.tophashes().full();
                for at in full {
                    // Which way an entry goes is a coin toss, which no branch would predict.
                    let goes_up = upper.contains(at);
                    let mut target = select_unpredictable(goes_up, y, x);
                    if target.index == CELLS {
                        cold_path();
                        target = self.link_overflow(target.bucket).cell(0);
                        if goes_up { y = target } else { x = target }
                    }
                    bucket.cell(at).copy_to(target);
                    x.index += usize::from(!goes_up);
                    y.index += usize::from(goes_up);
                }
                bucket.set_tophashes(Tophashes::evacuation_marks(full, upper));
                let Some((next, next_upper)) = bucket.overflow().zip(later_uppers.next()) else {
                    return;
                };
                (bucket, upper) = (next, *next_upper);
            }
        }
    }

    /// # Safety
    /// Every old bucket below `mark` has been evacuated.
    #[inline]
    unsafe fn move_mark(&mut self, mark: usize) {
        let store = self.store();
        store.nevacuate = mark;
        if let Some(old) = &mut store.old {
            // SAFETY: no bucket below the mark is read again.
            unsafe { old.release_front(mark, Bucket::<K, V>::LAYOUT) };
        }
    }

    fn dismantle_old(&mut self) {
        let old = &mut self.store().old;
        // SAFETY: the growth has ended, and nothing looks at the old array without `GROWING`.
        let free_a_piece = |old: &mut Array| unsafe { old.dismantle_piece() };
        if !old.as_mut().is_some_and(free_a_piece) {
            *old = None;
            self.flags = 0;
            self.shed_store();
        }
    }
}
