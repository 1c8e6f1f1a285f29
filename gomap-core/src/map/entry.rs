//! The entry API.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use equivalent::Equivalent;

use super::rehash;
use crate::RandomState;
use crate::table::{Occupied, Place, Vacant};

/// How an [`Entry`] was given its key: as an [`OwnedKey`] by `entry`, or as a reference by
/// `entry_ref`.
pub trait GivenKey<K> {
    /// The key as it was given.
    type Key;
}

/// A way of giving a key that can also insert it.
pub trait IntoKey<K>: GivenKey<K> {
    /// The key to store.
    fn into_key(given: Self::Key) -> K;
}

/// Stands for a key that was given by value.
#[derive(Debug)]
pub enum OwnedKey {}

impl<K> GivenKey<K> for OwnedKey {
    type Key = K;
}

impl<K> IntoKey<K> for OwnedKey {
    #[inline]
    fn into_key(given: K) -> K {
        given
    }
}

impl<K, Q: ?Sized> GivenKey<K> for &Q {
    type Key = Self;
}

impl<K, Q: ToOwned<Owned: Into<K>> + ?Sized> IntoKey<K> for &Q {
    #[inline]
    fn into_key(given: Self) -> K {
        Q::to_owned(given).into()
    }
}

/// The place of one key in a map.
///
/// `Q` tells how the key was given. A reference becomes a `K` only if it is inserted.
pub enum Entry<'a, K, V, S = RandomState, Q: GivenKey<K> = OwnedKey> {
    /// The key is present.
    Occupied(OccupiedEntry<'a, K, V, S>),
    /// The key is absent.
    Vacant(VacantEntry<'a, K, V, S, Q>),
}

/// A key that is present.
pub struct OccupiedEntry<'a, K, V, S = RandomState>(Occupied<'a, K, V>, PhantomData<&'a S>);

/// A key that is absent.
pub struct VacantEntry<'a, K, V, S = RandomState, Q: GivenKey<K> = OwnedKey> {
    place: Vacant<'a, K, V>,
    hasher: &'a S,
    key: Q::Key,
}

impl<'a, K, V, S, Q: GivenKey<K>> Entry<'a, K, V, S, Q> {
    #[inline]
    pub(crate) fn new(place: Place<'a, K, V>, hasher: &'a S, key: impl FnOnce() -> Q::Key) -> Self {
        match place {
            Place::Occupied(cell) => Self::Occupied(OccupiedEntry(cell, PhantomData)),
            Place::Vacant(place) => Self::Vacant(VacantEntry {
                place,
                hasher,
                key: key(),
            }),
        }
    }

    /// Changes the value if there is one.
    #[inline]
    pub fn and_modify(mut self, change: impl FnOnce(&mut V)) -> Self {
        if let Self::Occupied(entry) = &mut self {
            change(entry.get_mut());
        }
        self
    }
}

impl<K, V, S> Entry<'_, K, V, S> {
    /// The stored key, or the one that would be inserted.
    #[inline]
    pub fn key(&self) -> &K {
        match self {
            Self::Occupied(entry) => entry.key(),
            Self::Vacant(entry) => entry.key(),
        }
    }
}

impl<'a, K: Hash, V, S: BuildHasher, Q: IntoKey<K>> Entry<'a, K, V, S, Q> {
    /// The value, which is `default` if the key was absent.
    #[inline]
    pub fn or_insert(self, default: V) -> &'a mut V {
        self.or_insert_with(|| default)
    }

    /// The value, which is made by `default` if the key was absent.
    #[inline]
    pub fn or_insert_with(self, default: impl FnOnce() -> V) -> &'a mut V {
        self.or_insert_with_key(|_| default())
    }

    /// The value, which is made from the key if the key was absent.
    #[inline]
    pub fn or_insert_with_key(self, default: impl FnOnce(&Q::Key) -> V) -> &'a mut V {
        self.or_insert_entry_with(default).into_mut()
    }

    /// The value, which is the type's default if the key was absent.
    #[inline]
    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// The entry, with its stored key, after filling it if the key was absent.
    #[inline]
    pub fn or_insert_entry_with(
        self,
        default: impl FnOnce(&Q::Key) -> V,
    ) -> OccupiedEntry<'a, K, V, S> {
        match self {
            Self::Occupied(entry) => entry,
            Self::Vacant(entry) => {
                let value = default(&entry.key);
                entry.insert_entry(value)
            }
        }
    }

    /// Sets the value, and returns the entry.
    #[inline]
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V, S> {
        match self {
            Self::Occupied(mut entry) => {
                entry.insert(value);
                entry
            }
            Self::Vacant(entry) => entry.insert_entry(value),
        }
    }
}

