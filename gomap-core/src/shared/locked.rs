//! [`ConcurrentMap`], written once for every map that is tables behind some kind of lock.
//!
//! Whatever a write displaces is returned from its closure, so that it is dropped unlocked.

use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use equivalent::Equivalent;

use super::range::{Iter, Keys, Progress};
use super::{Intent, Place, Table, after_dropping, looking_ahead, pipeline, rehash, value_of};
use crate::ConcurrentMap;
use crate::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// A table of no more entries is likely to be in cache, where prefetching only costs.
const IN_CACHE: usize = 2048;

type TableOf<M> = Table<<M as Locked>::Key, <M as Locked>::Value>;

/// Why a table is being read, which decides the words of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To look a key up.
    Lookup,
    /// To iterate. It carries the call that made the iterator.
    Range(&'static std::panic::Location<'static>),
    /// To copy the map.
    Clone,
}

/// A map made of tables, each reached under a lock or a flag.
///
/// The provided methods serve a map of one table. A map of several overrides them.
pub trait Locked: Sized {
    /// The key type.
    type Key: Hash + Eq;
    /// The value type.
    type Value;
    /// The hasher type.
    type Hasher: BuildHasher + Clone;

    /// The number of entries, with no lock.
    fn count(&self) -> usize;

    /// Whether there is any entry, with no lock.
    #[inline]
    fn has_entries(&self) -> bool {
        self.count() > 0
    }

    /// [`Table::sweeps`] for the whole map, with no lock.
    fn sweeps(&self) -> u32;

    /// Reads every table at one moment.
    #[track_caller]
    fn read_all<R>(
        &self,
        purpose: Purpose,
        read: impl FnOnce(&[&TableOf<Self>], &Self::Hasher) -> R,
    ) -> R;

    /// Writes each table in turn, and drops what `write` returns after unlocking.
    #[track_caller]
    fn write_each<G>(&self, write: impl FnMut(&mut TableOf<Self>, &Self::Hasher) -> G);

    /// Writes the table that `key` belongs in, given its hash.
    #[track_caller]
    fn write_key<Q: Hash, R>(
        &self,
        key: Q,
        write: impl FnOnce(&mut TableOf<Self>, &Self::Hasher, u64, Q) -> R,
    ) -> R;

    /// A map of these tables, which are copies of what [`read_all`](Self::read_all) showed.
    fn with_tables(
        &self,
        tables: impl ExactSizeIterator<Item = TableOf<Self>>,
        hasher: Self::Hasher,
    ) -> Self;

    /// Reads the table that `key` belongs in, given its hash.
    #[inline]
    #[track_caller]
    fn read_key<Q: Hash + ?Sized, R>(
        &self,
        key: &Q,
        purpose: Purpose,
        read: impl FnOnce(&TableOf<Self>, u64) -> R,
    ) -> R {
        self.read_all(purpose, |tables, hasher| {
            read(tables[0], hasher.hash_one(key))
        })
    }

    /// A read that may spare a write. It counts as the write if anything calls back into the map.
    #[inline]
    #[track_caller]
    fn peek<Q: Hash + ?Sized, R>(
        &self,
        _key: &Q,
        _read: impl FnOnce(&TableOf<Self>, u64) -> Option<R>,
    ) -> Option<R> {
        None
    }

    /// Whether a write costs so much more than a read just now that one which may find nothing to
    /// do should [`peek`](Self::peek) first.
    #[inline]
    fn writes_are_dear(&self) -> bool {
        false
    }

