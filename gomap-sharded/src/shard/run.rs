//! A run of lookups across all shards, for which a marked reader shows itself only once.

use std::hint::cold_path;
use std::marker::PhantomData;

use gomap_core::shared::{Hint, RUN, Table, hash_run};

use super::Signpost;
use crate::lock::{Creditor, Outermost, Run, places};
use crate::spread::index_among;

/// The signposts of all the shards that a map has spread into.
pub(crate) struct Signposts<'a, K, V>(&'a [Signpost], PhantomData<&'a Table<K, V>>);

impl<'a, K, V> Signposts<'a, K, V> {
    /// # Safety
    /// Each is [paired](super::Posted::new) with a `Shard<K, V>`. There are from 1 to `MAX_SHARDS`.
    #[inline(always)]
    pub(crate) unsafe fn new(signposts: &'a [Signpost]) -> Self {
        Self(signposts, PhantomData)
    }

    #[inline(always)]
    fn for_hash(&self, hash: u64) -> &Signpost {
        // SAFETY: the index is masked with one less than their number, which is not zero.
        unsafe { self.0.get_unchecked(index_among(self.0.len(), hash)) }
    }

    /// Calls `found` with the place and value of each of up to [`RUN`] keys that is present. It
    /// passes over the keys of shards that it cannot enter, and returns their places as bits.
    #[inline(always)]
    pub(crate) fn find_each(
        &self,
        outermost: &mut Outermost<'_, impl Creditor>,
        keys: &[K],
        hash_of: impl Fn(&K) -> u64,
        found: impl FnMut(usize, &V),
    ) -> u64
    where
        K: Eq,
    {
        const { assert!(RUN <= u64::BITS as usize) };
        let hashes = &mut [0; RUN][..keys.len()];
        let marks = hash_run(keys, hashes, hash_of).map(|hash| &self.for_hash(hash).marks);
        let Some(run) = Run::begin(outermost, &self.0[0].marks, marks) else {
            return (0..keys.len()).map(|at| 1 << at).sum();
        };

        let mut passed = 0;
        let hint_for = |at: usize| {
            let signpost = self.for_hash(hashes[at]);
            if run.is_admitted(&signpost.marks)
                && let hint = signpost.hint()
                && !hint.array.is_null()
            {
                signpost.entries.with(|_| ());
                return hint;
            }
            cold_path();
            passed |= 1 << at;
            Table::<K, V>::new().hint()
        };
        // SAFETY: the run has listed each of these shards. Where it is admitted, the hint was exact
        // when the mark was set, and until the run ends writers only append. A new table's hint
        // holds for ever.
        unsafe {
            Hint::find_each(
                hashes,
                hint_for,
                |at, stored: &K| keys[at] == *stored,
                found,
            )
        };
        // This shows loom that the access lasts until the run ends.
        #[cfg(loom)]
        places(!passed)
            .take_while(|at| *at < hashes.len())
            .for_each(|at| self.for_hash(hashes[at]).entries.with(|_| ()));
        if passed == 0 {
            0
        } else {
            with_repeats(passed, hashes)
        }
    }
}

/// Adds the later places of each key that was passed over, lest they show an older value than it.
#[cold]
fn with_repeats(passed: u64, hashes: &[u64]) -> u64 {
    let repeats =
        |first: usize| (first..hashes.len()).filter(move |at| hashes[*at] == hashes[first]);
    (places(passed).flat_map(repeats)).fold(0, |bits, at| bits | 1 << at)
}

#[test]
fn only_the_later_places_of_a_key_are_added() {
    assert_eq!(with_repeats(0b000_0110, &[7, 7, 8, 9, 8, 7, 9]), 0b011_0110);
}
