//! dashmap, with its default number of shards.

use std::hint::black_box;

use dashmap::{DashMap, Entry};
use gomap_bench::{Key, Value};
use rayon::prelude::*;

use super::{Hashing, bump, common, pair_digest, parallel_building, total, word};
use crate::calls::{Calls, RUN, sum};
use crate::data::{digest, is_even};

impl<K: Key, V: Value, S: Hashing> super::Subject<K, V> for DashMap<K, V, S> {
    type Hasher = S;

    fn make(capacity: usize, hasher: S) -> Self {
        Self::with_capacity_and_hasher(capacity, hasher)
    }
    fn collect(entries: impl Iterator<Item = (K, V)>) -> Self {
        entries.collect()
    }
    fn duplicate(&self) -> Self {
        self.clone()
    }
    fn len(&self) -> usize {
        self.len()
    }
    #[inline]
    fn view(&self, key: &K) -> Option<u64> {
        self.get(key).map(|value| value.word())
    }
    #[inline]
    fn insert(&mut self, key: K, value: V) -> Option<u64> {
        DashMap::insert(self, key, value).map(|old| old.word())
    }
    #[inline]
    fn remove(&mut self, key: &K) -> Option<u64> {
        DashMap::remove(self, key).map(|(_, old)| old.word())
    }
    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.iter().for_each(|it| visit(it.key(), it.value()));
    }
    fn copies(&self, mut take: impl FnMut(K, V)) {
        self.iter()
            .for_each(|it| take(it.key().clone(), it.value().clone()));
    }
    fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        DashMap::retain(self, |_, value| keep(value));
    }
    fn clear(&mut self) {
        DashMap::clear(self);
    }
}

pub fn calls<S: Hashing>() -> Calls<DashMap<u64, u64, S>> {
    let mut calls = common::<DashMap<u64, u64, S>>();
    let get = |map: &DashMap<u64, u64, S>, key: &u64| map.get(key).map(|value| *value);
    let update = |map: &DashMap<u64, u64, S>, key: &u64| {
        word(map.get_mut(key).map(|mut value| bump(&mut value)))
    };
    calls.asks("is_empty", |map| map.is_empty().into());
    for name in ["get", "get_or_zero"] {
        calls.hits(name, move |map, key| word(get(map, key)));
    }
    calls.hits("contains_key", |map, key| map.contains_key(key).into());
    calls.hits("view_entry", |map, key| word(map.view(key, digest)));
    for name in ["try_insert", "get_or_insert_with_absent"] {
        calls.fills(name, |map, key, value| {
            map.entry(key).or_insert(value);
        });
    }
    for name in ["entry_absent", "entry_ref_absent"] {
        calls.fills(name, |map, key, value| {
            *map.entry(key).or_default() += value;
        });
    }
    calls.empties("entry_remove", |map, key| match map.entry(*key) {
        Entry::Occupied(entry) => entry.remove(),
        Entry::Vacant(_) => 0,
    });
    calls.empties("remove_if", |map, key| {
        word(map.remove_if(key, |_, it| is_even(it)).map(|old| old.1))
    });
    for name in ["update", "entry_ref"] {
        calls.rewrites(name, move |map, key, _| update(map, key));
    }
    calls.rewrites("get_or_insert_with", |map, key, value| {
        *map.entry(*key).or_insert(*value)
    });
    for name in ["compute", "entry"] {
        calls.rewrites(name, |map, key, _| bump(&mut map.entry(*key).or_default()));
    }
    calls.walks("keys", |_, map| sum(map.iter().map(|it| *it.key())));
    for name in ["iter_first", "try_for_each_first"] {
        calls.asks(name, |map| map.iter().next().is_some().into());
    }
    calls.walks("retain_mut", |map, _| {
        map.retain(|_, value| bump(value) > 0)
    });
    calls.changes("retain_then_shrink", |map, _| {
        map.retain(|_, value| *value % 8 == 0);
        map.shrink_to_fit()
    });
    calls.changes("extend", |map, data| {
        map.extend(data.newcomers().iter().map(|key| (*key, 1)))
    });
    calls.walks("eq", move |copy, map| {
        let same = || map.iter().all(|it| get(copy, it.key()) == Some(*it));
        u64::from(copy.len() == map.len() && same())
    });
    calls.runs("get_many", move |map, keys| {
        total(keys.iter().map(|key| get(map, key)).collect())
    });
    calls.changes("insert_many", |map, data| {
        let runs = data.newcomers().chunks(RUN);
        sum(runs.map(|keys| total(keys.iter().map(|key| map.insert(*key, 1)).collect())))
    });
    calls.changes("remove_many", |map, data| {
        let remove = |key| map.remove(key).map(|old| old.1);
        let runs = data.shuffled.chunks(RUN);
        sum(runs.map(|keys| total(keys.iter().map(remove).collect())))
    });
    calls.consumes("into_iter", |map| sum(map.into_iter().map(pair_digest)));

    parallel_building(&mut calls);
    calls.consumes("into_par_iter", |map| {
        map.into_par_iter().map(pair_digest).sum::<u64>()
    });
    calls.walks("par_iter", |_, map| {
        map.par_iter()
            .map(|it| digest(it.key(), it.value()))
            .sum::<u64>()
    });
    calls.walks("par_for_each", |_, map| {
        map.par_iter().for_each(|it| {
            black_box(digest(it.key(), it.value()));
        })
    });

    // dashmap has no parallel `retain`, and nothing atomic over several keys. These do the same
    // work with less of a promise.
    calls.changes("par_retain", |map, _| map.retain(|_, value| is_even(value)));
    calls.rewrites("transact", move |map, key, _| {
        update(map, key) + update(map, &!*key)
    });
    calls.empties("transact_move", |map, key| {
        let value = word(map.remove(key).map(|old| old.1));
        value + word(map.insert(!*key, value))
    });
    calls.hits("view_together", move |map, key| {
        word(get(map, key)) + word(get(map, &!*key))
    });
    calls.hits("get_together", move |map, key| {
        total(black_box(vec![get(map, key), get(map, &!*key)]))
    });
    calls.walks("snapshot", |_, map| {
        let mut copy = hashbrown::HashMap::with_capacity_and_hasher(map.len(), S::default());
        copy.extend(map.iter().map(|it| (*it.key(), *it)));
        copy.len() as u64
    });
    calls.changes("replace_all", |map, data| {
        map.clear();
        map.extend(data.newcomers().iter().map(|key| (*key, 1)))
    });
    calls
}