    /// Reads each table in turn, from a random one.
    #[inline]
    #[track_caller]
    fn read_each<B>(
        &self,
        purpose: Purpose,
        mut read: impl FnMut(&TableOf<Self>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.read_all(purpose, |tables, _| read(tables[0]))
    }

    /// Whether the map holds every entry of `other`.
    fn includes(&self, other: &TableOf<Self>) -> bool
    where
        Self::Value: PartialEq,
    {
        self.read_all(Purpose::Lookup, |tables, hasher| {
            let mut entries = other.iter_in_place();
            entries.all(|entry| holds(tables[0], hasher.hash_one(entry.0), entry))
        })
    }

    /// Gives a range more keys. Returns false at the end.
    fn refill<T>(&self, progress: &mut Progress<Self::Key, T>, item: fn(&Self::Value) -> T) -> bool
    where
        Self::Key: Clone,
    {
        self.read_all(progress.purpose, |tables, hasher| {
            progress
                .cursor
                .refill(tables[0], hasher, tables[0].sweeps(), item)
        })
    }

    /// The result of `read` for each key, given its table and hash.
    #[inline]
    #[track_caller]
    fn read_batch<R>(
        &self,
        keys: &[Self::Key],
        read: impl Fn(&TableOf<Self>, u64, &Self::Key) -> Option<R>,
    ) -> Vec<Option<R>> {
        self.read_all(Purpose::Lookup, |tables, hasher| {
            if tables[0].len() <= IN_CACHE {
                let read = |key| read(tables[0], hasher.hash_one(key), key);
                return keys.iter().map(read).collect();
            }
            let start = |key| hash_and_prefetch(tables[0], hasher, key, Intent::Read);
            looking_ahead(keys, start, |key, hash| read(tables[0], hash, key)).collect()
        })
    }

    /// Calls `write` for each item, in order among those of one key.
    #[inline]
    #[track_caller]
    fn write_batch<T>(
        &self,
        items: &mut [T],
        key: impl Fn(&T) -> &Self::Key,
        write: impl Fn(&mut TableOf<Self>, &Self::Hasher, u64, &mut T),
    ) {
        self.write_each(|table, hasher| {
            let count = items.len();
            pipeline(
                &mut (table, &mut *items),
                count,
                |(table, items), at| {
                    hash_and_prefetch(table, hasher, key(&items[at]), Intent::Write)
                },
                |(table, items), at, hash| write(table, hasher, hash, &mut items[at]),
            );
        });
    }
}

/// Whether `table` has this key, whose hash is given, with an equal value.
#[inline]
pub fn holds<K: Eq, V: PartialEq>(table: &Table<K, V>, hash: u64, (key, value): (&K, &V)) -> bool {
    let found = table.find(hash, |stored| key == stored);
    found.is_some_and(|(_, stored)| stored == value)
}

#[inline]
fn hash_and_prefetch<K: Hash, V>(
    table: &Table<K, V>,
    hasher: &impl BuildHasher,
    key: &K,
    intent: Intent,
) -> u64 {
    let hash = hasher.hash_one(key);
    table.hint().prefetch::<K, V>(hash, intent);
    hash
}

/// Whether a cheap look shows that a write of `key` would find nothing there.
#[inline]
#[track_caller]
fn seen_absent<M: Locked, Q: Hash + Equivalent<M::Key> + ?Sized>(map: &M, key: &Q) -> bool {
    let absent = |table: &TableOf<M>, hash| {
        table
            .find(hash, |stored| key.equivalent(stored))
            .is_none()
            .then_some(())
    };
    map.writes_are_dear() && map.peek(key, absent).is_some()
}

/// A copy of a table's length and sweeps that can be read without its lock.
#[derive(Debug)]
pub struct Summary {
    len: AtomicUsize,
    sweeps: AtomicU32,
}

impl Summary {
    /// The summary of `table`.
    #[inline]
    pub fn of<K, V>(table: &Table<K, V>) -> Self {
        Self {
            len: AtomicUsize::new(table.len()),
            sweeps: AtomicU32::new(table.sweeps()),
        }
    }

    /// Brings it up to date. Call it before unlocking.
    #[inline]
    pub fn publish<K, V>(&self, table: &Table<K, V>) {
        self.len.store(table.len(), Relaxed);
        self.sweeps.store(table.sweeps(), Relaxed);
    }

