//! Copying a table cell for cell, a growth under way included, so that no key is hashed.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::pool::Pool;
use super::store::blank;
use super::tophash::MIN_TOPHASH;
use super::{Bucket, Cell, GROWING, SAME_SIZE_GROW, Table};

impl<K: Clone, V: Clone> Clone for Table<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        if self.count == 0 {
            Self::new()
        } else if self.is_lone_bucket() {
            self.clone_lone_bucket()
        } else if is_primitive::<K>() && is_primitive::<V>() && self.is_bare() {
            // SAFETY: both conditions have just been checked.
            unsafe { self.copy_bare_array() }.repacked()
        } else {
            self.clone_arrays().repacked()
        }
    }
}

/// Whether `T` is known to be cloned by copying its bytes. Stable Rust cannot ask if it is `Copy`.
#[inline(always)]
fn is_primitive<T>() -> bool {
    macro_rules! is_one_of {
        ($($primitive:ty),*) => { $(typeid::of::<T>() == typeid::of::<$primitive>())||* };
    }
    is_one_of!(
        u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
    ) || is_one_of!(f32, f64, bool, char, ())
}

impl<K: Clone, V: Clone> Table<K, V> {
    /// Copies the array as one block, and points its links into the copy.
    ///
    /// # Safety
    /// The table is bare, and its keys and values are primitives.
    #[inline(never)]
    unsafe fn copy_bare_array(&self) -> Self {
        let used = self.mask + 1 + usize::from(self.noverflow);
        // SAFETY: a table of the same B is bare too, and has as many buckets. The copy is untyped,
        // so empty cells may be uninitialised. A bare table's links all lead into its one block.
        unsafe {
            let mut copy = Self::with_b_unblanked(self.b);
            let (source, target) = (self.buckets.start(), copy.buckets);
            source.copy_to_nonoverlapping(target.start(), used * Bucket::<K, V>::LAYOUT.size());
            // Each spare in use has one link to it.
            let (mut links, mut index) = (self.noverflow, 0);
            while links > 0 && index < used {
                if let Some(next) = self.buckets.add(index).overflow() {
                    let next = target.byte_add(next.start().offset_from_unsigned(source));
                    target.add(index).set_overflow(Some(next));
                    links -= 1;
                }
                index += 1;
            }
            (copy.count, copy.noverflow) = (self.count, self.noverflow);
            copy
        }
    }

    /// Gives an empty copy just the slots that it needs. Failing that, its pool grows as usual.
    #[inline]
    fn start_pool(&mut self, count: usize) {
        if Self::POOLED {
            self.store().pool = Pool::try_with_slots::<V>(count).unwrap_or_default();
        }
    }

    #[inline]
    fn clone_lone_bucket(&self) -> Self {
        let mut copy = Self::with_b(0);
        copy.start_pool(self.count);
        let target = copy.buckets;
        // SAFETY: both tables have allocated, and the copy is empty.
        unsafe { Copier::to(&mut copy).bucket(self.buckets, target) };
        copy
    }

    #[inline(never)]
    fn clone_arrays(&self) -> Self {
        // SAFETY: `chains` blanks each bucket before it reads it.
        let mut copy = unsafe { Self::with_b_unblanked(self.b) };
        copy.prefault(self.count);
        copy.start_pool(self.count);
        let target = copy.buckets;
        // SAFETY: each pair of arrays has one size, no old bucket below the mark is read, and the
        // copy's flags let its `Drop` find every entry that is counted.
        unsafe {
            let link = |copy: &mut Self, last| copy.link_overflow(last);
            Copier::to(&mut copy).chains(self.buckets, target, 0..self.mask + 1, link);
            if let Some((old, mark)) = self.growth() {
                let array = Self::new_array(self.class_bits());
                let (source, target) = (Bucket::at(old.start()), Bucket::at(array.start()));
                let store = copy.store();
                (store.old, store.nevacuate) = (Some(array), mark);
                copy.flags = self.flags & (GROWING | SAME_SIZE_GROW);
                Copier::to(&mut copy).chains(source, target, mark..old.len(), |copy, last| {
                    let old = copy.store().old.as_mut().expect("it was just made");
                    let next = Bucket::at(old.overflow_bucket(Bucket::<K, V>::LAYOUT));
                    last.set_overflow(Some(next));
                    next
                });
            }
        }
        if !copy.is_bare() {
            // A large table's count is a sample, which the copy has drawn anew.
            copy.noverflow = self.noverflow;
        }
        copy
    }
}

/// Clones entries into a table. It counts them in a register, and adds that up even if a `clone`
/// panics.
///
/// Each method needs a live source, and a target that is empty and belongs to the copy.
struct Copier<'a, K, V> {
    copy: &'a mut Table<K, V>,
    landed: usize,
}

impl<'a, K: Clone, V: Clone> Copier<'a, K, V> {
    #[inline]
    fn to(copy: &'a mut Table<K, V>) -> Self {
        Self { copy, landed: 0 }
    }

    /// Leaves the tophash to the caller. Until then, an entry that a panic must drop has a stand-in.
    #[inline]
    unsafe fn cell(&mut self, source: Cell<K, V>, target: Cell<K, V>) {
        // SAFETY: the source is filled, and the target empty.
        unsafe {
            let (key, value) = source.pair();
            self.copy.give_slot(target);
            target.write(key.clone(), value.clone());
            if Table::<K, V>::ENTRIES_NEED_DROP {
                target.set_tophash(MIN_TOPHASH);
            }
        }
        self.landed += 1;
    }

    #[inline]
    unsafe fn bucket(&mut self, source: Bucket<K, V>, target: Bucket<K, V>) {
        // SAFETY: the caller's promise, and the cells that end up marked have been filled.
        unsafe {
            let tophashes = source.tophashes();
            for at in tophashes.full() {
                self.cell(source.cell(at), target.cell(at));
            }
            target.set_tophashes(tophashes);
        }
    }

    /// Clones the chains with these `indexes`, which lie in both arrays. `link` adds an overflow
    /// bucket to a chain of the target.
    #[inline]
    unsafe fn chains(
        mut self,
        source: Bucket<K, V>,
        target: Bucket<K, V>,
        indexes: Range<usize>,
        link: impl Fn(&mut Table<K, V>, Bucket<K, V>) -> Bucket<K, V>,
    ) {
        let mut batch = MaybeUninit::uninit();
        for first in indexes.clone().step_by(Bucket::<K, V>::BATCH) {
            let buckets = Bucket::<K, V>::BATCH.min(indexes.end - first);
            // SAFETY: the buckets are in both arrays, and get their tophashes once they are filled.
            unsafe {
                let (source, target) = (source.add(first), target.add(first));
                for at in 0..source.list(buckets, &mut batch) {
                    self.cell(source.listed(&batch, at), target.listed(&batch, at));
                }
                for index in 0..buckets {
                    let (mut from, mut to) = (source.add(index), target.add(index));
                    // This wipes the stand-ins of entries that are counted, so nothing may unwind
                    // before the next line marks them again.
                    blank(to, 1);
                    to.set_tophashes(from.tophashes());
                    while let Some(next) = from.overflow() {
                        (from, to) = (next, link(self.copy, to));
                        self.bucket(from, to);
                    }
                }
            }
        }
    }
}

impl<K, V> Drop for Copier<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        self.copy.count += self.landed;
    }
}
