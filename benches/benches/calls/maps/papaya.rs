//! papaya: pinned for each call, or once for a batch.

use std::hint::black_box;

use gomap_bench::{Key, Value};
use papaya::{Compute, HashMap, Operation};
use rayon::prelude::*;

use super::{Hashing, common, total, word};
use crate::calls::{Calls, RUN, sum};
use crate::data::{digest, is_even};

impl<K: Key, V: Value, S: Hashing> super::Subject<K, V> for HashMap<K, V, S> {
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
        self.pin().get(key).map(V::word)
    }
    #[inline]
    fn insert(&mut self, key: K, value: V) -> Option<u64> {
        self.pin().insert(key, value).map(V::word)
    }
    #[inline]
    fn remove(&mut self, key: &K) -> Option<u64> {
        self.pin().remove(key).map(V::word)
    }
    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.pin().iter().for_each(|(key, value)| visit(key, value));
    }
    fn copies(&self, mut take: impl FnMut(K, V)) {
        self.for_each(|key, value| take(key.clone(), value.clone()));
    }
    fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.pin().retain(|_, value| keep(value));
    }
    fn clear(&mut self) {
        self.pin().clear();
    }
}

pub fn calls<S: Hashing>() -> Calls<HashMap<u64, u64, S>> {
    let mut calls = common::<HashMap<u64, u64, S>>();
    let get = |map: &HashMap<u64, u64, S>, key: &u64| word(map.pin().get(key).copied());
    let digests = |map: &HashMap<u64, u64, S>| sum(map.pin().iter().map(|(k, v)| digest(k, v)));
    calls.asks("is_empty", |map| map.is_empty().into());
    calls.hits("get", get);
    calls.hits("get_or_zero", get);
    calls.hits("contains_key", |map, key| {
        map.pin().contains_key(key).into()
    });
    calls.fills("try_insert", |map, key, value| {
        let _ = map.pin().try_insert(key, value);
    });
    calls.rewrites("store", |map, key, value| {
        map.pin().insert(*key, *value);
    });
    calls.empties("delete", |map, key| map.pin().remove(key).is_some().into());
    calls.empties("remove_if", |map, key| {
        match map.pin().remove_if(key, |_, value| is_even(value)) {
            Ok(Some((_, old))) => *old,
            _ => 0,
        }
    });
    calls.rewrites("update", |map, key, _| {
        word(map.pin().update(*key, |old| old + 1).copied())
    });
    for name in ["get_or_insert_with", "load_or_store"] {
        calls.rewrites(name, |map, key, value| {
            *map.pin().get_or_insert_with(*key, || *value)
        });
    }
    calls.fills("get_or_insert_with_absent", |map, key, value| {
        map.pin().get_or_insert_with(key, || value);
    });
    calls.rewrites("compute", |map, key, _| {
        *map.pin().update_or_insert(*key, |old| old + 1, 1)
    });
    calls.rewrites("compare_and_swap", move |map, key, _| {
        let old = get(map, key);
        let swap = |entry: Option<(&u64, &u64)>| match entry {
            Some((_, &value)) if value == old => Operation::Insert(old + 1),
            _ => Operation::Abort(()),
        };
        u64::from(matches!(
            map.pin().compute(*key, swap),
            Compute::Updated { .. }
        ))
    });
    calls.empties("compare_and_delete", move |map, key| {
        let old = get(map, key);
        matches!(map.pin().remove_if(key, |_, it| *it == old), Ok(Some(_))).into()
    });
    calls.walks("keys", |_, map| sum(map.pin().keys().copied()));
    calls.walks("pinned_iter", move |_, map| digests(map));
    for name in ["iter_first", "try_for_each_first"] {
        calls.asks(name, |map| {
            black_box(map.pin().iter().next()).is_some().into()
        });
    }
    calls.changes("extend", |map, data| {
        (&*map).extend(data.newcomers().iter().map(|key| (*key, 1)))
    });
    calls.walks("eq", |copy, map| u64::from(copy == map));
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
    calls.runs("get_many", |map, keys| {
        let pinned = map.pin();
        total(keys.iter().map(|key| pinned.get(key).copied()).collect())
    });
    calls.changes("insert_many", |map, data| {
        sum(data.newcomers().chunks(RUN).map(|keys| {
            let pinned = map.pin();
            let insert = |key: &u64| pinned.insert(*key, 1).copied();
            total(keys.iter().map(insert).collect())
        }))
    });
    calls.changes("remove_many", |map, data| {
        sum(data.shuffled.chunks(RUN).map(|keys| {
            let pinned = map.pin();
            total(keys.iter().map(|key| pinned.remove(key).copied()).collect())
        }))
    });

    // papaya cannot shrink, be consumed, or work with rayon. This is what its users write instead.
    calls.changes("retain_then_shrink", |map, _| {
        map.pin().retain(|_, value| value % 8 == 0);
        *map = map.clone()
    });
    calls.consumes("into_iter", move |map| digests(&map));
    let in_parallel = |map: &HashMap<u64, u64, S>| {
        let pinned = map.pin();
        let entries = Vec::from_iter(&pinned).into_par_iter();
        entries.map(|(key, value)| digest(key, value)).sum::<u64>()
    };
    calls.walks("par_iter", move |_, map| in_parallel(map));
    calls.consumes("into_par_iter", move |map| in_parallel(&map));
    calls.makes("par_collect", |_, data| {
        let map = HashMap::with_capacity_and_hasher(data.entries.len(), S::default());
        data.entries.par_iter().for_each(|&(key, value)| {
            map.pin().insert(key, value);
        });
        map
    });
    calls.changes("par_extend", |map, data| {
        data.newcomers().par_iter().for_each(|key| {
            map.pin().insert(*key, 1);
        })
    });
    calls
}
