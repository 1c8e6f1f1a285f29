//! [`ConcurrentMap`] for [`SyncMap`].

use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use gomap_core::shared::sync::atomic::Ordering::Relaxed;
use gomap_core::shared::{Intent, after_dropping, is_nan, prefetch};
use gomap_core::{ConcurrentMap, Equivalent};

use crate::clock::{Proof, Section};
use crate::raw::{IfAbsent, Link};
use crate::write::{Change, matching};
use crate::{Iter, Keys, SyncMap};

/// The keys of a batch whose cache misses overlap.
const RUN: usize = 32;

/// A `read` with fewer entries than this is likely to be in cache.
const COLD_ENTRIES: usize = 1 << 17;

impl<K: Hash + Eq, V, S: BuildHasher> SyncMap<K, V, S> {
    /// Hashes a run of keys, and starts to load their buckets and then their entries.
    #[inline]
    fn prepare<'k>(&self, proof: Proof<'_>, keys: impl Iterator<Item = &'k K>) -> [u64; RUN]
    where
        K: 'k,
    {
        let mut hashes = [0; RUN];
        let mut count = 0;
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = self.hash(key);
            count += 1;
        }
        let read = self.raw.snapshot(proof);
        if let Some(table) = read.table.filter(|table| table.len() >= COLD_ENTRIES) {
            for &hash in &hashes[..count] {
                (table.hint()).prefetch::<Link<K, V>, bool>(hash, Intent::Read);
            }
            for &hash in &hashes[..count] {
                read.find(hash, |key| {
                    prefetch(std::ptr::from_ref(key).addr(), Intent::Read);
                    true
                });
            }
        }
        hashes
    }
}

impl<K: Hash + Eq, V: Clone, S: BuildHasher + Clone> ConcurrentMap<K, V> for SyncMap<K, V, S> {
    type Iter<'a>
        = Iter<'a, K, V, S>
    where
        Self: 'a,
        K: Clone;
    type Keys<'a>
        = Keys<'a, K, V, S>
    where
        Self: 'a,
        K: Clone;

