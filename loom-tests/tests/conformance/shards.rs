//! `ShardedMap`'s shards: their number, the change from one to many, and rayon over them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use gomap_sharded::{ConcurrentMap, MAX_SHARDS, RandomState, ShardedMap};
use loom_tests::*;
use rayon::prelude::*;

use super::{Subject, build, maps};
use crate::support::{filled, gets_its_turn, linger, meanwhile, twice, works};

/// A map in one shard that the next few inserts will spread.
fn about_to_spread<K: std::hash::Hash + Eq, V>(entry: impl Fn(u64) -> (K, V)) -> Subject<K, V> {
    let map = build(0, Hashing::Good, (0..2_040).map(entry).collect());
    assert!(!map.has_spread());
    map
}

#[test]
fn the_number_of_shards_can_be_set() {
    for (asked, given) in [(1, 1), (3, 4), (64, 64), (MAX_SHARDS, MAX_SHARDS)] {
        let map = filled(
            ShardedMap::with_shards(asked),
            (0..3_000).map(twice).collect(),
        );
        assert_eq!(
            (map.shard_count(), map.clone().shard_count()),
            (given, given)
        );
        assert!(map.has_spread() && sorted(map).into_iter().eq((0..3_000).map(twice)));
    }
    for asked in [0, MAX_SHARDS + 1] {
        let refused = outcome(|| ShardedMap::<u8, u8>::with_shards(asked)).unwrap_err();
        assert!(
            refused.ends_with(&format!("shards, not {asked}")),
            "{refused}"
        );
    }
}

#[test]
fn an_empty_map_is_small_and_allocates_nothing() {
    assert!(size_of::<ShardedMap<u64, u64>>() <= 256);
    assert_eq!(ShardedMap::<u64, u64>::new().allocated_bytes(), 0);
}

#[test]
fn a_small_map_spreads_when_writers_keep_meeting() {
    let map = build(0, Hashing::Good, (0..8).map(twice).collect());
    let write = |key| _ = map.update(&key, |_| linger());
    meanwhile(4, write, || wait_until(|| map.has_spread()));
    assert!(sorted(map).into_iter().eq((0..8).map(twice)));
}

#[test]
fn a_writer_waits_for_a_steady_reader() {
    for map in maps(1, twice) {
        let (is_reading, has_written) = (AtomicBool::new(false), AtomicBool::new(false));
        on_threads(2, |thread| {
            if thread == 0 {
                wait_until(|| is_reading.load(Relaxed));
                map.insert(0, 1);
                return has_written.store(true, Relaxed);
            }
            // Enough reads to earn a mark, after which the reader shows only in its own slot.
            (0..1_000).for_each(|_| _ = map.get(&0));
            map.view(&0, |_| {
                is_reading.store(true, Relaxed);
                (0..100).for_each(|_| linger());
                assert!(!has_written.load(Relaxed));
            });
        });
    }
}

/// Each reader stays until the next is in, so the shard is never free unless readers are held back.
#[test]
fn a_relay_of_nested_reads_lets_a_writer_in() {
    let map = filled(
        ShardedMap::with_capacity(10_000),
        (0..9).map(twice).collect(),
    );
    let (other, entered) = (ShardedMap::from([(0, 0)]), AtomicU64::new(0));
    let relay = |_: &u64| {
        let place = entered.fetch_add(1, Relaxed) + 1;
        (0..50).any(|_| (linger(), entered.load(Relaxed) > place).1);
    };
    let write = || _ = map.insert(0, 0);
    for outer in [0, 1, 2] {
        let nested = |_| _ = map.view(&outer, |_| map.view(&0, relay));
        gets_its_turn("insert", nested, write);
        gets_its_turn(
            "insert",
            |thread| _ = other.view(&0, |_| nested(thread)),
            write,
        );
    }
}

#[test]
fn a_writer_that_has_slept_goes_before_a_busy_one() {
    let goes_between = |_: &u32| {
        let (map, is_held) = (ShardedMap::from([(0, 0)]), AtomicBool::new(false));
        let seen = on_threads(2, |thread| {
            if thread == 0 {
                map.update(&0, |_| {
                    is_held.store(true, Relaxed);
                    (0..200).for_each(|_| linger());
                });
            }
            wait_until(|| is_held.load(Relaxed));
            map.insert(0, 1)
        });
        seen == [Some(1), Some(0)]
    };
    // The other thread may not get a core in time.
    assert!((0..20).filter(goes_between).take(10).count() == 10);
}

