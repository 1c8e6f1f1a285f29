//! What holds on the three safe maps when threads meet.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Barrier, Once};

use gomap_core::ConcurrentMap;
use loom_tests::{Census, Watchdog, on_threads, outcome, scaled, sorted};

use super::every_map::reentry::{INNERS, KEYS, Kind, OUTERS, try_every_key};
use super::{Subject, maps};
use crate::support::{gets_its_turn, linger, meanwhile, twice};

#[test]
fn no_insert_is_lost_through_many_growths() {
    let each = scaled(100_000);
    for map in maps(0, twice) {
        on_threads(8, |thread| {
            for key in thread * each..(thread + 1) * each {
                assert_eq!(map.insert(key, !key), None);
            }
        });
        assert_eq!(map.len() as u64, 8 * each);
        assert!((0..8 * each).all(|key| map.get(&key) == Some(!key)));
    }
}

#[test]
fn no_change_is_lost() {
    let rounds = scaled(20_000);
    for map in maps(4, |key| (key, 0)) {
        on_threads(4, |_| {
            for round in 0..rounds {
                map.update(&(round % 4), |count| *count += 1);
                map.compute(round % 8, |count| Some(count.unwrap_or(&0) + 1));
            }
        });
        assert_eq!(map.iter().map(|(_, count)| count).sum::<u64>(), 8 * rounds);
    }
}

#[test]
fn each_race_for_a_key_has_one_winner() {
    let keys = scaled(5_000);
    let race = |call: &(dyn Fn(u64, u64) -> bool + Sync)| {
        let won = on_threads(4, |thread| {
            Vec::from_iter((0..keys).filter(|key| call(*key, thread)))
        });
        assert_eq!(sorted(won.concat()), Vec::from_iter(0..keys));
    };
    for map in maps(0, twice) {
        race(&|key, thread| map.try_insert(key, thread).is_ok());
        race(&|key, _| map.remove_if(&key, |_| true).is_some());
        race(&|key, thread| map.get_or_insert_with(key, || thread) == thread);
        race(&|key, _| map.remove_many(&[key])[0].is_some());
        race(&|key, thread| map.insert_many([(key, thread)])[0].is_none());
    }
}

#[test]
fn batches_in_opposite_orders_hand_over_every_value_once() {
    let census = Census::default();
    for map in maps(0, |id| (id, census.make(id))) {
        let rounds = scaled(40);
        let displaced = on_threads(4, |thread| {
            let mut keys = Vec::from_iter(0..300);
            let mut displaced = Vec::new();
            for round in 0..rounds {
                fastrand::Rng::with_seed(thread + round).shuffle(&mut keys);
                let value = |key| census.make((round * 4 + thread) * 300 + key);
                displaced.extend(map.insert_many(keys.iter().map(|&key| (key, value(key)))));
                displaced.extend(map.remove_many(&keys[..100]));
            }
            Vec::from_iter(displaced.into_iter().flatten().map(|value| value.id))
        });
        let left = map.iter().map(|(_, value)| value.id);
        assert!(
            sorted(left.chain(displaced.concat()))
                .into_iter()
                .eq(0..rounds * 1_200)
        );
    }
    assert_eq!(census.alive(), 0);
}

#[test]
fn walks_see_each_steady_entry_once_while_the_map_grows_and_shrinks() {
    for map in maps(500, twice) {
        let churn = |thread| {
            let passing = (thread + 1) * 10_000..(thread + 1) * 10_000 + 1_500;
            passing.clone().for_each(|key| _ = map.insert(key, key));
            map.retain(|key, _| !passing.contains(key));
            map.shrink_to_fit();
        };
        meanwhile(2, churn, || {
            for _ in 0..scaled(30) {
                let mut shown = Vec::new();
                map.for_each(|key, _| shown.push(*key));
                for keys in [
                    shown,
                    map.keys().collect(),
                    map.deep_clone().keys().collect(),
                ] {
                    let steady = sorted(keys.into_iter().filter(|key| *key < 500));
                    assert!(steady.into_iter().eq(0..500));
                }
                assert!(map.len() >= 500);
            }
        });
    }
}

