//! Plain tables behind plain locks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, RwLock};

use crossbeam_utils::CachePadded;
use gomap_core::Map;

use super::Hashing;
use crate::contender::{changed, swap_if_equal};
use crate::{CommonHasher, Contender, Key, SyncMapCalls, Value};

const SHARDS: usize = 256;

/// One or more tables, each behind a lock.
pub(super) trait Locks<K> {
    type Table;
    /// Whether there is one lock, which a batch then takes once.
    const SINGLE: bool;

    /// The table that holds `key`.
    fn read<'a>(&'a self, key: &K) -> impl Deref<Target = Self::Table> + use<'a, Self, K>;
    fn write<'a>(&'a self, key: &K) -> impl DerefMut<Target = Self::Table> + use<'a, Self, K>;
    fn read_each(&self) -> impl Iterator<Item = impl Deref<Target = Self::Table>>;
    fn write_each(&self) -> impl Iterator<Item = impl DerefMut<Target = Self::Table>>;
}

macro_rules! one_lock {
    ($lock:ident, |$this:ident| $read:expr, $write:expr) => {
        impl<K, T> Locks<K> for $lock<T> {
            type Table = T;
            const SINGLE: bool = true;

            #[inline]
            fn read<'a>(&'a self, _: &K) -> impl Deref<Target = T> + use<'a, K, T> {
                let $this = self;
                $read
            }

            #[inline]
            fn write<'a>(&'a self, _: &K) -> impl DerefMut<Target = T> + use<'a, K, T> {
                let $this = self;
                $write
            }

            fn read_each(&self) -> impl Iterator<Item = impl Deref<Target = T>> {
                std::iter::once(Locks::read(self, &()))
            }

            fn write_each(&self) -> impl Iterator<Item = impl DerefMut<Target = T>> {
                std::iter::once(Locks::write(self, &()))
            }
        }
    };
}

one_lock!(Mutex, |it| it.lock().unwrap(), it.lock().unwrap());
one_lock!(RwLock, |it| it.read().unwrap(), it.write().unwrap());
one_lock!(RefCell, |it| it.borrow(), it.borrow_mut());

/// The obvious way to shard. The hasher is separate from the tables', as it would be in a wrapper.
pub(super) struct Shards<T, S> {
    hasher: S,
    tables: Box<[CachePadded<parking_lot::RwLock<T>>; SHARDS]>,
}

impl<T, S: Hashing> Shards<T, S> {
    #[inline]
    fn shard(&self, key: &impl Key) -> &parking_lot::RwLock<T> {
        &self.tables[(self.hasher.hash_one(key) >> 40) as usize % SHARDS]
    }
}

impl<K: Key, T, S: Hashing> Locks<K> for Shards<T, S> {
    type Table = T;
    const SINGLE: bool = false;

    #[inline]
    fn read<'a>(&'a self, key: &K) -> impl Deref<Target = T> + use<'a, K, T, S> {
        self.shard(key).read()
    }

    #[inline]
    fn write<'a>(&'a self, key: &K) -> impl DerefMut<Target = T> + use<'a, K, T, S> {
        self.shard(key).write()
    }

    fn read_each(&self) -> impl Iterator<Item = impl Deref<Target = T>> {
        self.tables.iter().map(|table| table.read())
    }

    fn write_each(&self) -> impl Iterator<Item = impl DerefMut<Target = T>> {
        self.tables.iter().map(|table| table.write())
    }
}

/// Locks around the standard library's `HashMap`.
pub(super) struct AroundStd<L>(L);

/// Locks around gomap's `Map`.
pub(super) struct AroundMap<L>(L);

pub(super) fn mutex<K: Key, V: Value, S: Hashing>(
    capacity: usize,
) -> AroundStd<Mutex<HashMap<K, V, S>>> {
    AroundStd(HashMap::with_capacity_and_hasher(capacity, S::default()).into())
}

pub(super) fn rwlock<K: Key, V: Value, S: Hashing>(
    capacity: usize,
) -> AroundStd<RwLock<HashMap<K, V, S>>> {
    AroundStd(HashMap::with_capacity_and_hasher(capacity, S::default()).into())
}

