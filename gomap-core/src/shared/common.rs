//! The constructors and standard traits that all four shared maps have.

use std::ops::ControlFlow;

use super::{Locked, Purpose};
use crate::ConcurrentMap;

/// A map with the default hasher. As a bound, it lets the compiler infer that hasher.
pub trait DefaultHashed: Presize {}

/// A map that generic code can make with a size hint.
pub trait Presize {
    /// An empty map with room for `hint` entries.
    fn presized(hint: usize) -> Self;
}

/// Whether two maps hold the same entries.
#[inline]
#[track_caller]
pub fn same_entries<M: Locked<Value: PartialEq>>(a: &M, b: &M) -> bool {
    // One order of nesting, so that `a == b` and `b == a` cannot deadlock each other.
    let (outer, inner) = if std::ptr::from_ref(a) < std::ptr::from_ref(b) {
        (a, b)
    } else {
        (b, a)
    };
    let find_difference = |table: &_| match inner.includes(table) {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let purpose = Purpose::Range(std::panic::Location::caller());
    outer.count() == inner.count() && outer.read_each(purpose, find_difference).is_continue()
}

/// Inserts entries in batches, so that a long iterator is never held in memory whole.
#[inline]
#[track_caller]
pub fn extend<K, V>(map: &impl ConcurrentMap<K, V>, entries: impl IntoIterator<Item = (K, V)>) {
    let mut entries = entries.into_iter();
    if entries.size_hint().1 != Some(0) {
        extend_by_some(map, entries);
    } else if let Some(first) = entries.next() {
        // The hint was wrong.
        extend_by_some(map, std::iter::once(first).chain(entries));
    }
}

#[inline(never)]
#[track_caller]
fn extend_by_some<K, V>(map: &impl ConcurrentMap<K, V>, mut entries: impl Iterator<Item = (K, V)>) {
    const BATCH: usize = 4096;
    if entries
        .size_hint()
        .1
        .is_some_and(|most| most <= super::LOOKAHEAD)
    {
        for (key, value) in entries {
            map.insert(key, value);
        }
    } else {
        while map.insert_many(entries.by_ref().take(BATCH)).len() == BATCH {}
    }
}

/// The room to make for `claimed` entries of serialized input, which may lie.
#[cfg(feature = "serde")]
fn cautious<T>(claimed: Option<usize>) -> usize {
    claimed
        .unwrap_or(0)
        .min((256 << 10) / size_of::<T>().max(8))
}

/// Reads a serialized map into what `start` returns for a size hint, and has `finish` make a map of
/// that.
///
/// # Errors
/// The deserializer's.
#[cfg(feature = "serde")]
#[inline]
pub fn deserialize<'de, D, B, M, K, V>(
    deserializer: D,
    start: impl FnOnce(usize) -> B,
    insert: impl FnMut(&mut B, K, V),
    finish: impl FnOnce(B) -> M,
) -> Result<M, D::Error>
where
    D: serde::Deserializer<'de>,
    K: serde::Deserialize<'de>,
    V: serde::Deserialize<'de>,
{
    struct Entries<K, V, S, I, F>(S, I, F, std::marker::PhantomData<(K, V)>);

    impl<'de, B, M, K, V, S, I, F> serde::de::Visitor<'de> for Entries<K, V, S, I, F>
    where
        K: serde::Deserialize<'de>,
        V: serde::Deserialize<'de>,
        S: FnOnce(usize) -> B,
        I: FnMut(&mut B, K, V),
        F: FnOnce(B) -> M,
    {
        type Value = M;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a map")
        }

        #[inline]
        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut input: A) -> Result<M, A::Error> {
            let Self(start, mut insert, finish, _) = self;
            let hint = cautious::<(K, V)>(input.size_hint());
            // The loop ties its map to a place in memory, and moving it from there is slow.
            let Some(mut entry) = input.next_entry()? else {
                return Ok(finish(start(0)));
            };
            let mut building = start(hint);
            loop {
                insert(&mut building, entry.0, entry.1);
                match input.next_entry()? {
                    Some(next) => entry = next,
                    None => return Ok(finish(building)),
                }
            }
        }
    }

    deserializer.deserialize_map(Entries(start, insert, finish, std::marker::PhantomData))
}

/// Serializes a lock-based map as it is at one moment, so that the length is true.
///
/// # Errors
/// The serializer's.
#[cfg(feature = "serde")]
pub fn serialize<M, T>(map: &M, serializer: T) -> Result<T::Ok, T::Error>
where
    M: Locked<Key: serde::Serialize, Value: serde::Serialize>,
    T: serde::Serializer,
{
    use serde::ser::SerializeMap;

    map.read_all(
        Purpose::Range(std::panic::Location::caller()),
        |tables, _| {
            let mut output =
                serializer.serialize_map(Some(tables.iter().map(|table| table.len()).sum()))?;
            for (key, value) in tables.iter().flat_map(|table| table.iter_in_place()) {
                output.serialize_entry(key, value)?;
            }
            output.end()
        },
    )
}

