//! Mixed calls whose every result can be checked.
//!
//! A value's low half is its key, and its high half a count. Each thread writes only keys of its
//! own, so it knows what they hold, but reads all. Key 0 is a counter that every thread adds to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use gomap_checked::CheckedMap;
use gomap_core::ConcurrentMap;
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;
use loom_tests::{on_threads, scaled};

use crate::counted::Counted;
use crate::rounds;

const THREADS: u64 = 4;
const ONE: u64 = 1 << 32;

/// Keys for each thread, and calls for each write. The third has runs of reads long enough to turn
/// a `ShardedMap` quiet, and the last spreads it by size.
const MIXES: [(u64, u64); 4] = [(4, 2), (64, 30), (16, 6000), (3000, 1)];

fn check(key: u64, value: &Counted<'_>) {
    assert_eq!(*value.0 % ONE, key);
}

/// One thread's part. Returns its own entries, and what it added to the counter.
fn play<'a>(
    map: &impl ConcurrentMap<Counted<'a>, Counted<'a>>,
    alive: &'a AtomicIsize,
    thread: u64,
    seed: u64,
) -> (HashMap<u64, u64>, u64) {
    let (keys, calls_per_write) = MIXES[seed as usize % MIXES.len()];
    let make = |number| Counted::new(number, alive);
    let number = |value: Counted<'_>| *value.0;
    let mut random = fastrand::Rng::with_seed(seed * THREADS + thread);
    let (mut mine, mut added) = (HashMap::new(), 0);
    for call in 0..scaled(20_000).max(2 * calls_per_write).max(2_000) {
        let key = 1 + thread + THREADS * random.u64(..keys);
        let value = key + call * ONE;
        if random.u64(..calls_per_write) != 0 {
            let other = random.u64(..=THREADS * keys);
            map.view(&other, |outer| {
                if call % 64 == 0 {
                    assert_eq!(map.get(&key).map(number), mine.get(&key).copied());
                }
                check(other, outer);
            });
            continue;
        }
        match random.u32(..1000) {
            0..400 => assert_eq!(
                map.insert(make(key), make(value)).map(number),
                mine.insert(key, value)
            ),
            400..650 => assert_eq!(map.remove(&key).map(number), mine.remove(&key)),
            650..750 => assert_eq!(
                number(map.get_or_insert_with(make(key), || make(value))),
                *mine.entry(key).or_insert(value)
            ),
            750..800 => {
                let old = map.insert_many([(make(key), make(key)), (make(key), make(value))]);
                let old = Vec::from_iter(old.into_iter().map(|old| old.map(number)));
                assert_eq!(old, [mine.insert(key, value), Some(key)]);
            }
            800..996 => {
                map.update(&0, |counter| *counter.0 += ONE).unwrap();
                added += ONE;
            }
            996 => map.for_each(|key, value| check(*key.0, value)),
            997 => {
                let own = map.iter().filter(|(key, _)| mine.contains_key(&*key.0));
                assert_eq!(own.count(), mine.len());
            }
            998 => {
                map.retain(|stored, _| *stored.0 != key);
                mine.remove(&key);
            }
            _ => map.shrink_to_fit(),
        }
    }
    (mine, added)
}

fn mixed_calls<'a, M>(alive: &'a AtomicIsize)
where
    M: ConcurrentMap<Counted<'a>, Counted<'a>> + Default + Sync,
{
    rounds(MIXES.len() as u64, |seed| {
        let map = M::default();
        map.insert(Counted::new(0, alive), Counted::new(0, alive));
        let mut expected = HashMap::from([(0, 0)]);
        for (entries, added) in on_threads(THREADS, |thread| play(&map, alive, thread, seed)) {
            expected.extend(entries);
            *expected.get_mut(&0).unwrap() += added;
        }
        assert_eq!(map.len(), expected.len(), "seed {seed}");
        let found = HashMap::from_iter(map.iter().map(|(key, value)| (*key.0, *value.0)));
        assert_eq!(found, expected, "seed {seed}");
        drop(map);
        assert_eq!(alive.load(Relaxed), 0, "seed {seed}");
    });
}

/// Every thread writes every key, and some clear the map.
fn clearing<'a, M>(alive: &'a AtomicIsize)
where
    M: ConcurrentMap<Counted<'a>, Counted<'a>> + Default + Sync,
{
    rounds(1, |seed| {
        let map = M::default();
        on_threads(THREADS, |thread| {
            let mut random = fastrand::Rng::with_seed(seed * THREADS + thread);
            for _ in 0..2_000 {
                let key = random.u64(..12);
                let make = || Counted::new(key, alive);
                let found = match random.u32(..50) {
                    0 => {
                        map.clear();
                        None
                    }
                    1..20 => map.insert(make(), make()),
                    20..30 => map.remove(&key),
                    _ => map.get(&key),
                };
                found.inspect(|value| check(key, value));
            }
        });
        assert_eq!(map.len(), map.keys().count(), "seed {seed}");
        drop(map);
        assert_eq!(alive.load(Relaxed), 0, "seed {seed}");
    });
}

macro_rules! on_each_safe_map {
    ($($name:ident: $map:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn mixed_calls() {
                super::mixed_calls::<$map<_, _>>(&AtomicIsize::new(0));
            }

            #[test]
            fn clearing() {
                super::clearing::<$map<_, _>>(&AtomicIsize::new(0));
            }
        }
    )*};
}

on_each_safe_map!(checked: CheckedMap, sharded: ShardedMap, sync: SyncMap);