pub(super) fn plain_shards<K: Key, V: Value, S: Hashing>(
    capacity: usize,
) -> AroundMap<Shards<Map<K, V, S>, S>> {
    let table = |_| {
        parking_lot::RwLock::new(Map::with_capacity_and_hasher(
            capacity.div_ceil(SHARDS),
            S::default(),
        ))
        .into()
    };
    AroundMap(Shards {
        hasher: S::default(),
        tables: Box::new(std::array::from_fn(table)),
    })
}

pub(super) fn unlocked<K: Key, V: Value>(
    capacity: usize,
) -> AroundMap<RefCell<Map<K, V, CommonHasher>>> {
    AroundMap(Map::with_capacity_and_hasher(capacity, CommonHasher::default()).into())
}

/// The two tables have the same methods, but no trait in common.
macro_rules! contender {
    ($around:ident, $table:ident) => {
        impl<K: Key, V: Value, S: Hashing, L: Locks<K, Table = $table<K, V, S>>> Contender<K, V>
            for $around<L>
        {
            #[inline]
            fn get(&self, key: &K) -> Option<u64> {
                self.0.read(key).get(key).map(V::word)
            }

            #[inline]
            fn insert(&self, key: K, value: V) -> Option<u64> {
                let old = self.0.write(&key).insert(key, value);
                old.map(|old| old.word())
            }

            #[inline]
            fn remove(&self, key: &K) -> Option<u64> {
                let old = self.0.write(key).remove(key);
                old.map(|old| old.word())
            }

            #[inline]
            fn update(&self, key: &K, change: impl Fn(&mut V)) -> Option<u64> {
                self.0
                    .write(key)
                    .get_mut(key)
                    .map(|value| changed(value, change))
            }

            fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
                for table in self.0.read_each() {
                    table.iter().for_each(|(key, value)| visit(key, value));
                }
            }

            fn get_many(&self, keys: &[K], mut report: impl FnMut(&K, Option<u64>)) {
                if L::SINGLE {
                    let table = self.0.read(&keys[0]);
                    keys.iter()
                        .for_each(|key| report(key, table.get(key).map(V::word)));
                } else {
                    keys.iter().for_each(|key| report(key, self.get(key)));
                }
            }

            fn insert_many(&self, pairs: impl Iterator<Item = (K, V)>) -> usize {
                let mut table = self.0.write_each().take(L::SINGLE.into()).next();
                let is_new = |(key, value)| match &mut table {
                    Some(table) => table.insert(key, value).is_none(),
                    None => self.insert(key, value).is_none(),
                };
                pairs.map(is_new).filter(|&new| new).count()
            }

            fn remove_many(&self, keys: &[K]) -> usize {
                if L::SINGLE {
                    let mut table = self.0.write(&keys[0]);
                    keys.iter().filter_map(|key| table.remove(key)).count()
                } else {
                    keys.iter().filter_map(|key| self.remove(key)).count()
                }
            }
        }

        impl<S: Hashing, L: Locks<u64, Table = $table<u64, u64, S>>> SyncMapCalls for $around<L> {
            #[inline]
            fn load_or_store(&self, key: u64, value: u64) -> Option<u64> {
                let mut stored = false;
                let found = *self.0.write(&key).entry(key).or_insert_with(|| {
                    stored = true;
                    value
                });
                (!stored).then_some(found)
            }

            #[inline]
            fn compare_and_swap(&self, key: u64, old: u64, new: u64) -> bool {
                self.0
                    .write(&key)
                    .get_mut(&key)
                    .is_some_and(|value| swap_if_equal(value, old, new))
            }

            #[inline]
            fn compare_and_delete(&self, key: u64, old: u64) -> bool {
                let mut table = self.0.write(&key);
                table.get(&key) == Some(&old) && table.remove(&key).is_some()
            }

            fn any_key(&self) -> Option<u64> {
                self.0
                    .read_each()
                    .find_map(|table| table.keys().next().copied())
            }

            fn clear(&self) {
                self.0.write_each().for_each(|mut table| table.clear());
            }
        }
    };
}

contender!(AroundStd, HashMap);
contender!(AroundMap, Map);