    /// The table's length at its last unlock.
    #[inline]
    pub fn count(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// The table's sweeps at its last unlock.
    #[inline]
    pub fn sweeps(&self) -> u32 {
        self.sweeps.load(Relaxed)
    }
}

/// Removes the entries that fail `keep`, and adds those that have a destructor to `removed`.
#[inline]
pub fn removed_by<K: Eq, V>(
    table: &mut Table<K, V>,
    mut keep: impl FnMut(&K, &mut V) -> bool,
    removed: &mut Vec<(K, V)>,
) {
    let most = table.len();
    let mut entries = table.extract_if(|key, value| !keep(key, value));
    if std::mem::needs_drop::<(K, V)>() {
        let Some(first) = entries.next() else { return };
        // Growing the list from nothing would cost as much as the removals.
        removed.reserve(most.min((32 << 10) / size_of::<(K, V)>().max(1)));
        removed.push(first);
        removed.extend(entries);
    } else {
        entries.for_each(drop)
    }
}

#[track_caller]
pub(crate) fn retain_with<M: Locked>(
    map: &M,
    mut keep: impl FnMut(&M::Key, &mut M::Value) -> bool,
) {
    // It lives out here so that it is dropped unlocked even if `keep` panics.
    let mut removed = Vec::new();
    map.write_each(|table, _| {
        removed_by(table, &mut keep, &mut removed);
        std::mem::take(&mut removed)
    });
}

/// An entry of `insert_many`: what is to go in, and afterwards what came out.
type Insertion<K, V> = Option<(K, V)>;

impl<K: Hash + Eq, V, M: Locked<Key = K, Value = V>> ConcurrentMap<K, V> for M {
    type Iter<'a>
        = Iter<'a, M>
    where
        M: 'a,
        K: Clone,
        V: Clone;
    type Keys<'a>
        = Keys<'a, M>
    where
        M: 'a,
        K: Clone;

    #[inline]
    fn view<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        look: impl FnOnce(&V) -> R,
    ) -> Option<R> {
        self.view_entry(key, |_, value| look(value))
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<V> {
        let old = self.write_key(key, |table, hasher, hash, key| {
            table.insert(hash, key, value, rehash(hasher))
        });
        old.map(value_of)
    }

    #[inline]
    fn try_insert(&self, key: K, value: V) -> Result<(), (K, V)> {
        self.write_key(key, |table, hasher, hash, key| {
            match table.place(hash, |stored| key == *stored, rehash(hasher)) {
                Place::Occupied(_) => Err((key, value)),
                Place::Vacant(entry) => {
                    entry.insert(key, value, rehash(hasher));
                    Ok(())
                }
            }
        })
    }

    #[inline]
    fn remove_if<Q: Hash + Equivalent<K> + ?Sized>(
        &self,
        key: &Q,
        mut test: impl FnMut(&V) -> bool,
    ) -> Option<V> {
        if seen_absent(self, key) {
            return None;
        }
        let old = self.write_key(key, |table, hasher, hash, key| {
            let entry = table.occupied(hash, |stored| key.equivalent(stored), rehash(hasher))?;
            test(entry.pair().1).then(|| entry.remove())
        });
        old.map(value_of)
    }

    #[inline]
    fn update<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        mut change: impl FnMut(&mut V) -> R,
    ) -> Option<R> {
        self.write_key(key, |table, hasher, hash, key| {
            let entry = table.occupied(hash, |stored| key.equivalent(stored), rehash(hasher))?;
            Some(change(entry.into_value()))
        })
    }

    #[inline]
    fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V
    where
        V: Clone,
    {
        let found = self.peek(&key, |table, hash| {
            table
                .find(hash, |stored| key == *stored)
                .map(|(_, value)| value.clone())
        });
        if let Some(value) = found {
            return after_dropping((key, make), value);
        }
        // An unused `make` may own things to drop too.
        let mut make = Some(make);
        let value = self.entry(key, |entry| {
            entry
                .or_insert_with(|| make.take().expect("taken only here")())
                .clone()
        });
        after_dropping(make, value)
    }

