//! The maps with std's interface: `Map`, hashbrown, and std's own behind an `RwLock`.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::{Arc, RwLock};

use gomap_bench::{CommonHasher, Key, Value};
use gomap_core::Map;
use rayon::prelude::*;

use super::{
    Borrowed, Hashing, bump, common, pair_digest, parallel_building, print_sorted, total, word,
};
use crate::calls::{Calls, RUN, sum};
use crate::data::{digest, is_even};

pub type Hashbrown<K, V, S = CommonHasher> = hashbrown::HashMap<K, V, S>;
pub type Locked<K, V, S = CommonHasher> = RwLock<HashMap<K, V, S>>;

/// Reaches a table that has no lock.
macro_rules! bare {
    (new $table:expr) => {
        $table
    };
    ($access:ident $map:expr) => {
        $map
    };
}

/// Reaches a table through its lock.
macro_rules! locked {
    (new $table:expr) => {
        RwLock::new($table)
    };
    (own $map:expr) => {
        $map.into_inner().unwrap()
    };
    ($access:ident $map:expr) => {
        $map.$access().unwrap()
    };
}

macro_rules! subject {
    ($map:ident, $table:ident, $via:ident) => {
        impl<K: Key, V: Value, S: Hashing> super::Subject<K, V> for $map<K, V, S> {
            type Hasher = S;

            fn make(capacity: usize, hasher: S) -> Self {
                $via!(new $table::with_capacity_and_hasher(capacity, hasher))
            }
            fn collect(entries: impl Iterator<Item = (K, V)>) -> Self {
                $via!(new entries.collect())
            }
            fn duplicate(&self) -> Self {
                $via!(new $via!(read self).clone())
            }
            fn len(&self) -> usize {
                $via!(read self).len()
            }
            #[inline]
            fn view(&self, key: &K) -> Option<u64> {
                $via!(read self).get(key).map(V::word)
            }
            #[inline]
            fn insert(&mut self, key: K, value: V) -> Option<u64> {
                $via!(write self).insert(key, value).map(|old| old.word())
            }
            #[inline]
            fn remove(&mut self, key: &K) -> Option<u64> {
                $via!(write self).remove(key).map(|old| old.word())
            }
            fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
                $via!(read self).iter().for_each(|(k, v)| visit(k, v));
            }
            fn copies(&self, mut take: impl FnMut(K, V)) {
                for (key, value) in $via!(read self).iter() {
                    take(key.clone(), value.clone());
                }
            }
            fn retain(&mut self, keep: impl Fn(&V) -> bool) {
                $via!(write self).retain(|_, value| keep(value));
            }
            fn clear(&mut self) {
                $via!(write self).clear();
            }
        }
    };
}

subject!(Map, Map, bare);
subject!(Hashbrown, Hashbrown, bare);
subject!(Locked, HashMap, locked);