    #[inline]
    fn view<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        look: impl FnOnce(&V) -> R,
    ) -> Option<R> {
        let hash = self.hash(key);
        let section = Section::brief();
        let (_, value) = self.load(section.proof(), hash, key)?;
        Some(look(value))
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<V> {
        let hash = self.hash(&key);
        (self.raw).write(|writing| (self.raw.put(writing, hash, (key, value), true).ok()?).cloned())
    }

    #[inline]
    fn try_insert(&self, key: K, value: V) -> Result<(), (K, V)> {
        let hash = self.hash(&key);
        self.raw.write(|writing| {
            let stored = self.raw.put(writing, hash, (key, value), false);
            stored.map(drop).map_err(|(key, value, _)| (key, value))
        })
    }

    #[inline]
    fn remove<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V> {
        let hash = self.hash(key);
        (self.raw).write(|writing| self.raw.take(writing, hash, matching(key)).cloned())
    }

    #[inline]
    fn remove_if<Q: Hash + Equivalent<K> + ?Sized>(
        &self,
        key: &Q,
        mut test: impl FnMut(&V) -> bool,
    ) -> Option<V> {
        let hash = self.hash(key);
        let decide = |value: &V| Change::delete_if(test(value));
        (self.raw).write(|writing| (self.raw.change(writing, hash, matching(key), decide)).cloned())
    }

    #[inline]
    fn update<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        mut change: impl FnMut(&mut V) -> R,
    ) -> Option<R> {
        let hash = self.hash(key);
        self.raw.write(|writing| {
            let mut result = None;
            self.raw.change(writing, hash, matching(key), |old| {
                let mut new = old.clone();
                result = Some(change(&mut new));
                Change::Set(new)
            })?;
            result
        })
    }

    /// Callers that race may each run `make`, which runs with no lock held and may use the map.
    /// One value is stored, and all of them get it.
    #[inline]
    fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        let hash = self.hash(&key);
        let present = self.raw.write(|writing| {
            let entry =
                (self.raw).find(writing.proof, hash, matching(&key), IfAbsent::WillStore)?;
            entry.load(writing.proof).value().cloned()
        });
        if let Some(present) = present {
            return after_dropping((key, make), present);
        }
        // `make` may be slow, so it runs outside any section.
        let value = make();
        let entry = (key, value.clone());
        let present = self.raw.write(|writing| {
            let (key, unused, present) = self.raw.put(writing, hash, entry, false).err()?;
            Some(after_dropping((key, unused), present.clone()))
        });
        match present {
            Some(present) => after_dropping(value, present),
            None => value,
        }
    }

    #[inline]
    fn compute(&self, mut key: K, mut change: impl FnMut(Option<&V>) -> Option<V>) -> Option<V> {
        let hash = self.hash(&key);
        self.raw.write(|writing| {
            loop {
                let mut result = None;
                let old = self.raw.change(writing, hash, matching(&key), |old| {
                    result = change(Some(old));
                    result.clone().map_or(Change::Delete, Change::Set)
                });
                if old.is_some() {
                    return after_dropping(key, result);
                }
                let deciding = self.raw.deciding();
                let new = change(None)?;
                let entry = (key, new.clone());
                drop(deciding);
                match self.raw.put(writing, hash, entry, false) {
                    Ok(_) => return Some(new),
                    Err((same_key, ..)) => key = same_key,
                }
            }
        })
    }

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    fn clear(&self) {
        self.clear();
    }

    fn retain(&self, mut keep: impl FnMut(&K, &V) -> bool) {
        self.raw.write(|writing| {
            for (link, _) in self.raw.complete_snapshot(writing.proof).links() {
                let key = link.entry().key();
                let removed = self.raw.change_entry(writing, link.entry(), |value| {
                    let _deciding = self.raw.deciding();
                    Change::delete_if(!keep(key, value))
                });
                if removed.is_some() && is_nan(key) {
                    self.raw.sweeps.fetch_add(1, Relaxed);
                }
            }
        });
    }

    fn shrink_to_fit(&self) {
        self.shrink_to_fit();
    }

    #[inline]
    fn iter(&self) -> Iter<'_, K, V, S>
    where
        K: Clone,
    {
        Iter::new(self)
    }

    #[inline]
    fn keys(&self) -> Keys<'_, K, V, S>
    where
        K: Clone,
    {
        Keys::new(self)
    }

    /// Go's `Range`: it holds no lock, so `visit` may call any method of the map.
    #[inline]
    fn try_for_each<B>(&self, mut visit: impl FnMut(&K, &V) -> ControlFlow<B>) -> ControlFlow<B> {
        let section = Section::brief();
        let links = self.raw.complete_snapshot(section.proof()).links();
        links.visit(|(link, _)| match link.entry().pair(section.proof()) {
            Some((key, value)) => visit(key, value),
            None => ControlFlow::Continue(()),
        })
    }

    fn deep_clone(&self) -> Self
    where
        K: Clone,
    {
        let copy = Self::with_capacity_and_hasher(self.len(), self.raw.hasher.clone());
        self.for_each(|key, value| copy.store(key.clone(), value.clone()));
        copy.promote();
        copy
    }

    #[inline]
    fn get_many(&self, keys: &[K]) -> Vec<Option<V>> {
        let mut values = Vec::with_capacity(keys.len());
        let section = Section::brief();
        for run in keys.chunks(RUN) {
            let hashes = self.prepare(section.proof(), run.iter());
            values.extend(run.iter().zip(&hashes).map(|(key, &hash)| {
                let found = self.load(section.proof(), hash, key);
                found.map(|(_, value)| value.clone())
            }));
        }
        values
    }

    fn insert_many(&self, entries: impl IntoIterator<Item = (K, V)>) -> Vec<Option<V>> {
        // The iterator is the caller's code and may be slow, so it runs outside any section.
        let mut entries = Vec::from_iter(entries).into_iter();
        let mut old = Vec::with_capacity(entries.len());
        // A section for each run, since nothing is freed while one is open.
        while entries.len() != 0 {
            self.raw.write(|writing| {
                let keys = entries.as_slice().iter().map(|(key, _)| key);
                let hashes = self.prepare(writing.proof, keys);
                // After a new key, more are likely, and they will take the mutex anyway.
                if matches!(old.last(), Some(None)) && self.raw.entries() >= COLD_ENTRIES {
                    let dirty = self.raw.dirty_hint();
                    for &hash in hashes.iter().take(entries.len()) {
                        dirty.prefetch::<Link<K, V>, bool>(hash, Intent::Write);
                    }
                }
                old.extend(hashes.iter().zip(&mut entries).map(|(&hash, entry)| {
                    (self.raw.put(writing, hash, entry, true).ok()?).cloned()
                }));
            });
        }
        old
    }

    fn remove_many(&self, keys: &[K]) -> Vec<Option<V>> {
        let mut old = Vec::with_capacity(keys.len());
        for run in keys.chunks(RUN) {
            self.raw.write(|writing| {
                let hashes = self.prepare(writing.proof, run.iter());
                let take = |(key, &hash)| self.raw.take(writing, hash, matching(key)).cloned();
                old.extend(run.iter().zip(&hashes).map(take));
            });
        }
        old
    }
}