#[test]
fn parallel_walks_may_use_rayon_in_their_closures() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(8)
        .build()
        .unwrap();
    let keep =
        |key: &u64| key.is_multiple_of(100) && (0..8).into_par_iter().all(|_| (linger(), true).1);
    for _ in 0..10 {
        let map = ShardedMap::<u64, u64>::from_iter((0..3_000).map(twice));
        // These hold some shards while they wait for others.
        let lock_many = |thread| match thread {
            0 => _ = map.snapshot(),
            _ => map.transact(&Vec::from_iter(0..64), |_| ()),
        };
        meanwhile(2, lock_many, || {
            let visited = AtomicU64::new(0);
            pool.install(|| {
                map.par_for_each(|key, _| _ = (keep(key), visited.fetch_add(1, Relaxed)));
                map.par_retain(|key, _| keep(key));
            });
            assert_eq!((visited.into_inner(), map.len()), (3_000, 30));
        });
    }
}

/// Writers keep a mark after checking it some hundreds of times, but not while its reader is in.
#[test]
fn a_parallel_retain_waits_for_a_reader_whose_mark_is_due_to_end() {
    for writes in 0..300 {
        let map = ShardedMap::with_capacity_hasher_and_shards(3_000, RandomState::new(), 1);
        map.insert(0, 0);
        (0..200).for_each(|_| _ = map.get(&0));
        (0..writes).for_each(|_| _ = map.insert(0, 0));
        let has_written = AtomicBool::new(false);
        std::thread::scope(|threads| {
            map.view(&0, |_| {
                threads.spawn(|| map.par_retain(|_, _| has_written.swap(true, Relaxed)));
                (0..10).for_each(|_| linger());
                assert!(!has_written.load(Relaxed), "after {writes} writes");
            });
        });
        assert!(map.is_empty());
    }
}

#[test]
fn a_parallel_retain_drops_a_zero_sized_entry_unlocked() {
    static MAP: LazyLock<ShardedMap<(), Probe>> =
        LazyLock::new(|| ShardedMap::with_capacity(3_000));
    static WAS_UNLOCKED: AtomicBool = AtomicBool::new(false);

    struct Probe;

    impl Drop for Probe {
        fn drop(&mut self) {
            WAS_UNLOCKED.store(works(|| _ = MAP.remove(&())), Relaxed);
        }
    }

    MAP.insert((), Probe);
    MAP.par_retain(|_, _| false);
    assert!(MAP.is_empty() && WAS_UNLOCKED.load(Relaxed));
}

#[test]
fn a_new_key_does_not_wait_for_a_steady_reader() {
    let map = ShardedMap::with_capacity_hasher_and_shards(3_000, RandomState::new(), 1);
    map.insert(0, 0);
    (0..1_000).for_each(|_| _ = map.get(&0));
    map.view(&0, |_| {
        on_threads(1, |_| {
            assert_eq!((map.insert(1, 1), map.try_insert(2, 2)), (None, Ok(())));
            assert_eq!(map.get_or_insert_with(3, || 3), 3);
        });
        assert_eq!(map.get_many(&[1, 2, 3]), [Some(1), Some(2), Some(3)]);
    });
    assert_eq!(map.len(), 4);
}

/// Each size leaves the shard at another stage of a growth, with entries in both arrays.
#[test]
fn a_steady_reader_finds_every_key_of_a_growing_shard() {
    let map = ShardedMap::with_capacity_hasher_and_shards(3_328, RandomState::new(), 1);
    map.insert_many((0..3_320).map(twice));
    for len in 3_320..3_340 {
        assert!((0..len).all(|key| map.get(&key) == Some(key)));
        assert_eq!(map.insert(len, len), None);
    }
}

#[test]
fn no_call_sees_the_map_spread() {
    for _ in 0..scaled(30) {
        let map = about_to_spread(twice);
        let read = |thread| match thread {
            0 => assert!((0..2_040).step_by(40).all(|key| map.get(&key) == Some(key))),
            1 => assert!(map.len() >= 2_040),
            2 => assert_eq!(map.keys().filter(|key| *key < 2_040).count(), 2_040),
            _ => assert_eq!(map.get_together(&[1, 2]), [Some(1), Some(2)]),
        };
        meanwhile(4, read, || {
            on_threads(2, |thread| {
                map.insert_many((0..20).map(|at| twice(3_000 + 2 * at + thread)))
            });
            map.insert(0, 0);
        });
        assert!(map.has_spread() && map.len() == 2_080);
    }
}