impl<'a, K, V, S> OccupiedEntry<'a, K, V, S> {
    /// The stored key.
    #[inline]
    #[must_use]
    pub fn key(&self) -> &K {
        self.0.pair().0
    }

    /// The value.
    #[inline]
    #[must_use]
    pub fn get(&self) -> &V {
        self.0.pair().1
    }

    /// The value, to change.
    #[inline]
    pub fn get_mut(&mut self) -> &mut V {
        self.0.value_mut()
    }

    /// The value, for as long as the map is borrowed.
    #[inline]
    #[must_use]
    pub fn into_mut(self) -> &'a mut V {
        self.0.into_value()
    }

    /// Sets the value and returns the old one.
    #[inline]
    pub fn insert(&mut self, value: V) -> V {
        std::mem::replace(self.get_mut(), value)
    }

    /// Removes the entry and returns its value.
    #[inline]
    pub fn remove(self) -> V {
        crate::shared::value_of(self.remove_entry())
    }

    /// Removes the entry and returns it.
    #[inline]
    pub fn remove_entry(self) -> (K, V) {
        self.0.remove()
    }
}

impl<K, V, S, Q: GivenKey<K>> VacantEntry<'_, K, V, S, Q> {
    /// The key as it was given.
    #[inline]
    pub fn key(&self) -> &Q::Key {
        &self.key
    }

    /// Gives the key back.
    #[inline]
    pub fn into_key(self) -> Q::Key {
        self.key
    }
}

impl<'a, K: Hash, V, S: BuildHasher, Q: IntoKey<K>> VacantEntry<'a, K, V, S, Q> {
    /// Inserts the key with `value`, and returns the value.
    #[inline]
    pub fn insert(self, value: V) -> &'a mut V {
        self.insert_entry(value).into_mut()
    }

    /// Inserts the key with `value`, and returns the entry.
    #[inline]
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V, S> {
        OccupiedEntry(
            self.place
                .insert(Q::into_key(self.key), value, rehash(self.hasher)),
            PhantomData,
        )
    }
}

impl<'a, K: Hash, V, S: BuildHasher, Q: Equivalent<K> + ?Sized> VacantEntry<'a, K, V, S, &Q> {
    /// Inserts `value` under a key that the caller has built, for when the reference cannot.
    ///
    /// # Panics
    /// If `key` is not equivalent to the one that was looked up.
    #[inline]
    pub fn insert_with_key(self, key: K, value: V) -> &'a mut V {
        assert!(self.key.equivalent(&key), "the key is not the entry's");
        let entry = self.place.insert(key, value, rehash(self.hasher));
        entry.into_value()
    }
}

impl<K: fmt::Debug, V: fmt::Debug, S, Q: GivenKey<K, Key: fmt::Debug>> fmt::Debug
    for Entry<'_, K, V, S, Q>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Occupied(entry) => f.debug_tuple("Entry").field(entry).finish(),
            Self::Vacant(entry) => f.debug_tuple("Entry").field(entry).finish(),
        }
    }
}

impl<K: fmt::Debug, V: fmt::Debug, S> fmt::Debug for OccupiedEntry<'_, K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OccupiedEntry")
            .field("key", self.key())
            .field("value", self.get())
            .finish()
    }
}

impl<K, V, S, Q: GivenKey<K, Key: fmt::Debug>> fmt::Debug for VacantEntry<'_, K, V, S, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VacantEntry").field(&self.key).finish()
    }
}
