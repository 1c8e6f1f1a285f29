//! [`Map`], and the types that its methods return.

mod bulk;
mod entry;
mod inspect;
mod iter;
#[cfg(feature = "rayon")]
mod parallel;
mod range;
pub(crate) mod traits;

use std::hash::{BuildHasher, Hash};

use equivalent::Equivalent;

use crate::RandomState;
use crate::shared::value_of;
pub use crate::table::inspect::{BucketLayout, BucketView, Header};
pub use crate::table::{Drain, ExtractIf, IntoIter, Iter, IterMut, tophash};
use crate::table::{Place, Table, TryReserveError};
pub use entry::{Entry, GivenKey, IntoKey, OccupiedEntry, OwnedKey, VacantEntry};
pub use iter::{IntoKeys, IntoValues, Keys, Values, ValuesMut};
pub use range::Range;

/// Go's classic map, with the methods of [`std::collections::HashMap`].
///
/// It grows a little with each write, so no insert stalls. Two things differ from std's map:
/// every iterator starts at a random entry, so `keys()` and `values()` do not line up, and growth
/// is spread over later writes, so two arrays can be held for a while.
///
/// A value of over 128 bytes lies behind a pointer. Up to 1 KiB, the map keeps a removed value's
/// memory for the next one, until [`shrink_to_fit`](Self::shrink_to_fit). A larger one has a `Box`.
///
/// ```
/// use gomap_core::Map;
///
/// let mut stock = Map::new();
/// stock.insert("pears".to_string(), 3);
/// *stock.entry_ref("plums").or_default() += 5;
/// assert_eq!(stock["plums"], 5);
/// assert_eq!(stock.get_or_zero("figs"), 0);
/// assert_eq!(stock.to_string(), "map[pears:3 plums:5]");
/// ```
#[derive(Clone)]
pub struct Map<K, V, S = RandomState> {
    pub(crate) table: Table<K, V>,
    pub(crate) hasher: S,
}

/// Builds a [`Map`] from its entries, as Go's map literal does.
///
/// ```
/// let squares = gomap_core::map! { 1 => 1, 2 => 4, 3 => 9 };
/// assert_eq!(squares[&3], 9);
/// ```
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Map::from([$(($key, $value)),*])
    };
}

impl<K, V> Map<K, V> {
    /// An empty map, which allocates nothing until its first insert.
    #[inline]
    #[must_use]
    pub fn new() -> Self {
        Self::with_hasher(RandomState::new())
    }

    /// A map that takes `hint` entries without doubling. A hint that memory cannot hold counts
    /// as 0.
    #[doc(alias = "make")]
    #[inline]
    #[must_use]
    pub fn with_capacity(hint: usize) -> Self {
        Self::with_capacity_and_hasher(hint, RandomState::new())
    }
}

impl<K, V, S> Map<K, V, S> {
    /// Like [`new`](Map::new), with this hasher.
    #[inline]
    pub const fn with_hasher(hasher: S) -> Self {
        Self {
            table: Table::new(),
            hasher,
        }
    }

    /// Like [`with_capacity`](Map::with_capacity), with this hasher.
    #[inline]
    pub fn with_capacity_and_hasher(hint: usize, hasher: S) -> Self {
        Self {
            table: Table::with_capacity(hint),
            hasher,
        }
    }

