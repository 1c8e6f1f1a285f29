//! The standard traits of [`Map`].

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::hint::select_unpredictable;
use std::ops::Index;

use equivalent::Equivalent;

use super::Map;
use crate::shared::LOOKAHEAD;
use crate::table::{Intent, prefetch};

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
    let mut unordered = Vec::new();
    let mut sorted = Vec::with_capacity(entries.size_hint().0);
    entries.for_each(|entry @ (key, _)| match key.ne(key) {
        true => unordered.push(entry),
        false => sorted.push(entry),
    });
    merge_sort(&mut sorted, &mut Vec::new());
    f.write_str("map[")?;
    for (at, (key, value)) in unordered.into_iter().chain(sorted).enumerate() {
        write!(f, "{}{key}:{value}", if at == 0 { "" } else { " " })?;
    }
    f.write_str("]")
}

/// Sorts by key. std's sorts may panic if the keys are only partly ordered.
fn merge_sort<'a, K: PartialOrd, V>(
    entries: &mut [(&'a K, &'a V)],
    spare: &mut Vec<(&'a K, &'a V)>,
) {
    if entries.len() <= 8 {
        for last in 1..entries.len() {
            for at in (1..=last).rev() {
                let (a, b) = (entries[at - 1], entries[at]);
                (entries[at - 1], entries[at]) = select_unpredictable(b.0 < a.0, (b, a), (a, b));
            }
        }
        return;
    }
    let middle = entries.len() / 2;
    merge_sort(&mut entries[..middle], spare);
    merge_sort(&mut entries[middle..], spare);
    entries[..middle].clone_into(spare);
    let (mut left, mut right) = (0, middle);
    while let Some((&a, &b)) = spare.get(left).zip(entries.get(right)) {
        // Each step waits for the one before, so a large map's keys would miss the cache in turn.
        for (key, _) in [spare.get(left + LOOKAHEAD), entries.get(right + LOOKAHEAD)]
            .into_iter()
            .flatten()
        {
            prefetch(std::ptr::from_ref(*key).addr(), Intent::Read);
        }
        let takes_right = b.0 < a.0;
        entries[left + right - middle] = select_unpredictable(takes_right, b, a);
        left += usize::from(!takes_right);
        right += usize::from(takes_right);
    }
    entries[left + right - middle..right].copy_from_slice(&spare[left..]);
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

#[cfg(feature = "serde")]
impl<K: serde::Serialize, V: serde::Serialize, S> serde::Serialize for Map<K, V, S> {
    #[inline]
    fn serialize<T: serde::Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        use serde::ser::SerializeMap;
        use std::ops::ControlFlow::{Break, Continue};

        let mut output = serializer.serialize_map(Some(self.len()))?;
        let write = |(key, value)| {
            output
                .serialize_entry(key, value)
                .map_or_else(Break, Continue)
        };
        match self.table.iter_in_place().visit(write) {
            Break(error) => Err(error),
            Continue(()) => output.end(),
        }
    }
}

#[cfg(feature = "serde")]
impl<'de, K, V, S> serde::Deserialize<'de> for Map<K, V, S>
where
    K: serde::Deserialize<'de> + Hash + Eq,
    V: serde::Deserialize<'de>,
    S: BuildHasher + Default,
{
    #[inline]
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::shared::deserialize(
            deserializer,
            |hint| {
                let map = Self::with_capacity_and_hasher(hint, S::default());
                (map, super::bulk::Loader::new(0))
            },
            |(map, loader), key, value| loader.push(map, key, value),
            |(mut map, loader)| {
                loader.finish(&mut map);
                map
            },
        )
    }
}