/// The calls that all three have.
macro_rules! table_calls {
    ($map:ty, $occupied:path, $via:ident) => {{
        let mut calls = common::<$map>();
        calls.asks("is_empty", |map| $via!(read map).is_empty().into());
        calls.hits("get", |map, key| word($via!(read map).get(key).copied()));
        calls.hits("contains_key", |map, key| $via!(read map).contains_key(key).into());
        calls.hits("view_entry", |map, key| {
            word($via!(read map).get_key_value(key).map(|(k, v)| digest(k, v)))
        });
        calls.rewrites("update", |map, key, _| word($via!(write map).get_mut(key).map(bump)));
        calls.rewrites("entry", |map, key, _| bump($via!(write map).entry(*key).or_default()));
        calls.fills("entry_absent", |map, key, value| {
            *$via!(write map).entry(key).or_default() += value;
        });
        calls.empties("entry_remove", |map, key| match $via!(write map).entry(*key) {
            $occupied(entry) => entry.remove(),
            _ => 0,
        });
        calls.walks("keys", |_, map| sum($via!(read map).keys().copied()));
        calls.asks("iter_first", |map| black_box($via!(read map).iter().next()).is_some().into());
        calls.walks("retain_mut", |map, _| {
            $via!(write map).retain(|_, value| bump(value) > 0)
        });
        calls.changes("retain_then_shrink", |map, _| {
            $via!(write map).retain(|_, value| *value % 8 == 0);
            $via!(write map).shrink_to_fit()
        });
        calls.changes("extend", |map, data| {
            $via!(write map).extend(data.newcomers().iter().map(|key| (*key, 1)))
        });
        calls.walks("eq", |copy, map| u64::from(*$via!(read copy) == *$via!(read map)));
        calls.consumes("into_iter", |map| sum($via!(own map).into_iter().map(pair_digest)));
        calls.consumes("into_par_iter", |map| {
            $via!(own map).into_par_iter().map(pair_digest).sum::<u64>()
        });
        calls.walks("par_iter", |_, map| {
            $via!(read map).par_iter().map(|(k, v)| digest(k, v)).sum::<u64>()
        });
        calls
    }};
}

/// The calls that need a table to oneself.
macro_rules! owned_calls {
    ($map:ty, $occupied:path) => {{
        let mut calls = table_calls!($map, $occupied, bare);
        parallel_building(&mut calls);
        calls.hits("index", |map, key| map[key]);
        calls.rewrites("entry_ref", |map, key, _| {
            let mut new = 0;
            map.entry_ref(key).and_modify(|value| new = bump(value));
            new
        });
        calls.rewrites("get_disjoint_mut", |map, key, _| {
            let values = map.get_disjoint_mut([key, &!*key]);
            sum(values.into_iter().flatten().map(bump))
        });
        calls.empties("remove_entry", |map, key| {
            word(map.remove_entry(key).map(pair_digest))
        });
        calls.walks("values", |_, map| sum(map.values().copied()));
        calls.walks("values_mut", |map, _| sum(map.values_mut().map(bump)));
        calls.walks("iter_mut", |map, _| {
            sum(map.iter_mut().map(|(key, value)| key ^ bump(value)))
        });
        calls.walks("par_iter_mut", |map, _| {
            map.par_iter_mut()
                .map(|(_, value)| bump(value))
                .sum::<u64>()
        });
        calls.consumes("into_keys", |map| sum(map.into_keys()));
        calls.consumes("into_values", |map| sum(map.into_values()));
        calls.changes("drain", |map, _| sum(map.drain().map(pair_digest)));
        calls.changes("extract_if", |map, _| {
            sum(map.extract_if(|_, value| is_even(value)).map(pair_digest))
        });
        calls.changes("reserve", |map, _| map.reserve(3 * map.len()));
        calls.changes("try_reserve", |map, _| {
            u64::from(map.try_reserve(3 * map.len()).is_ok())
        });
        calls.changes("retain_then_shrink_to", |map, _| {
            map.retain(|_, value| *value % 8 == 0);
            map.shrink_to(2 * map.len())
        });
        calls.asks("capacity", |map| (map.capacity() >= map.len()).into());
        calls.changes("extend_copied", |map, data| {
            map.extend(data.newcomers().iter().map(|key| (key, &1)))
        });
        calls
    }};
}

pub fn map() -> Calls<Map<u64, u64>> {
    let mut calls = owned_calls!(Map<u64, u64>, gomap_core::map::Entry::Occupied);
    calls.fills("entry_ref_absent", |map, key, value| {
        *map.entry_ref(&Borrowed(key)).or_default() += value;
    });
    calls.walks("display", |_, map| map.to_string().len() as u64);
    calls.hits("get_or_zero", |map, key| map.get_or_zero(key));
    calls.rewrites("assign", |map, key, value| word(map.assign(*key, *value)));
    calls.walks("range", |_, map| {
        let mut range = map.range();
        sum(std::iter::from_fn(|| range.next(map)).map(pair_digest))
    });
    calls
}

