//! The standard traits of [`Map`].

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use equivalent::Equivalent;

use super::Map;

impl<K, V, S: Default> Default for Map<K, V, S> {
    #[inline]
    fn default() -> Self {
        Self::with_hasher(S::default())
    }
}

impl<K: fmt::Debug, V: fmt::Debug, S> fmt::Debug for Map<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.table.iter_in_place()).finish()
    }
}

/// Prints as Go does, sorted by key with NaNs first: `map[a:1 b:2]`.
impl<K: fmt::Display + PartialOrd, V: fmt::Display, S> fmt::Display for Map<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print_sorted(self.iter(), f)
    }
}

pub(crate) fn print_sorted<'a, K: fmt::Display + PartialOrd + 'a, V: fmt::Display + 'a>(
    entries: impl Iterator<Item = (&'a K, &'a V)>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let (unordered, mut sorted): (Vec<_>, Vec<_>) = entries.partition(|(key, _)| key.ne(key));
    sorted.sort_by(|a, b| a.0.partial_cmp(b.0).unwrap_or(std::cmp::Ordering::Equal));
    f.write_str("map[")?;
    for (at, (key, value)) in unordered.into_iter().chain(sorted).enumerate() {
        write!(f, "{}{key}:{value}", if at == 0 { "" } else { " " })?;
    }
    f.write_str("]")
}

impl<K: Hash + Eq, V: PartialEq, S: BuildHasher> PartialEq for Map<K, V, S> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.table.all(|key, value| other.get(key) == Some(value))
    }
}

impl<K: Hash + Eq, V: Eq, S: BuildHasher> Eq for Map<K, V, S> {}

impl<K: Hash + Eq, V, S: BuildHasher, Q: Hash + Equivalent<K> + ?Sized> Index<&Q> for Map<K, V, S> {
    type Output = V;

    #[inline]
    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("no entry found for key")
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Extend<(K, V)> for Map<K, V, S> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let mut entries = entries.into_iter();
        // A map with entries grows as it goes, since reserving would move them all at once.
        if self.is_empty() {
            let coming = entries.size_hint().0;
            if coming > self.capacity() && self.try_reserve(coming).is_ok() {
                // The keys may be nearly all repeats, and then most pages are never needed.
                while self.len() < coming / 1024 {
                    let Some((key, value)) = entries.next() else {
                        return;
                    };
                    self.insert(key, value);
                }
                self.table.prefault(coming);
            }
        }
        entries.for_each(|(key, value)| drop(self.insert(key, value)));
    }
}

impl<'a, K: Hash + Eq + Copy, V: Copy, S: BuildHasher> Extend<(&'a K, &'a V)> for Map<K, V, S> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, entries: I) {
        self.extend(entries.into_iter().map(|(key, value)| (*key, *value)));
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Default> FromIterator<(K, V)> for Map<K, V, S> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.extend(entries);
        map
    }
}

impl<K: Hash + Eq, V, const N: usize> From<[(K, V); N]> for Map<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

#[cfg(feature = "serde")]
impl<K: serde::Serialize, V: serde::Serialize, S> serde::Serialize for Map<K, V, S> {
    fn serialize<T: serde::Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        serializer.collect_map(self.table.iter_in_place())
    }
}

#[cfg(feature = "serde")]
impl<'de, K, V, S> serde::Deserialize<'de> for Map<K, V, S>
where
    K: serde::Deserialize<'de> + Hash + Eq,
    V: serde::Deserialize<'de>,
    S: BuildHasher + Default,
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::shared::deserialize(
            deserializer,
            |hint| Self::with_capacity_and_hasher(hint, S::default()),
            |map, key, value| drop(map.insert(key, value)),
        )
    }
}
