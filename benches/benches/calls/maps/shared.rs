//! gomap's four shared maps.

use std::fmt::Debug;
use std::hint::black_box;
use std::ops::ControlFlow;

use gomap_bench::{CommonHasher, Key, Value};
use gomap_checked::CheckedMap;
use gomap_core::map::Entry;
use gomap_core::{ConcurrentMap, OwningMap, RacyMap};
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Borrowed, bump, common, pair_digest, parallel_building, total, word};
use crate::calls::{Calls, RUN, sum};
use crate::data::{digest, is_even};

macro_rules! subjects {
    ($($map:ident),*) => {$(
        impl<K: Key, V: Value> super::Subject<K, V> for $map<K, V> {
            type Hasher = CommonHasher;

            fn make(capacity: usize, hasher: CommonHasher) -> Self {
                Self::with_capacity_and_hasher(capacity, hasher)
            }
            fn collect(entries: impl Iterator<Item = (K, V)>) -> Self {
                entries.collect()
            }
            fn duplicate(&self) -> Self {
                self.deep_clone()
            }
            fn len(&self) -> usize {
                ConcurrentMap::len(self)
            }
            #[inline]
            fn view(&self, key: &K) -> Option<u64> {
                ConcurrentMap::view(self, key, V::word)
            }
            #[inline]
            fn insert(&mut self, key: K, value: V) -> Option<u64> {
                ConcurrentMap::insert(self, key, value).map(|old| old.word())
            }
            #[inline]
            fn remove(&mut self, key: &K) -> Option<u64> {
                ConcurrentMap::remove(self, key).map(|old| old.word())
            }
            fn for_each(&self, visit: impl FnMut(&K, &V)) {
                ConcurrentMap::for_each(self, visit);
            }
            fn copies(&self, mut take: impl FnMut(K, V)) {
                self.iter().for_each(|(key, value)| take(key, value));
            }
            fn retain(&mut self, keep: impl Fn(&V) -> bool) {
                ConcurrentMap::retain(self, |_, value| keep(value));
            }
            fn clear(&mut self) {
                ConcurrentMap::clear(self);
            }
        }
    )*};
}

subjects!(RacyMap, CheckedMap, ShardedMap, SyncMap);

/// The calls of `ConcurrentMap` and of the standard traits.
fn shared<M>() -> Calls<M>
where
    M: super::Subject<u64, u64> + ConcurrentMap<u64, u64> + Extend<(u64, u64)>,
    M: PartialEq + Debug + Serialize + DeserializeOwned,
{
    let mut calls = common::<M>();
    calls.asks("is_empty", |map| map.is_empty().into());
    calls.hits("get", |map, key| word(map.get(key)));
    calls.hits("get_or_zero", |map, key| map.get_or_zero(key));
    calls.hits("contains_key", |map, key| map.contains_key(key).into());
    calls.fills("try_insert", |map, key, value| {
        let _ = map.try_insert(key, value);
    });
    calls.empties("remove_if", |map, key| word(map.remove_if(key, is_even)));
    calls.rewrites("update", |map, key, _| word(map.update(key, bump)));
    calls.rewrites("get_or_insert_with", |map, key, value| {
        map.get_or_insert_with(*key, || *value)
    });
    calls.fills("get_or_insert_with_absent", |map, key, value| {
        map.get_or_insert_with(key, || value);
    });
    calls.rewrites("compute", |map, key, _| {
        word(map.compute(*key, |old| Some(old.unwrap_or(&0) + 1)))
    });
    calls.walks("keys", |_, map| sum(map.keys()));
    calls.asks("iter_first", |map| map.iter().next().is_some().into());
    calls.asks("try_for_each_first", |map| {
        let walk = map.try_for_each(|_, _| ControlFlow::Break(()));
        walk.is_break().into()
    });
    calls.changes("retain_then_shrink", |map, _| {
        ConcurrentMap::retain(map, |_, value| value % 8 == 0);
        map.shrink_to_fit()
    });
    calls.changes("extend", |map, data| {
        map.extend(data.newcomers().iter().map(|key| (*key, 1)))
    });
    calls.walks("eq", |copy, map| u64::from(copy == map));
    calls.runs("get_many", |map, keys| total(map.get_many(keys)));
    calls.changes("insert_many", |map, data| {
        let runs = data.newcomers().chunks(RUN);
        sum(runs.map(|keys| total(map.insert_many(keys.iter().map(|key| (*key, 1))))))
    });
    calls.last_needs_entries();
    calls.changes("remove_many", |map, data| {
        let runs = data.shuffled.chunks(RUN);
        sum(runs.map(|keys| total(map.remove_many(keys))))
    });
    calls.last_needs_entries();
    calls
}

/// The calls of the maps that own their values.
fn owning<M>(calls: &mut Calls<M>)
where
    M: super::Subject<u64, u64> + OwningMap<u64, u64>,
{
    calls.hits("view_entry", |map, key| word(map.view_entry(key, digest)));
    calls.rewrites("entry", |map, key, _| {
        map.entry(*key, |entry| bump(entry.or_default()))
    });
    calls.fills("entry_absent", |map, key, value| {
        map.entry(key, |entry| *entry.or_default() += value);
    });
    calls.rewrites("entry_ref", |map, key, _| {
        let mut new = 0;
        map.entry_ref(key, |entry| _ = entry.and_modify(|value| new = bump(value)));
        new
    });
    calls.fills("entry_ref_absent", |map, key, value| {
        map.entry_ref(&Borrowed(key), |entry| *entry.or_default() += value);
    });
    calls.empties("entry_remove", |map, key| {
        map.entry(*key, |entry| match entry {
            Entry::Occupied(entry) => entry.remove(),
            Entry::Vacant(_) => 0,
        })
    });
    calls.walks("retain_mut", |map, _| {
        map.retain_mut(|_, value| bump(value) > 0)
    });
}

