//! Incremental growth: when it starts, and how old buckets are evacuated.

use smallvec::SmallVec;

use super::tophash::{EVACUATED_EMPTY, EVACUATED_X, Tophashes};
use super::{Array, Bucket, CELLS, DISMANTLING, GROWING, SAME_SIZE_GROW, Store, Table, load_limit};

/// The most already evacuated buckets that one write skips.
const MAX_SKIP: usize = 1024;

impl<K, V> Table<K, V> {
    #[inline]
    fn overloaded_by_one_more(&self) -> bool {
        self.count >= load_limit(self.b)
    }

    #[inline]
    fn growth_is_due(&self) -> bool {
        let too_many_overflows = self.noverflow >> self.b.min(15) != 0;
        (self.overloaded_by_one_more() || too_many_overflows) && self.flags & GROWING == 0
    }

    /// Whether a new key must wait for [`make_room`](Self::make_room).
    #[inline]
    pub(super) fn needs_room(&self) -> bool {
        self.store.is_none() || self.growth_is_due()
    }

    /// Allocates the first array, or starts a growth and does this write's share of it.
    #[cold]
    #[inline(never)]
    pub(super) fn make_room(&mut self, hash: u64, rehash: &impl Fn(&K) -> u64) {
        self.allocate();
        // A small table's growth ends within this write, and the next can then be due.
        while self.growth_is_due() {
            self.start_growth(!self.overloaded_by_one_more());
            self.grow_work(hash, rehash);
        }
    }

    /// Allocates the first array, if that is still to do.
    pub(super) fn allocate(&mut self) {
        if self.store.is_none() {
            self.install(Array::new(self.b, Bucket::<K, V>::LAYOUT));
        }
    }

    fn start_growth(&mut self, same_size: bool) {
        let b = self.b + u8::from(!same_size);
        let array = Array::new(b, Bucket::<K, V>::LAYOUT);
        let buckets = Bucket::at(array.start());
        let store = self.store();
        store.old = Some(std::mem::replace(&mut store.current, array));
        store.nevacuate = 0;
        self.buckets = buckets;
        self.b = b;
        self.flags = if same_size {
            GROWING | SAME_SIZE_GROW
        } else {
            GROWING
        };
        self.noverflow = 0;
    }

    #[inline]
    fn store(&mut self) -> &mut Store {
        self.store
            .as_mut()
            .expect("a table that grows has allocated")
    }

    /// One write's share: its own old bucket, then the first that is still waiting.
    #[inline(never)]
    pub(super) fn grow_work(&mut self, hash: u64, rehash: &impl Fn(&K) -> u64) {
        let Some((old, _)) = self.growth() else {
            return self.dismantle_old();
        };
        self.evacuate(hash as usize & (old.len() - 1), rehash);
        if let Some((_, nevacuate)) = self.growth() {
            self.evacuate(nevacuate, rehash);
        }
    }

    /// Evacuates one old bucket if that is still to do, and moves the mark if it was there.
    fn evacuate(&mut self, index: usize, rehash: &impl Fn(&K) -> u64) {
        if let Some(head) = self.unevacuated(index as u64) {
            // SAFETY: `head` is old bucket `index`, and still holds its entries.
            unsafe { self.move_chain(head, index, rehash) };
        }
        if index == self.store().nevacuate {
            self.advance_mark();
        }
    }

    /// Copies the chain's entries to their new chains, and only then marks the old cells, so
    /// that a hasher that panics leaves every entry where it was.
    ///
    /// # Safety
    /// `head` is the unevacuated old bucket `index`.
    #[inline]
    unsafe fn move_chain(&mut self, head: Bucket<K, V>, index: usize, rehash: &impl Fn(&K) -> u64) {
        // The hash bit that tells Y from X. A same-size growth has none.
        let new_bit = if self.flags & SAME_SIZE_GROW != 0 {
            0
        } else {
            1usize << (self.b - 1)
        };
        // SAFETY: both indexes are below 2^b, and their chains are empty until this ends. Each
        // entry is marked as filled in one place only, once the marks or `Undo` have been written.
        unsafe {
            let heads = [self.buckets.add(index), self.buckets.add(index + new_bit)];
            let undo = Undo(heads);
            let mut targets = heads.map(|bucket| Target {
                bucket,
                tophashes: 0,
                used: 0,
            });
            let mut marks = SmallVec::<[Tophashes; 4]>::new();
            for bucket in head.chain() {
                let tophashes = bucket.tophashes();
                let mut marked = Tophashes::splat(EVACUATED_EMPTY);
                for at in tophashes.full() {
                    let cell = bucket.cell(at);
                    let upper = new_bit != 0 && rehash(cell.key().as_ref()) as usize & new_bit != 0;
                    let target = &mut targets[usize::from(upper)];
                    if target.used == CELLS {
                        target.bucket.set_tophashes(Tophashes(target.tophashes));
                        *target = Target {
                            bucket: self.link_overflow(target.bucket),
                            tophashes: 0,
                            used: 0,
                        };
                    }
                    cell.copy_to(target.bucket.cell(target.used));
                    target.tophashes |= u64::from(tophashes.get(at)) << (target.used * 8);
                    target.used += 1;
                    marked = marked.with(at, EVACUATED_X + u8::from(upper));
                }
                marks.push(marked);
            }
            std::mem::forget(undo);
            // Y first: in a same-size growth it is X's bucket, with nothing in it.
            for target in targets.iter().rev() {
                if new_bit != 0 || target.used != 0 {
                    target.bucket.set_tophashes(Tophashes(target.tophashes));
                }
            }
            for (bucket, marked) in head.chain().zip(&marks) {
                bucket.set_tophashes(*marked);
            }
        }
    }

    fn advance_mark(&mut self) {
        let Store {
            old: Some(old),
            nevacuate,
            ..
        } = self.store()
        else {
            return;
        };
        *nevacuate += 1;
        let stop = old.len().min(*nevacuate + MAX_SKIP);
        let buckets = Bucket::<K, V>::at(old.start());
        // SAFETY: the buckets read are in the old array, and the ones released are below the mark.
        unsafe {
            while *nevacuate != stop && buckets.add(*nevacuate).tophashes().evacuated() {
                *nevacuate += 1;
            }
            old.release_front(*nevacuate, Bucket::<K, V>::LAYOUT);
        }
        if *nevacuate == old.len() {
            self.flags = DISMANTLING;
            self.dismantle_old();
        }
    }

    fn dismantle_old(&mut self) {
        let old = &mut self.store().old;
        // SAFETY: the growth has ended, and nothing looks at the old array without `GROWING`.
        let more_to_do = unsafe { old.as_mut().is_some_and(|old| old.dismantle_piece()) };
        if !more_to_do {
            *old = None;
            self.flags = 0;
        }
    }
}

/// The bucket that an evacuation is filling, and the tophashes that it will get.
struct Target<K, V> {
    bucket: Bucket<K, V>,
    tophashes: u64,
    used: usize,
}

/// Empties the two new chains again if an evacuation unwinds.
struct Undo<K, V>([Bucket<K, V>; 2]);

impl<K, V> Drop for Undo<K, V> {
    #[cold]
    fn drop(&mut self) {
        for head in self.0 {
            // SAFETY: the chain is live, and holds only copies of entries that are still marked
            // in the old array. Its overflow buckets stay in their slab, empty.
            unsafe {
                head.chain()
                    .for_each(|bucket| bucket.set_tophashes(Tophashes::EMPTY));
                head.set_overflow(None);
            }
        }
    }
}
