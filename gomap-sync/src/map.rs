//! [`SyncMap`] and the methods that are its own.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::atomic::Ordering::Relaxed;
use gomap_core::{Equivalent, RandomState};

use crate::clock::{Proof, Section};
use crate::raw::{IfAbsent, RawMap};
use crate::write::{Change, matching};
use crate::{KeyState, Pinned, Stats};

/// Go's `sync.Map`: a table that is read with no lock, and a second one for new keys.
///
/// Most of its methods are those of [`ConcurrentMap`](crate::ConcurrentMap), which it implements
/// for values that are `Clone`: a value that is replaced may still have readers, so the caller
/// gets a copy. [`store`](Self::store), [`delete`](Self::delete) and [`pin`](Self::pin) copy
/// nothing. The [crate's guide](crate) maps Go's names to these.
#[doc(alias = "sync.Map")]
pub struct SyncMap<K, V, S = RandomState> {
    pub(crate) raw: RawMap<K, V, S>,
}

impl<K, V, S> SyncMap<K, V, S> {
    /// An empty map with room for `hint` entries in its first `dirty`, and this hasher.
    #[inline]
    #[must_use]
    pub fn with_capacity_and_hasher(hint: usize, hasher: S) -> Self {
        Self {
            raw: RawMap::new(hint, hasher),
        }
    }

    /// The number of entries. It takes no lock, and is exact unless a write is under way.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether there are no entries.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A view that lends keys and values instead of copying them.
    #[inline]
    pub fn pin(&self) -> Pinned<'_, K, V, S> {
        Pinned::new(self)
    }

    /// The sizes of the two tables, and counts of misses and promotions. All are kept under the
    /// mutex, so a read of a key in `read` pays nothing for them.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.raw.stats()
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> SyncMap<K, V, S> {
    #[inline(always)]
    pub(crate) fn hash<Q: Hash + ?Sized>(&self, key: &Q) -> u64 {
        self.raw.hasher.hash_one(key)
    }

    /// Go's `Load`.
    #[inline(always)]
    pub(crate) fn load<'p, Q: Equivalent<K> + ?Sized>(
        &'p self,
        proof: Proof<'p>,
        hash: u64,
        key: &Q,
    ) -> Option<(&'p K, &'p V)> {
        (self.raw.find(proof, hash, matching(key), IfAbsent::Miss)?).pair(proof)
    }

    /// Sets the value for `key`. Unlike `insert`, it does not copy the old one.
    #[doc(alias = "Store")]
    #[inline]
    #[track_caller]
    pub fn store(&self, key: K, value: V) {
        let hash = self.hash(&key);
        (self.raw).write(|writing| drop(self.raw.put(writing, hash, (key, value), true)));
    }

    /// Removes `key`, and tells whether it was there. Unlike `remove`, it does not copy the value.
    #[doc(alias = "Delete")]
    #[inline]
    #[track_caller]
    pub fn delete<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        let hash = self.hash(key);
        (self.raw).write(|writing| self.raw.take(writing, hash, matching(key)).is_some())
    }

    /// The value for `key` and `true`; or, if it was absent, `value`, now stored, and `false`.
    ///
    /// ```
    /// let owners = gomap_sync::SyncMap::new();
    /// assert_eq!(owners.load_or_store("lock", 1), (1, false));
    /// assert_eq!(owners.load_or_store("lock", 2), (1, true));
    /// ```
    #[doc(alias = "LoadOrStore")]
    #[inline]
    #[track_caller]
    pub fn load_or_store(&self, key: K, value: V) -> (V, bool)
    where
        V: Clone,
    {
        let hash = self.hash(&key);
        self.raw.write(|writing| {
            let read = self.raw.snapshot(writing.proof);
            let entry = read.find(hash, matching(&key));
            if let Some((_, present)) = entry.and_then(|entry| entry.pair(writing.proof)) {
                return (present.clone(), true);
            }
            match self.raw.put(writing, hash, (key, value.clone()), false) {
                Ok(_) => (value, false),
                Err((_, _, present)) => (present.clone(), true),
            }
        })
    }

    /// Sets the value for `key` to `new` if it equals `old`, and tells whether it did.
    ///
    /// ```
    /// let states = gomap_sync::SyncMap::from([("job", "queued")]);
    /// assert!(states.compare_and_swap("job", &"queued", "running"));
    /// assert!(!states.compare_and_swap("job", &"queued", "cancelled"));
    /// ```
    #[doc(alias = "CompareAndSwap")]
    #[inline]
    #[track_caller]
    pub fn compare_and_swap<Q: Hash + Equivalent<K> + ?Sized>(
        &self,
        key: &Q,
        old: &V,
        new: V,
    ) -> bool
    where
        V: PartialEq,
    {
        let hash = self.hash(key);
        self.raw.write(|writing| {
            let proof = writing.proof;
            let Some(entry) = self.raw.find(proof, hash, matching(key), IfAbsent::Miss) else {
                return false;
            };
            let mut new = Some(new);
            loop {
                let seen = entry.load(proof);
                let deciding = self.raw.deciding();
                if seen.value() != Some(old) {
                    return false;
                }
                drop(deciding);
                match self.raw.exchange(writing, entry, &seen, new) {
                    Ok(()) => return true,
                    Err(unused) => new = unused,
                }
            }
        })
    }

    /// Removes `key` if its value equals `old`, and tells whether it did.
    #[doc(alias = "CompareAndDelete")]
    #[inline]
    #[track_caller]
    pub fn compare_and_delete<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q, old: &V) -> bool
    where
        V: PartialEq,
    {
        let hash = self.hash(key);
        let decide = |value: &V| Change::delete_if(value == old);
        (self.raw)
            .write(|writing| (self.raw.change(writing, hash, matching(key), decide)).is_some())
    }

    /// Removes every entry, in one atomic step.
    #[doc(alias = "Clear")]
    #[track_caller]
    pub fn clear(&self) {
        self.raw.write(|writing| {
            self.raw.clear(writing);
            self.raw.sweeps.fetch_add(1, Relaxed);
        });
    }

    /// Drops deleted keys and replaced values now, and leaves one table of the least size.
    ///
    /// It waits for calls that other threads are in the middle of, for about 0.2 s at most. What
    /// a [`Pinned`] view or a closure may still be looking at is left to later writes.
    #[track_caller]
    pub fn shrink_to_fit(&self) {
        self.raw.shrink_to_fit();
    }

    /// Promotes `dirty` now, so that no read of the keys so far takes the mutex. Call it after
    /// filling a map to spare the misses that would bring that about.
    pub fn promote(&self) {
        self.raw.complete_snapshot(Section::brief().proof());
    }

    /// Where `key` is in its life. Asking counts no miss.
    #[must_use]
    pub fn key_state<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> KeyState {
        (self.raw).key_state(Section::brief().proof(), self.hash(key), matching(key))
    }
}