/// Gives a shared map its constructors and standard traits, from `with_capacity_and_hasher` and
/// its `ConcurrentMap` implementation. `Clone`, `FromIterator`, `PartialEq` and
/// `Serialize` are left to the map, and on request so are `Extend` and `Deserialize`.
#[doc(hidden)]
#[macro_export]
macro_rules! common_map_items {
    ($map:ident) => {
        $crate::common_map_items!($map, apart from building);

        const _: () = {
            use $crate::ConcurrentMap;

            impl<K, V, S> Extend<(K, V)> for $map<K, V, S>
            where
                Self: ConcurrentMap<K, V>,
            {
                #[inline]
                #[track_caller]
                fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
                    $crate::shared::extend(self, entries);
                }
            }

            #[cfg(feature = "serde")]
            impl<'de, K, V, S: Default> ::serde::Deserialize<'de> for $map<K, V, S>
            where
                K: ::serde::Deserialize<'de>,
                V: ::serde::Deserialize<'de>,
                Self: ConcurrentMap<K, V>,
            {
                fn deserialize<D: ::serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    $crate::shared::deserialize(
                        input,
                        $crate::shared::Presize::presized,
                        |map, key, value| drop(ConcurrentMap::insert(map, key, value)),
                        |map: Self| map,
                    )
                }
            }
        };
    };
    ($map:ident, apart from building) => {
        const _: () = {
            use $crate::ConcurrentMap;
            use $crate::shared::Presize;

            impl<K, V> $map<K, V> {
                /// An empty map.
                #[inline]
                #[must_use]
                pub fn new() -> Self {
                    Self::with_capacity(0)
                }

                /// An empty map with room for about `hint` entries. A hint that memory cannot
                /// hold counts as 0.
                #[inline]
                #[must_use]
                pub fn with_capacity(hint: usize) -> Self {
                    Self::presized(hint)
                }
            }

            impl<K, V, S> $map<K, V, S> {
                /// An empty map with this hasher.
                #[inline]
                #[must_use]
                pub fn with_hasher(hasher: S) -> Self {
                    Self::with_capacity_and_hasher(0, hasher)
                }
            }

            impl<K, V, S: Default> Presize for $map<K, V, S> {
                #[inline]
                fn presized(hint: usize) -> Self {
                    Self::with_capacity_and_hasher(hint, S::default())
                }
            }

            impl<K, V> $crate::shared::DefaultHashed for $map<K, V> {}

            impl<K, V, S: Default> Default for $map<K, V, S> {
                #[inline]
                fn default() -> Self {
                    Self::presized(0)
                }
            }

            impl<K: ::std::fmt::Debug, V: ::std::fmt::Debug, S> ::std::fmt::Debug for $map<K, V, S>
            where
                Self: ConcurrentMap<K, V>,
            {
                #[track_caller]
                fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                    let mut output = f.debug_map();
                    self.for_each(|key, value| {
                        output.entry(key, value);
                    });
                    output.finish()
                }
            }

            impl<K, V, S> Extend<(K, V)> for &$map<K, V, S>
            where
                $map<K, V, S>: ConcurrentMap<K, V>,
            {
                #[inline]
                #[track_caller]
                fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
                    $crate::shared::extend(*self, entries);
                }
            }

            impl<K, V, const N: usize> From<[(K, V); N]> for $map<K, V>
            where
                Self: FromIterator<(K, V)>,
            {
                fn from(entries: [(K, V); N]) -> Self {
                    entries.into_iter().collect()
                }
            }

            impl<'a, K: Clone, V: Clone, S> IntoIterator for &'a $map<K, V, S>
            where
                $map<K, V, S>: ConcurrentMap<K, V>,
            {
                type Item = (K, V);
                type IntoIter = <$map<K, V, S> as ConcurrentMap<K, V>>::Iter<'a>;

                #[track_caller]
                fn into_iter(self) -> Self::IntoIter {
                    self.iter()
                }
            }
        };
    };
}

/// Like `common_map_items`, with `PartialEq` and `Serialize`, for a map that implements `Locked`.
#[doc(hidden)]
#[macro_export]
macro_rules! locked_map_items {
    ($map:ident $($rest:tt)*) => {
        $crate::common_map_items!($map $($rest)*);

        impl<K, V: PartialEq, S> PartialEq for $map<K, V, S>
        where
            Self: $crate::shared::Locked<Key = K, Value = V>,
        {
            #[inline]
            #[track_caller]
            fn eq(&self, other: &Self) -> bool {
                $crate::shared::same_entries(self, other)
            }
        }

        impl<K, V: Eq, S> Eq for $map<K, V, S> where Self: $crate::shared::Locked<Key = K, Value = V> {}

        #[cfg(feature = "serde")]
        impl<K: ::serde::Serialize, V: ::serde::Serialize, S> ::serde::Serialize for $map<K, V, S>
        where
            Self: $crate::shared::Locked<Key = K, Value = V>,
        {
            fn serialize<T: ::serde::Serializer>(&self, output: T) -> Result<T::Ok, T::Error> {
                $crate::shared::serialize(self, output)
            }
        }
    };
}

/// Like `locked_map_items`, for a map of one table, which is built as a `Map` with no lock. Only
/// `Clone` and `Extend` are left to it.
#[doc(hidden)]
#[macro_export]
macro_rules! one_table_items {
    ($map:ident) => {
        $crate::locked_map_items!($map, apart from building);

        impl<K, V, S> FromIterator<(K, V)> for $map<K, V, S>
        where
            $crate::Map<K, V, S>: FromIterator<(K, V)>,
        {
            #[inline]
            fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
                $crate::Map::from_iter(entries).into()
            }
        }

        #[cfg(feature = "serde")]
        impl<'de, K, V, S> ::serde::Deserialize<'de> for $map<K, V, S>
        where
            $crate::Map<K, V, S>: ::serde::Deserialize<'de>,
        {
            fn deserialize<D: ::serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::Map::deserialize(input).map(Self::from)
            }
        }
    };
}
