//! Copying a table cell for cell, a growth under way included, so that no key is hashed.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::pool::Pool;
use super::store::blank;
use super::tophash::MIN_TOPHASH;
use super::{Bucket, Cell, GROWING, SAME_SIZE_GROW, Table};

/// The buckets that are copied at once. They are still in cache when their links are read.
const BLOCK: usize = 512;
/// The links that are tested with one branch, since few chains have a second bucket.
const GROUP: usize = 8;

impl<K: Clone, V: Clone> Clone for Table<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        if self.count == 0 {
            Self::new()
        } else if self.is_lone_bucket() {
            self.clone_lone_bucket()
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
        // SAFETY: `chains` writes each bucket before it reads it.
        let mut copy = unsafe { Self::with_b_unblanked(self.b) };
        copy.prefault(self.count);
        copy.start_pool(self.count);
        let target = copy.buckets;
        // SAFETY: each pair of arrays has one size, no old bucket below the mark is read, and the
        // copy's flags let its `Drop` find every entry that is counted.
        unsafe {
            let link = |copy: &mut Self, last| copy.link_overflow(last);
            let mut copier = Copier::to(&mut copy);
            if self.is_bare() {
                // Each spare in use has one link to it.
                copier.links_left = self.noverflow.into();
            }
            copier.chains(self.buckets, target, 0..self.mask + 1, link);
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
        // Chains that are copied as bytes go uncounted.
        copy.count = self.count;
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
    /// No fewer than the overflow buckets that are still to be copied.
    links_left: usize,
}

impl<'a, K: Clone, V: Clone> Copier<'a, K, V> {
    #[inline]
    fn to(copy: &'a mut Table<K, V>) -> Self {
        Self {
            copy,
            landed: 0,
            links_left: usize::MAX,
        }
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
        if is_primitive::<K>() && is_primitive::<V>() {
            // SAFETY: the caller's promise, and the types have just been checked.
            return unsafe { self.chains_as_bytes(source, target, indexes, link) };
        }
        let mut batch = MaybeUninit::uninit();
        for piece in pieces(indexes, Bucket::<K, V>::BATCH) {
            let (first, buckets) = (piece.start, piece.len());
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

    /// Like [`chains`](Self::chains), for keys and values that are primitives. It counts nothing.
    #[inline]
    unsafe fn chains_as_bytes(
        mut self,
        source: Bucket<K, V>,
        target: Bucket<K, V>,
        indexes: Range<usize>,
        link: impl Fn(&mut Table<K, V>, Bucket<K, V>) -> Bucket<K, V>,
    ) {
        // SAFETY: the caller's promise. The copies are untyped, so empty cells may be uninitialised.
        // `link` replaces each pointer into the source that comes with them, and follows none.
        // Once `links_left` is 0, every pointer still to be copied is null.
        unsafe {
            let copy = |from: Bucket<K, V>, to: Bucket<K, V>, buckets: usize| {
                let bytes = buckets * Bucket::<K, V>::LAYOUT.size();
                from.start().copy_to_nonoverlapping(to.start(), bytes);
            };
            let link_of = |index| source.add(index).overflow();
            let link_bits = |index| link_of(index).map_or(0, |next| next.start().addr());
            for block in pieces(indexes, BLOCK) {
                let first = block.start;
                copy(source.add(first), target.add(first), block.len());
                for group in pieces(block, GROUP) {
                    if self.links_left == 0 {
                        break;
                    }
                    let all_links =
                        || (0..GROUP).fold(0, |all, at| all | link_bits(group.start + at));
                    if group.len() == GROUP && all_links() == 0 {
                        continue;
                    }
                    for index in group {
                        let (mut from, mut to) = (source.add(index), target.add(index));
                        while let Some(next) = from.overflow() {
                            (from, to) = (next, link(self.copy, to));
                            copy(from, to, 1);
                            self.links_left -= 1;
                        }
                    }
                }
            }
        }
    }
}

/// `range` in pieces of `len`, of which the last may be shorter.
#[inline]
fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    (range.step_by(len)).map(move |first| first..end.min(first + len))
}

impl<K, V> Drop for Copier<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        self.copy.count += self.landed;
    }
}