/// The recursive read that deadlocks a lock which prefers writers.
#[test]
fn calls_inside_a_closure_never_hang_while_writers_wait() {
    let _watchdog = Watchdog::start();
    let writers: [fn(&Subject<u64, u64>); 3] = [
        |map| _ = map.insert(0, 0),
        |map| _ = map.insert_many((0..KEYS).rev().map(twice)),
        |map| map.retain(|_, _| true),
    ];
    for outer in &OUTERS {
        for map in maps(KEYS, twice) {
            let (is_inside, once) = (Barrier::new(writers.len() + 1), Once::new());
            let call_back = || {
                once.call_once(|| _ = is_inside.wait());
                (0..10).for_each(|_| linger());
                // Where inner writes work, they would fight with the writers over the entries.
                let harmless = |name| !["insert", "remove", "clear"].contains(&name);
                for inner in INNERS.iter().filter(|inner| harmless(inner.0)) {
                    try_every_key(&map, outer, inner);
                }
            };
            on_threads(4, |thread| match writers.get(thread as usize) {
                Some(write) => {
                    is_inside.wait();
                    write(&map);
                }
                None => outer.2(&map, 0, &call_back),
            });
        }
    }
}

#[test]
fn nested_reads_in_opposite_orders_never_hang_among_writers() {
    for map in maps(KEYS, twice) {
        let reads = Vec::from_iter(INNERS.iter().filter(|inner| inner.1 == Kind::Reads));
        on_threads(5, |thread| {
            let mut random = fastrand::Rng::with_seed(thread);
            for _ in 0..scaled(5_000) {
                let (key, other) = (random.u64(..KEYS), random.u64(..KEYS));
                match thread {
                    0 | 1 => _ = map.insert(key, key),
                    _ => _ = map.view(&key, |_| random.choice(&reads).unwrap().2(&map, other)),
                }
            }
        });
    }
}

#[test]
fn a_closure_that_panics_releases_the_threads_that_wait() {
    for map in maps(1, twice) {
        on_threads(4, |_| {
            for _ in 0..20 {
                let give_up = |_: Option<&u64>| {
                    linger();
                    panic!("planned")
                };
                assert!(outcome(|| map.compute(0, give_up)).is_err());
                map.update(&0, |count| *count += 1);
            }
        });
        assert_eq!(map.get(&0), Some(80));
    }
}

#[test]
fn two_maps_can_be_compared_both_ways_among_writers() {
    for (a, b) in maps(KEYS, twice).zip(maps(KEYS, twice)) {
        let pair = [a, b];
        on_threads(4, |thread| {
            let (one, other) = (&pair[thread as usize % 2], &pair[1 - thread as usize % 2]);
            for round in 0..scaled(5_000) {
                match thread {
                    0 | 1 => assert_eq!(one, other),
                    _ => _ = one.insert(round % KEYS, round % KEYS),
                }
            }
        });
    }
}

#[test]
fn readers_never_starve_a_writer() {
    for map in maps(KEYS, twice) {
        let written = AtomicU64::new(0);
        let write = || _ = map.insert(0, written.fetch_add(1, Relaxed));
        let view = |_| _ = map.view(&0, |_| linger());
        gets_its_turn("insert", view, write);
        gets_its_turn("retain", view, || map.retain(|_, _| true));
        let walk = |_| map.for_each(|key, _| _ = (*key == 0).then(linger));
        gets_its_turn("insert among walks", walk, write);
        let nested = |_| _ = map.view(&1, |_| map.view(&0, |_| linger()));
        gets_its_turn("insert among nested reads", nested, write);
    }
}

#[test]
fn writers_never_starve_a_reader() {
    for map in maps(KEYS, twice) {
        let same_key = |_| _ = map.update(&0, |_| linger());
        gets_its_turn("get", same_key, || assert_eq!(map.get(&0), Some(0)));
        gets_its_turn("another writer", same_key, || _ = map.insert(0, 0));
        let own_key = |key| _ = map.update(&key, |_| linger());
        gets_its_turn("iter", own_key, || _ = map.iter().count());
        gets_its_turn("deep_clone", own_key, || _ = map.deep_clone());
    }
}