#[test]
fn a_call_that_waits_out_the_spreading_starts_again() {
    let census = Census::default();
    let map = about_to_spread(|id| census.pair(id));
    let hashed = Arc::new(AtomicU64::new(0));
    on_threads(4, |thread| {
        if thread == 0 {
            let hashed = hashed.clone();
            // Only the spreading hashes this many keys, and it holds the first shard meanwhile.
            let stall = move |event| {
                if event == Event::Hash && hashed.fetch_add(1, Relaxed) == 1_000 {
                    (0..100).for_each(|_| linger());
                }
            };
            let insert = |id| _ = map.insert(census.make(id), census.make(id));
            return with_hook(stall, || (2_040..2_060).for_each(insert));
        }
        wait_until(|| hashed.load(Relaxed) > 1_000);
        match thread {
            1 => assert!(map.insert(census.make(0), census.make(0)).is_some()),
            2 => assert!(map.contains_key(&census.make(1))),
            _ => assert!(map.keys().count() >= 2_040),
        }
    });
    assert!(map.has_spread() && map.len() == 2_060);
}

#[test]
fn a_hash_that_panics_while_the_map_spreads_loses_nothing() {
    let census = Census::default();
    for spared in [20, 1_000, 2_040] {
        let map = about_to_spread(|id| census.pair(id));
        let insert = |id| _ = map.insert(census.make(id), census.make(id));
        assert!(panics_at(Event::Hash, spared, || (2_040..2_060).for_each(insert)));
        assert!(!map.has_spread() && census.alive() == 2 * map.len());
        (2_040..2_060).for_each(insert);
        assert!(map.has_spread() && (0..2_060).all(|id| map.contains_key(&census.make(id))));
    }
}

#[test]
fn shrinking_gives_back_the_memory_of_a_million() {
    let count = scaled(1_000_000);
    let map = ShardedMap::<_, _>::from_iter((0..count).map(twice));
    assert!(map.allocated_bytes() as u64 > 16 * count);
    map.retain(|key, _| *key < 10);
    map.shrink_to_fit();
    assert!(map.allocated_bytes() < 256 * map.shard_count());
    assert_eq!(map.len(), 10);
}

/// Left to Go's rule, the shard would gather an overflow bucket for each bucket, and then hold a
/// second array as well.
#[test]
fn a_small_shard_sheds_overflow_buckets_as_keys_turn_over() {
    const LIVE: u64 = 300;
    let map = build(0, Hashing::Good, (0..LIVE).map(twice).collect());
    let fresh = map.allocated_bytes();
    for oldest in 0..scaled(100_000) {
        assert_eq!(map.remove(&oldest), Some(oldest));
        map.insert(oldest + LIVE, oldest + LIVE);
        let held = map.allocated_bytes();
        assert!(held < fresh * 7 / 4, "{held} against {fresh}");
    }
}

#[test]
fn parallel_walks_visit_each_entry_once() {
    for map in maps(1_000, twice) {
        map.par_retain(|key, value| {
            *value += 1;
            key % 2 == 0
        });
        let expected = Vec::from_iter((0..1_000).step_by(2).map(|key| (key, key + 1)));
        assert_eq!(sorted(map.par_iter().collect::<Vec<_>>()), expected);
        let total = AtomicU64::new(0);
        map.par_for_each(|key, _| _ = total.fetch_add(map.get(key).unwrap(), Relaxed));
        assert_eq!(total.into_inner(), 500 * 500);
    }
}

#[test]
fn a_parallel_iterator_may_write_to_its_map() {
    let _watchdog = Watchdog::start();
    for map in maps(1_000, twice) {
        map.par_iter()
            .for_each(|(key, value)| assert_eq!(map.remove(&key), Some(value)));
        assert!(map.is_empty());
    }
}

#[test]
fn parallel_calls_inside_a_closure_never_hang_while_a_writer_waits() {
    for map in maps(100, twice) {
        meanwhile(
            1,
            |_| _ = map.insert(0, 0),
            || {
                map.view(&0, |_| {
                    (0..10).for_each(|_| linger());
                    assert_eq!(map.par_iter().count(), 100);
                    map.par_for_each(|key, value| assert_eq!(key, value));
                    assert!(!works(|| map.par_retain(|_, _| true)));
                    assert!(!works(|| (&map).par_extend([(0, 0)])));
                });
                assert!(!works(|| map.par_for_each(|key, _| _ = map.remove(key))));
            },
        );
    }
}