/// The calls of the maps that are values, not handles.
fn by_value<M>(calls: &mut Calls<M>)
where
    M: super::Subject<u64, u64> + IntoIterator<Item = (u64, u64)>,
    M: IntoParallelIterator<Item = (u64, u64)>,
    M: FromParallelIterator<(u64, u64)> + ParallelExtend<(u64, u64)>,
{
    calls.consumes("into_iter", |map| sum(map.into_iter().map(pair_digest)));
    calls.consumes("into_par_iter", |map| {
        map.into_par_iter().map(pair_digest).sum::<u64>()
    });
    parallel_building(calls);
}

pub fn racy() -> Calls<RacyMap<u64, u64>> {
    let mut calls = shared::<RacyMap<_, _>>();
    owning(&mut calls);
    calls.rewrites("assign", |map, key, value| word(map.assign(*key, *value)));
    calls.walks("display", |_, map| map.to_string().len() as u64);
    calls.asks("clone_handle", |map| {
        drop(black_box(map.clone()));
        0
    });
    calls
}

pub fn checked() -> Calls<CheckedMap<u64, u64>> {
    let mut calls = shared::<CheckedMap<_, _>>();
    owning(&mut calls);
    by_value(&mut calls);
    calls.hits("read_guard", |map, key| word(map.read().get(key).copied()));
    calls.rewrites("write_guard", |map, key, _| {
        word(map.write().get_mut(key).map(bump))
    });
    calls.walks("into_inner_and_back", |map, _| {
        *map = black_box(std::mem::take(map).into_inner()).into()
    });
    calls.walks("par_iter", |_, map| {
        let guard = map.read();
        guard.par_iter().map(|(k, v)| digest(k, v)).sum::<u64>()
    });
    calls
}

pub fn sharded() -> Calls<ShardedMap<u64, u64>> {
    let mut calls = shared::<ShardedMap<_, _>>();
    owning(&mut calls);
    by_value(&mut calls);
    calls.walks("par_iter", |_, map| {
        map.par_iter().map(pair_digest).sum::<u64>()
    });
    calls.walks("par_for_each", |_, map| {
        map.par_for_each(|key, value| {
            black_box(digest(key, value));
        })
    });
    calls.changes("par_retain", |map, _| {
        map.par_retain(|_, value| is_even(value))
    });
    calls.rewrites("transact", |map, key, _| {
        let keys = [key, &!*key];
        map.transact(keys, |all| {
            sum(keys.into_iter().map(|key| word(all.get_mut(key).map(bump))))
        })
    });
    calls.empties("transact_move", |map, key| {
        map.transact([key, &!*key], |all| {
            let value = word(all.remove(key));
            value + word(all.insert(!*key, value))
        })
    });
    calls.hits("view_together", |map, key| {
        map.view_together([key, &!*key], |all| {
            sum(all.iter().map(|value| word(value.copied())))
        })
    });
    calls.hits("get_together", |map, key| {
        total(map.get_together([key, &!*key]))
    });
    calls.walks("snapshot", |_, map| map.snapshot().len() as u64);
    calls.changes("replace_all", |map, data| {
        map.replace_all(data.newcomers().iter().map(|key| (*key, 1)))
    });
    calls
}

pub fn sync() -> Calls<SyncMap<u64, u64>> {
    let mut calls = shared::<SyncMap<_, _>>();
    by_value(&mut calls);
    calls.runs("pinned_get", |map, keys| {
        let pinned = map.pin();
        sum(keys.iter().map(|key| word(pinned.get(key).copied())))
    });
    calls.runs("pinned_contains_key", |map, keys| {
        let pinned = map.pin();
        sum(keys.iter().map(|key| u64::from(pinned.contains_key(key))))
    });
    calls.runs("pinned_get_key_value", |map, keys| {
        let pinned = map.pin();
        let found = keys.iter().filter_map(|key| pinned.get_key_value(key));
        sum(found.map(|(key, value)| digest(key, value)))
    });
    calls.walks("pinned_iter", |_, map| {
        sum(map.pin().iter().map(|(key, value)| digest(key, value)))
    });
    calls.walks("par_iter", |_, map| {
        map.pin().par_iter().map(|(k, v)| digest(k, v)).sum::<u64>()
    });
    calls.rewrites("store", |map, key, value| map.store(*key, *value));
    calls.empties("delete", |map, key| map.delete(key).into());
    calls.rewrites("load_or_store", |map, key, value| {
        map.load_or_store(*key, *value).0
    });
    calls.rewrites("compare_and_swap", |map, key, _| {
        let old = map.get_or_zero(key);
        u64::from(map.compare_and_swap(key, &old, old + 1))
    });
    calls.empties("compare_and_delete", |map, key| {
        map.compare_and_delete(key, &map.get_or_zero(key)).into()
    });
    calls
}