pub fn hashbrown() -> Calls<Hashbrown<u64, u64>> {
    let mut calls = owned_calls!(Hashbrown<u64, u64>, hashbrown::hash_map::Entry::Occupied);
    calls.fills("entry_ref_absent", |map, key, value| {
        *map.entry_ref(&key).or_default() += value;
    });
    calls.walks("display", |_, map| print_sorted(map.iter()).len() as u64);
    calls.hits("get_or_zero", |map, key| word(map.get(key).copied()));
    calls.rewrites("assign", |map, key, value| word(map.insert(*key, *value)));
    // A loop that may write to a Rust map goes over a copy of its keys.
    calls.walks("range", |_, map| {
        let keys = Vec::from_iter(map.keys().copied());
        sum(keys.iter().map(|key| digest(key, &map[key])))
    });
    calls
}

pub fn rwlock<S: Hashing>() -> Calls<Locked<u64, u64, S>> {
    use std::collections::hash_map::Entry;

    let mut calls = table_calls!(Locked<u64, u64, S>, Entry::Occupied, locked);
    for name in ["get_or_zero", "read_guard"] {
        calls.hits(name, |map, key| word(locked!(read map).get(key).copied()));
    }
    for name in ["write_guard", "entry_ref"] {
        calls.rewrites(name, |map, key, _| {
            word(locked!(write map).get_mut(key).map(bump))
        });
    }
    calls.rewrites("assign", |map, key, value| {
        word(locked!(write map).insert(*key, *value))
    });
    for name in ["try_insert", "get_or_insert_with_absent"] {
        calls.fills(name, |map, key, value| {
            locked!(write map).entry(key).or_insert(value);
        });
    }
    calls.fills("entry_ref_absent", |map, key, value| {
        *locked!(write map).entry(key).or_default() += value;
    });
    calls.walks("display", |_, map| {
        print_sorted(locked!(read map).iter()).len() as u64
    });
    // The handle's cost does not depend on the map behind it.
    let handle = Arc::<Locked<u64, u64, S>>::default();
    calls.asks("clone_handle", move |_| {
        drop(black_box(Arc::clone(black_box(&handle))));
        0
    });
    calls.walks("into_inner_and_back", |map, _| {
        *map = black_box(locked!(own std::mem::take(map))).into()
    });
    calls.empties("remove_if", |map, key| {
        match locked!(write map).entry(*key) {
            Entry::Occupied(entry) if is_even(entry.get()) => entry.remove(),
            _ => 0,
        }
    });
    calls.rewrites("get_or_insert_with", |map, key, value| {
        *locked!(write map).entry(*key).or_insert(*value)
    });
    calls.rewrites("compute", |map, key, _| {
        bump(locked!(write map).entry(*key).or_default())
    });
    calls.asks("try_for_each_first", |map| {
        black_box(locked!(read map).iter().next()).is_some().into()
    });
    calls.runs("get_many", |map, keys| {
        let table = locked!(read map);
        total(keys.iter().map(|key| table.get(key).copied()).collect())
    });
    calls.changes("insert_many", |map, data| {
        sum(data.newcomers().chunks(RUN).map(|keys| {
            let mut table = locked!(write map);
            total(keys.iter().map(|key| table.insert(*key, 1)).collect())
        }))
    });
    calls.changes("remove_many", |map, data| {
        sum(data.shuffled.chunks(RUN).map(|keys| {
            let mut table = locked!(write map);
            total(keys.iter().map(|key| table.remove(key)).collect())
        }))
    });
    calls.makes("par_collect", |_, data| {
        RwLock::new(data.entries.par_iter().copied().collect())
    });
    calls.changes("par_extend", |map, data| {
        locked!(write map).par_extend(data.newcomers().par_iter().map(|key| (*key, 1)))
    });
    calls
}
