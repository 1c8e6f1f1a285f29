//! The interface that the four shared maps have in common.

use std::hash::Hash;
use std::ops::ControlFlow;

use equivalent::Equivalent;

use crate::map::{Entry, rehash};
use crate::shared::{Locked, after_dropping, retain_with};

/// A map that threads share through `&self`. Changing strategy is changing one type.
///
/// Where the three safe maps wait, [`RacyMap`](crate::RacyMap) faults. A key is looked up by any
/// borrowed or [`Equivalent`] form. Walks and batches are atomic for each key, not as a whole.
///
/// # Calling back into a map
///
/// No call hands out a hidden lock.
///
/// - A read inside a reading closure works, even while writers wait. So does any call on another
///   map, and `len` anywhere.
/// - Any other call back into the same map, from a closure, `Hash`, `Eq` or `Clone`, either works
///   or panics at once with a message that names the cause, whatever the keys are.
/// - Old values are dropped outside the lock. A closure that panics leaves the map usable.
///
/// Two things can still deadlock: nesting two maps in opposite orders, and waiting inside a
/// closure for another thread that uses the map.
///
/// ```
/// use gomap_core::{ConcurrentMap, RacyMap};
///
/// fn count(tally: &impl ConcurrentMap<char, u32>, text: &str) {
///     for letter in text.chars() {
///         tally.compute(letter, |seen| Some(seen.unwrap_or(&0) + 1));
///     }
/// }
///
/// let tally = RacyMap::new();
/// count(&tally, "hello");
/// assert_eq!(tally.get(&'l'), Some(2));
/// ```
pub trait ConcurrentMap<K, V> {
    /// The type of [`iter`](Self::iter).
    type Iter<'a>: Iterator<Item = (K, V)>
    where
        Self: 'a,
        K: Clone,
        V: Clone;

    /// The type of [`keys`](Self::keys).
    type Keys<'a>: Iterator<Item = K>
    where
        Self: 'a,
        K: Clone;

