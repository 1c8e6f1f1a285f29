//! The view that lends keys and values.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use gomap_core::{Equivalent, RandomState};

use crate::SyncMap;
use crate::clock::Section;

/// A live view of a [`SyncMap`] that lends `&V` without copying. See [`SyncMap::pin`].
///
/// It is no lock: every thread, this one too, may go on writing, and each lookup sees the latest
/// value. A reference stays valid after its value is replaced, since nothing that any `SyncMap`
/// displaces is freed while a view is alive. So keep one for a burst of reads, not for good.
///
/// ```
/// let names = gomap_sync::SyncMap::new();
/// names.store(1, String::from("one"));
///
/// let view = names.pin();
/// let before = view.get(&1).unwrap();
/// names.store(1, String::from("uno"));
/// assert_eq!((before.as_str(), view.get(&1).unwrap().as_str()), ("one", "uno"));
/// ```
///
/// A reference cannot outlive its view:
///
/// ```compile_fail,E0505
/// let names = gomap_sync::SyncMap::from([(1, "one")]);
/// let view = names.pin();
/// let name = view.get(&1);
/// drop(view);
/// assert!(name.is_some());
/// ```
///
/// And a view stays on its thread, so it cannot be held across `.await` in a task that may move:
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// let names = gomap_sync::SyncMap::from([(1, "one")]);
/// send(names.pin());
/// ```
#[must_use = "a view only holds memory back unless it is read from"]
pub struct Pinned<'a, K, V, S = RandomState> {
    map: &'a SyncMap<K, V, S>,
    section: Section,
}

impl<'a, K, V, S> Pinned<'a, K, V, S> {
    #[inline]
    pub(crate) fn new(map: &'a SyncMap<K, V, S>) -> Self {
        Self {
            map,
            section: Section::lasting(),
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Pinned<'_, K, V, S> {
    /// The value for `key`.
    #[doc(alias = "Load")]
    #[inline]
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<&V> {
        self.get_key_value(key).map(|(_, value)| value)
    }

    /// The stored key and its value.
    #[inline]
    pub fn get_key_value<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<(&K, &V)> {
        self.map.load(self.section.proof(), self.map.hash(key), key)
    }

    /// Whether `key` is present.
    #[inline]
    pub fn contains_key<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.get(key).is_some()
    }

    /// The entries, from a random start. No key comes twice, and none that stays is missed.
    #[doc(alias = "Range")]
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        let proof = self.section.proof();
        let links = self.map.raw.complete_snapshot(proof).links();
        links.filter_map(move |(link, _)| link.entry().pair(proof))
    }

    /// All of [`iter`](Self::iter), in a list that is allocated once.
    #[cfg(any(feature = "rayon", feature = "serde"))]
    pub(crate) fn gather(&self) -> Vec<(&K, &V)> {
        let mut entries = Vec::with_capacity(self.map.len());
        self.iter().for_each(|entry| entries.push(entry));
        entries
    }
}

impl<K: Hash + Eq + fmt::Debug, V: fmt::Debug, S: BuildHasher> fmt::Debug for Pinned<'_, K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
