//! scc's `HashMap`. It is a second peer, so it sits out the calls that it has no form of.

use gomap_bench::{CommonHasher, Key, Value};
use scc::HashMap;

use super::{bump, common, word};
use crate::calls::Calls;
use crate::data::{digest, is_even};

pub type Scc<K, V> = HashMap<K, V, CommonHasher>;

impl<K: Key, V: Value> super::Subject<K, V> for Scc<K, V> {
    type Hasher = CommonHasher;

    fn make(capacity: usize, hasher: CommonHasher) -> Self {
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
        self.read_sync(key, |_, value| value.word())
    }
    #[inline]
    fn insert(&mut self, key: K, value: V) -> Option<u64> {
        self.upsert_sync(key, value).map(|old| old.word())
    }
    #[inline]
    fn remove(&mut self, key: &K) -> Option<u64> {
        self.remove_sync(key).map(|(_, old)| old.word())
    }
    fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.iter_sync(|key, value| {
            visit(key, value);
            true
        });
    }
    fn copies(&self, mut take: impl FnMut(K, V)) {
        self.for_each(|key, value| take(key.clone(), value.clone()));
    }
    fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.retain_sync(|_, value| keep(value));
    }
    fn clear(&mut self) {
        self.clear_sync();
    }
}

pub fn calls() -> Calls<Scc<u64, u64>> {
    let mut calls = common::<Scc<u64, u64>>();
    calls.asks("is_empty", |map| map.is_empty().into());
    for name in ["get", "get_or_zero"] {
        calls.hits(name, |map, key| word(map.read_sync(key, |_, it| *it)));
    }
    calls.hits("contains_key", |map, key| map.contains_sync(key).into());
    calls.hits("view_entry", |map, key| word(map.read_sync(key, digest)));
    calls.fills("try_insert", |map, key, value| {
        let _ = map.insert_sync(key, value);
    });
    calls.fills("get_or_insert_with_absent", |map, key, value| {
        map.entry_sync(key).or_insert_with(|| value);
    });
    calls.fills("entry_absent", |map, key, value| {
        *map.entry_sync(key).or_default() += value;
    });
    calls.empties("remove_if", |map, key| {
        word(map.remove_if_sync(key, |it| is_even(it)).map(|old| old.1))
    });
    for name in ["update", "entry_ref"] {
        calls.rewrites(name, |map, key, _| {
            word(map.update_sync(key, |_, value| bump(value)))
        });
    }
    calls.rewrites("get_or_insert_with", |map, key, value| {
        *map.entry_sync(*key).or_insert_with(|| *value)
    });
    for name in ["compute", "entry"] {
        calls.rewrites(name, |map, key, _| {
            bump(&mut map.entry_sync(*key).or_default())
        });
    }
    calls.asks("try_for_each_first", |map| {
        (!map.iter_sync(|_, _| false)).into()
    });
    calls.walks("retain_mut", |map, _| {
        map.retain_sync(|_, value| bump(value) > 0)
    });
    calls.walks("eq", |copy, map| u64::from(copy == map));
    calls
}