    /// Looks at the value for `key` without copying it.
    #[track_caller]
    fn view<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        look: impl FnOnce(&V) -> R,
    ) -> Option<R>;

    /// A copy of the value for `key`.
    #[doc(alias = "Load")]
    #[inline]
    #[track_caller]
    fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V>
    where
        V: Clone,
    {
        self.view(key, V::clone)
    }

    /// A copy of the value for `key`, or the zero value if it is absent: Go's `m[key]`.
    #[inline]
    #[track_caller]
    fn get_or_zero<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> V
    where
        V: Clone + Default,
    {
        self.get(key).unwrap_or_default()
    }

    /// Whether `key` is present.
    #[inline]
    #[track_caller]
    fn contains_key<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.view(key, |_| ()).is_some()
    }

    /// Sets the value for `key` and returns the old one.
    #[doc(alias = "Swap")]
    #[track_caller]
    fn insert(&self, key: K, value: V) -> Option<V>;

    /// Inserts the entry if its key is absent.
    ///
    /// # Errors
    /// If the key is present, the entry comes back.
    #[track_caller]
    fn try_insert(&self, key: K, value: V) -> Result<(), (K, V)>;

    /// Removes `key` and returns its value.
    #[doc(alias = "LoadAndDelete")]
    #[inline]
    #[track_caller]
    fn remove<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V> {
        self.remove_if(key, |_| true)
    }

    /// Removes `key` if its value passes `test`, and returns the value if it did.
    #[track_caller]
    fn remove_if<Q: Hash + Equivalent<K> + ?Sized>(
        &self,
        key: &Q,
        test: impl FnMut(&V) -> bool,
    ) -> Option<V>;

    /// Changes a present value atomically. `SyncMap` runs `change` again if it loses a race.
    #[track_caller]
    fn update<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        change: impl FnMut(&mut V) -> R,
    ) -> Option<R>;

    /// The value for `key`, which `make` supplies if it is absent. Callers that race all get the
    /// same value.
    #[track_caller]
    fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V
    where
        V: Clone;

    /// Inserts, changes or removes `key` atomically: `change` is shown the value and returns the
    /// new one, as does the call. `SyncMap` runs `change` again if it loses a race.
    #[track_caller]
    fn compute(&self, key: K, change: impl FnMut(Option<&V>) -> Option<V>) -> Option<V>
    where
        V: Clone;

    /// The number of entries. It takes no lock and never faults.
    fn len(&self) -> usize;

    /// Whether there are no entries.
    #[inline]
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes every entry.
    #[track_caller]
    fn clear(&self);

    /// Keeps only the entries that pass `keep`.
    #[track_caller]
    fn retain(&self, keep: impl FnMut(&K, &V) -> bool);

    /// Gives back the memory that the entries do not need.
    #[track_caller]
    fn shrink_to_fit(&self);

    /// Go's `range`: copies of the entries, from a random start. It holds nothing between steps,
    /// so the loop may write to the map.
    ///
    /// An entry that is there throughout comes exactly once, with its current value. One that is
    /// deleted before it is reached never comes. One that is added may or may not. Keys, and
    /// values with no destructor, may be cloned before their turn.
    #[doc(alias = "range")]
    #[track_caller]
    fn iter(&self) -> Self::Iter<'_>
    where
        K: Clone,
        V: Clone;

    /// Like [`iter`](Self::iter), for the keys alone.
    #[track_caller]
    fn keys(&self) -> Self::Keys<'_>
    where
        K: Clone;

    /// The fast walk: shows each entry to `visit`, from a random start, without copying.
    #[inline]
    #[track_caller]
    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        let _ = self.try_for_each(|key, value| {
            visit(key, value);
            ControlFlow::<()>::Continue(())
        });
    }

    /// Like [`for_each`](Self::for_each), but `visit` can stop the walk.
    #[doc(alias = "Range")]
    #[track_caller]
    fn try_for_each<B>(&self, visit: impl FnMut(&K, &V) -> ControlFlow<B>) -> ControlFlow<B>;

    /// An independent copy of the contents.
    #[must_use]
    #[track_caller]
    fn deep_clone(&self) -> Self
    where
        K: Clone,
        V: Clone;

    /// The results of [`get`](Self::get) for each key, faster.
    #[track_caller]
    fn get_many(&self, keys: &[K]) -> Vec<Option<V>>
    where
        V: Clone;

    /// The results of [`insert`](Self::insert) for each entry in turn, faster.
    #[track_caller]
    fn insert_many(&self, entries: impl IntoIterator<Item = (K, V)>) -> Vec<Option<V>>;

    /// The results of [`remove`](Self::remove) for each key in turn, faster.
    #[track_caller]
    fn remove_many(&self, keys: &[K]) -> Vec<Option<V>>;

    /// Runs `act` once on the place of `key`, which it may read, change in place, fill or empty.
    ///
    /// ```
    /// use gomap_core::{ConcurrentMap, RacyMap};
    ///
    /// let lists = RacyMap::<&str, Vec<u32>>::new();
    /// lists.entry("odd", |entry| entry.or_default().push(1));
    /// assert_eq!(lists.get("odd"), Some(vec![1]));
    /// ```
    #[inline]
    #[track_caller]
    fn entry<R>(
        &self,
        key: K,
        act: impl FnOnce(Entry<'_, K, V, <Self as Locked>::Hasher>) -> R,
    ) -> R
    where
        Self: OwningMap<K, V>,
        K: Hash + Eq,
    {
        let (result, unused_key) = self.write_key(key, |table, hasher, hash, key| {
            let place = table.place(hash, |stored| key == *stored, rehash(hasher));
            let mut key = Some(key);
            let entry = Entry::new(place, hasher, || key.take().expect("taken only here"));
            (act(entry), key)
        });
        after_dropping(unused_key, result)
    }

    /// Like [`entry`](Self::entry), but it builds an owned key only to insert it.
    #[inline]
    #[track_caller]
    fn entry_ref<'q, Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &'q Q,
        act: impl FnOnce(Entry<'_, K, V, <Self as Locked>::Hasher, &'q Q>) -> R,
    ) -> R
    where
        Self: OwningMap<K, V>,
        K: Hash + Eq,
    {
        self.write_key(key, |table, hasher, hash, key| {
            let place = table.place(hash, |stored| key.equivalent(stored), rehash(hasher));
            act(Entry::new(place, hasher, || key))
        })
    }

    /// Like [`view`](Self::view), but it shows the stored key too.
    #[inline]
    #[track_caller]
    fn view_entry<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        look: impl FnOnce(&K, &V) -> R,
    ) -> Option<R>
    where
        Self: OwningMap<K, V>,
    {
        self.read_key(key, crate::shared::Purpose::Lookup, look)
    }

    /// Like [`retain`](Self::retain), but `keep` may change the values.
    #[track_caller]
    fn retain_mut(&self, keep: impl FnMut(&K, &mut V) -> bool)
    where
        Self: OwningMap<K, V>,
        K: Eq,
    {
        retain_with(self, keep);
    }
}

/// The maps that own their values, and so can lend them mutably: all but `SyncMap`.
///
/// Generic code names it to call [`entry`](ConcurrentMap::entry) and its kin. It cannot be
/// implemented outside gomap.
pub trait OwningMap<K, V>: Locked<Key = K, Value = V> {}

impl<M: Locked> OwningMap<M::Key, M::Value> for M {}
