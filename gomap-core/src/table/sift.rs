//! Many lookups at once, in passes that leave the processor nothing to guess.
//!
//! A single search branches on whether a tophash matches, and on whether the chain goes on. Both
//! are often a toss-up, and a wrong guess also throws away the searches that had begun behind it.
//! Here the keys are first sorted into lists, and each list has one likely outcome.

use std::hint::{assert_unchecked, cold_path, select_unpredictable};
use std::mem::MaybeUninit;

use super::hint::{Intent, prefetch};
use super::tophash::{Cells, Needle};
use super::{Bucket, Hint, Table};

/// The most keys that [`Hint::find_each`] takes.
pub const RUN: usize = if cfg!(loom) { 2 } else { 64 };

/// Something for each key of a run.
struct PerKey<T>([MaybeUninit<T>; RUN]);

impl<T: Copy> PerKey<T> {
    const UNSET: Self = Self([MaybeUninit::uninit(); RUN]);

    /// # Safety
    /// `at` is below [`RUN`].
    #[inline(always)]
    unsafe fn set(&mut self, at: usize, item: T) {
        // SAFETY: the caller's promise.
        unsafe { self.0.get_unchecked_mut(at) }.write(item);
    }

    /// # Safety
    /// `at` has been set.
    #[inline(always)]
    unsafe fn get(&self, at: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.get_unchecked(at).assume_init() }
    }
}

impl Hint {
    /// Calls `found` with the value, if any, for each of `hashes`, in no set order. Each closure is
    /// told which of them it is about, and `hint_for` names the array to search.
    ///
    /// # Safety
    /// As for [`find`](Self::find), for each hint.
    ///
    /// # Panics
    /// If there are over [`RUN`] hashes.
    #[inline(always)]
    pub unsafe fn find_each<'a, K: 'a, V: 'a>(
        hashes: &[u64],
        mut hint_for: impl FnMut(usize) -> Self,
        is_key: impl Fn(usize, &K) -> bool,
        found: impl FnMut(usize, &'a V),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            sift(
                hashes,
                |at, hash| hint_for(at).head_for(hash),
                is_key,
                found,
            )
        }
    }
}

impl<K, V> Table<K, V> {
    /// Like [`Hint::find_each`], in this table.
    #[inline(always)]
    pub(crate) fn find_each<'a>(
        &'a self,
        hashes: &[u64],
        is_key: impl Fn(usize, &K) -> bool,
        found: impl FnMut(usize, &'a V),
    ) {
        // SAFETY: each chain is live, or is `Bucket::NONE`, and is borrowed with the table.
        unsafe { sift(hashes, |_, hash| self.chain_for(&hash), is_key, found) }
    }
}

/// Hashes up to [`RUN`] keys into `hashes`, and yields each hash in turn.
#[inline(always)]
pub fn hash_run<K>(
    keys: &[K],
    hashes: &mut [u64],
    hash_of: impl Fn(&K) -> u64,
) -> impl ExactSizeIterator<Item = u64> {
    keys.iter().zip(hashes).map(move |(key, hash)| {
        // The keys are read in bursts, which the processor does not take for a stream.
        prefetch(
            std::ptr::from_ref(key).wrapping_add(RUN).addr(),
            Intent::Read,
        );
        *hash = hash_of(key);
        *hash
    })
}

/// # Safety
/// Each chain that `chain_for` gives is fit for a shared [`search`](Bucket::search), for `'a`.
#[inline(always)]
unsafe fn sift<'a, K: 'a, V: 'a>(
    hashes: &[u64],
    mut chain_for: impl FnMut(usize, u64) -> Bucket<K, V>,
    is_key: impl Fn(usize, &K) -> bool,
    mut found: impl FnMut(usize, &'a V),
) {
    assert!(hashes.len() <= RUN);
    let (mut buckets, mut matches) = (PerKey::<Bucket<K, V>>::UNSET, PerKey::<Cells>::UNSET);
    // Lists of places in the run. Each is written past its end, which moves on only to keep one.
    let (mut likely, mut others) = (PerKey::<u8>::UNSET, PerKey::<u8>::UNSET);
    // SAFETY: the chains are live, and a cell that matches is filled. Each list has a place at most
    // once, so it stays below `RUN`, and is read only as far as it has been counted. Every place
    // has a bucket, and those in `likely` have a match, whose cell an append leaves as it is.
    unsafe {
        for (at, hash) in hashes.iter().enumerate() {
            let head = chain_for(at, *hash);
            head.prefetch_whole(Intent::Read);
            buckets.set(at, head);
        }

        let mut matched = 0;
        for (at, hash) in hashes.iter().enumerate() {
            let cells = (buckets.get(at).shared_tophashes()).matching(Needle::of(*hash));
            matches.set(at, cells);
            likely.set(matched, at as u8);
            others.set(at - matched, at as u8);
            matched += usize::from(cells.0 != 0);
        }

        // A key that matched nothing is absent, unless its chain goes on.
        let mut unsettled = 0;
        for place in 0..hashes.len() - matched {
            let at = others.get(place);
            let head = buckets.get(at.into());
            let next = head.overflow_in_use::<true>(head.shared_tophashes());
            let bucket = select_unpredictable(next.is_some(), next, Some(head)).unwrap_unchecked();
            bucket.prefetch_whole(Intent::Read);
            buckets.set(at.into(), bucket);
            others.set(unsettled, at);
            unsettled += usize::from(next.is_some());
        }

        // A key that matched is nearly always in the first cell that did.
        for place in 0..matched {
            let at = usize::from(likely.get(place));
            assert_unchecked(at < hashes.len());
            let cell = matches.get(at).first().unwrap_unchecked();
            let (key, value) = buckets.get(at).cell(cell).pair();
            if is_key(at, key) {
                found(at, value);
            } else {
                cold_path();
                others.set(unsettled, at as u8);
                unsettled += 1;
            }
        }

        for place in 0..unsettled {
            let at = usize::from(others.get(place));
            if let Some(cell) = buckets
                .get(at)
                .search::<true>(hashes[at], |key| is_key(at, key))
            {
                found(at, cell.pair().1);
            }
        }
    }
}