    #[inline]
    fn compute(&self, key: K, mut change: impl FnMut(Option<&V>) -> Option<V>) -> Option<V>
    where
        V: Clone,
    {
        let (new, unused_key, old_key, old_value) =
            self.write_key(key, |table, hasher, hash, key| {
                match table.place(hash, |stored| key == *stored, rehash(hasher)) {
                    Place::Occupied(mut entry) => match change(Some(entry.pair().1)) {
                        Some(new) => {
                            let old = std::mem::replace(entry.value_mut(), new.clone());
                            (Some(new), Some(key), None, Some(old))
                        }
                        None => {
                            let (old_key, old) = entry.remove();
                            (None, Some(key), Some(old_key), Some(old))
                        }
                    },
                    Place::Vacant(entry) => match change(None) {
                        Some(new) => {
                            entry.insert(key, new.clone(), rehash(hasher));
                            (Some(new), None, None, None)
                        }
                        None => (None, Some(key), None, None),
                    },
                }
            });
        after_dropping((unused_key, old_key, old_value), new)
    }

    #[inline]
    fn len(&self) -> usize {
        self.count()
    }

    #[inline]
    fn is_empty(&self) -> bool {
        !self.has_entries()
    }

    fn clear(&self) {
        self.write_each(|table, _| {
            if std::mem::needs_drop::<(K, V)>() && !table.is_empty() {
                return Some(table.take());
            }
            table.clear();
            None
        });
    }

    fn retain(&self, mut keep: impl FnMut(&K, &V) -> bool) {
        retain_with(self, |key, value| keep(key, value));
    }

    fn shrink_to_fit(&self) {
        self.write_each(|table, hasher| table.shrink_to(0, rehash(hasher)));
    }

    fn iter(&self) -> Iter<'_, M>
    where
        K: Clone,
        V: Clone,
    {
        Iter::new(self)
    }

    fn keys(&self) -> Keys<'_, M>
    where
        K: Clone,
    {
        Keys::new(self)
    }

    #[inline]
    fn try_for_each<B>(&self, mut visit: impl FnMut(&K, &V) -> ControlFlow<B>) -> ControlFlow<B> {
        let purpose = Purpose::Range(std::panic::Location::caller());
        self.read_each(purpose, |table| {
            table.iter().try_for_each(|(key, value)| visit(key, value))
        })
    }

    fn deep_clone(&self) -> Self
    where
        K: Clone,
        V: Clone,
    {
        self.read_all(Purpose::Clone, |tables, hasher| {
            self.with_tables(tables.iter().copied().cloned(), hasher.clone())
        })
    }

    #[inline]
    fn get_many(&self, keys: &[K]) -> Vec<Option<V>>
    where
        V: Clone,
    {
        self.read_batch(keys, |table, hash, key| {
            table
                .find(hash, |stored| key == stored)
                .map(|(_, value)| value.clone())
        })
    }

    #[inline]
    fn insert_many(&self, entries: impl IntoIterator<Item = (K, V)>) -> Vec<Option<V>> {
        // The iterator is the caller's code, so it runs before any lock is taken.
        let mut items: Vec<Insertion<K, V>> = entries.into_iter().map(Some).collect();
        self.write_batch(
            &mut items,
            |item| &item.as_ref().expect("hashed before it is written").0,
            |table, hasher, hash, item| {
                *item = item
                    .take()
                    .and_then(|(key, value)| table.insert(hash, key, value, rehash(hasher)));
            },
        );
        items.into_iter().map(|old| old.map(value_of)).collect()
    }

    #[inline]
    fn remove_many(&self, keys: &[K]) -> Vec<Option<V>> {
        let mut items: Vec<(&K, Option<(K, V)>)> = keys.iter().map(|key| (key, None)).collect();
        self.write_batch(
            &mut items,
            |(key, _)| key,
            |table, hasher, hash, (key, old)| {
                *old = table
                    .occupied(hash, |stored| *key == stored, rehash(hasher))
                    .map(|entry| entry.remove());
            },
        );
        items
            .into_iter()
            .map(|(_, old)| old.map(value_of))
            .collect()
    }
}