    /// The map's hasher.
    #[inline]
    pub fn hasher(&self) -> &S {
        &self.hasher
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// How many entries fit before the next doubling.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// Removes every entry, ends any growth, and keeps the array.
    #[inline]
    pub fn clear(&mut self) {
        self.table.clear();
    }

    /// Keeps only the entries that pass `keep`.
    #[inline]
    pub fn retain(&mut self, keep: impl FnMut(&K, &mut V) -> bool)
    where
        K: Eq,
    {
        if !self.is_empty() {
            self.table.retain(keep);
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Map<K, V, S> {
    /// The value for `key`: Go's comma-ok lookup.
    #[inline]
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<&V> {
        self.get_key_value(key).map(|(_, value)| value)
    }

    /// A copy of the value for `key`, or the zero value if it is absent: Go's `m[key]`.
    #[inline]
    pub fn get_or_zero<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> V
    where
        V: Clone + Default,
    {
        self.get(key).cloned().unwrap_or_default()
    }

    /// The stored key and its value.
    #[inline]
    pub fn get_key_value<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<(&K, &V)> {
        if self.is_empty() {
            return None;
        }
        self.table
            .find(self.hasher.hash_one(key), |stored| key.equivalent(stored))
    }

    /// The value for `key`, to change in place. Like a read, it does no share of a growth.
    #[inline]
    pub fn get_mut<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<&mut V> {
        let found = self
            .table
            .find_mut(self.hasher.hash_one(key), |stored| key.equivalent(stored));
        found.map(|(_, value)| value)
    }

    /// Several values to change at once.
    ///
    /// # Panics
    /// If two of the keys find the same entry.
    #[inline]
    pub fn get_disjoint_mut<Q: Hash + Equivalent<K> + ?Sized, const N: usize>(
        &mut self,
        keys: [&Q; N],
    ) -> [Option<&mut V>; N] {
        let hashes = keys.map(|key| self.hasher.hash_one(key));
        self.table
            .find_disjoint(hashes, |at, stored| keys[at].equivalent(stored))
    }

    /// [`get_disjoint_mut`](Self::get_disjoint_mut), for code written against std's map.
    ///
    /// # Safety
    /// No two of the keys may find the same entry.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn get_disjoint_unchecked_mut<Q: Hash + Equivalent<K> + ?Sized, const N: usize>(
        &mut self,
        keys: [&Q; N],
    ) -> [Option<&mut V>; N] {
        self.get_disjoint_mut(keys)
    }

    /// Whether `key` is present.
    #[inline]
    pub fn contains_key<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.get_key_value(key).is_some()
    }

    /// Sets the value for `key` and returns the old one. A stored key stays, as in std.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let hash = self.hasher.hash_one(&key);
        let rehash = rehash(&self.hasher);
        // Not `Table::insert`: passing a large value back beside its key copies it once more.
        match self.table.place(hash, |stored| key == *stored, &rehash) {
            Place::Occupied(entry) => {
                let old = std::mem::replace(entry.into_value(), value);
                drop(key);
                Some(old)
            }
            Place::Vacant(entry) => {
                entry.insert(key, value, rehash);
                None
            }
        }
    }

    /// Go's `m[key] = value`: like [`insert`](Self::insert), but it replaces the stored key too,
    /// which shows with keys such as +0.0 and −0.0.
    #[inline]
    pub fn assign(&mut self, key: K, value: V) -> Option<V> {
        let hash = self.hasher.hash_one(&key);
        assign(&mut self.table, &self.hasher, hash, key, value).map(value_of)
    }

    /// Removes `key` and returns its value.
    #[doc(alias = "delete")]
    #[inline]
    pub fn remove<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V> {
        self.remove_entry(key).map(value_of)
    }

    /// Removes `key` and returns the stored key with its value.
    #[inline]
    pub fn remove_entry<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<(K, V)> {
        let hash = self.hasher.hash_one(key);
        let entry =
            self.table
                .occupied(hash, |stored| key.equivalent(stored), rehash(&self.hasher));
        entry.map(|entry| entry.remove())
    }

    /// The place of `key`, to read, fill or empty with one search.
    #[inline]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, S> {
        let hash = self.hasher.hash_one(&key);
        entry(&mut self.table, &self.hasher, hash, key)
    }

    /// Like [`entry`](Self::entry), but it builds an owned key only to insert it, with
    /// [`ToOwned`] and then [`Into`]: a `&str` serves for a `String` or an `Arc<str>`. The latter
    /// goes through a `String`, which [`VacantEntry::insert_with_key`] avoids.
    #[inline]
    pub fn entry_ref<'q, Q: Hash + Equivalent<K> + ?Sized>(
        &mut self,
        key: &'q Q,
    ) -> Entry<'_, K, V, S, &'q Q> {
        let hash = self.hasher.hash_one(key);
        let place = self
            .table
            .place(hash, |stored| key.equivalent(stored), rehash(&self.hasher));
        Entry::new(place, &self.hasher, || key)
    }

    /// Makes room for `additional` more entries. If that takes a larger array, every entry moves
    /// now, not over later writes.
    ///
    /// # Panics
    /// If the size overflows.
    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        self.try_reserve(additional)
            .unwrap_or_else(|error| error.fail());
    }

    /// Like [`reserve`](Self::reserve).
    ///
    /// # Errors
    /// If there is not that much memory. The map is then unchanged.
    #[inline]
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        self.table.try_reserve(additional, rehash(&self.hasher))
    }

    /// Gives back the memory that the entries do not need, which Go's map never does. A map that
    /// holds a NaN key keeps its B.
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.shrink_to(0);
    }

    /// Like [`shrink_to_fit`](Self::shrink_to_fit), but it keeps room for `capacity` entries.
    #[inline]
    pub fn shrink_to(&mut self, capacity: usize) {
        self.table.shrink_to(capacity, rehash(&self.hasher));
    }
}

/// The function that a table calls for the hash of a stored key.
#[doc(hidden)]
#[inline]
pub fn rehash<K: Hash>(hasher: &impl BuildHasher) -> impl Fn(&K) -> u64 {
    |key| hasher.hash_one(key)
}

/// [`Map::entry`], with a ready hash.
#[doc(hidden)]
#[inline]
pub fn entry<'a, K: Hash + Eq, V, S: BuildHasher>(
    table: &'a mut Table<K, V>,
    hasher: &'a S,
    hash: u64,
    key: K,
) -> Entry<'a, K, V, S> {
    let place = table.place(hash, |stored| key == *stored, rehash(hasher));
    Entry::new(place, hasher, || key)
}

/// Go's assignment. Returns the entry that it replaced.
#[inline]
pub(crate) fn assign<K: Hash + Eq, V>(
    table: &mut Table<K, V>,
    hasher: &impl BuildHasher,
    hash: u64,
    key: K,
    value: V,
) -> Option<(K, V)> {
    match table.place(hash, |stored| key == *stored, rehash(hasher)) {
        Place::Occupied(mut entry) => Some(entry.replace(key, value)),
        Place::Vacant(entry) => {
            entry.insert(key, value, rehash(hasher));
            None
        }
    }
}
