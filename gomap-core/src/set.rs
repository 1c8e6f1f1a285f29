//! A set over any of the shared maps.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;

use equivalent::Equivalent;

use crate::ConcurrentMap;
use crate::shared::{self, DefaultHashed, Presize};

/// A set that threads share: any [`ConcurrentMap`] with `()` for values.
///
/// Each map's crate has an alias for it, such as `ShardedSet<K>`.
///
/// ```
/// use gomap_core::{RacyMap, Set};
///
/// let seen: Set<u32, RacyMap<u32, ()>> = Set::new();
/// assert!(seen.insert(7));
/// assert!(!seen.insert(7));
/// ```
pub struct Set<K, M>(M, PhantomData<fn(K) -> K>);

impl<K, M: DefaultHashed> Set<K, M> {
    /// An empty set with the default hasher. For another, use `default` or [`over`](Self::over).
    #[must_use]
    #[inline]
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty set with room for about `hint` keys.
    #[must_use]
    #[inline]
    pub fn with_capacity(hint: usize) -> Self {
        Self::over(M::presized(hint))
    }
}

impl<K, M> Set<K, M> {
    /// The set of this map's keys, with its hasher and settings.
    #[inline]
    pub fn over(map: M) -> Self {
        Self(map, PhantomData)
    }

    /// The map underneath, for its batches and its own calls.
    #[inline]
    pub fn as_map(&self) -> &M {
        &self.0
    }
}

impl<K, M: ConcurrentMap<K, ()>> Set<K, M> {
    /// Adds `key`, and tells whether it was new.
    #[inline]
    #[track_caller]
    pub fn insert(&self, key: K) -> bool {
        self.0.try_insert(key, ()).is_ok()
    }

    /// Whether `key` is present.
    #[inline]
    #[track_caller]
    pub fn contains<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.0.contains_key(key)
    }

    /// Removes `key`, and tells whether it was there.
    #[inline]
    #[track_caller]
    pub fn remove<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.0.remove(key).is_some()
    }

    /// The number of keys.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no keys.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes every key.
    #[track_caller]
    #[inline]
    pub fn clear(&self) {
        self.0.clear();
    }

    /// Keeps only the keys that pass `keep`.
    #[track_caller]
    #[inline]
    pub fn retain(&self, mut keep: impl FnMut(&K) -> bool) {
        self.0.retain(|key, ()| keep(key));
    }

    /// Gives back the memory that the keys do not need.
    #[track_caller]
    pub fn shrink_to_fit(&self) {
        self.0.shrink_to_fit();
    }

    /// Copies of the keys. The loop may write to the set.
    #[track_caller]
    #[inline]
    pub fn iter(&self) -> M::Keys<'_>
    where
        K: Clone,
    {
        self.0.keys()
    }

    /// Shows each key to `visit`, without copying.
    #[track_caller]
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(&K)) {
        self.0.for_each(|key, ()| visit(key));
    }
}

impl<K, M: Presize> Default for Set<K, M> {
    fn default() -> Self {
        Self::over(M::presized(0))
    }
}

impl<K, M: Clone> Clone for Set<K, M> {
    fn clone(&self) -> Self {
        Self::over(self.0.clone())
    }
}

impl<K, M: PartialEq> PartialEq for Set<K, M> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K, M: Eq> Eq for Set<K, M> {}

impl<K: fmt::Debug, M: ConcurrentMap<K, ()>> fmt::Debug for Set<K, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut output = f.debug_set();
        self.for_each(|key| {
            output.entry(key);
        });
        output.finish()
    }
}

impl<K, M: ConcurrentMap<K, ()>> Extend<K> for Set<K, M> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        shared::extend(&self.0, keys.into_iter().map(|key| (key, ())));
    }
}

impl<K, M: FromIterator<(K, ())>> FromIterator<K> for Set<K, M> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Self::over(keys.into_iter().map(|key| (key, ())).collect())
    }
}

impl<'a, K: Clone, M: ConcurrentMap<K, ()>> IntoIterator for &'a Set<K, M> {
    type Item = K;
    type IntoIter = M::Keys<'a>;

    fn into_iter(self) -> M::Keys<'a> {
        self.iter()
    }
}

#[cfg(feature = "serde")]
impl<K: serde::Serialize + Clone, M: ConcurrentMap<K, ()>> serde::Serialize for Set<K, M> {
    fn serialize<T: serde::Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        // Copied first, so that the length written is true even while others write.
        serializer.collect_seq(Vec::from_iter(self))
    }
}

#[cfg(feature = "serde")]
impl<'de, K: serde::Deserialize<'de>, M: FromIterator<(K, ())>> serde::Deserialize<'de>
    for Set<K, M>
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<K>::deserialize(deserializer).map(Self::from_iter)
    }
}
