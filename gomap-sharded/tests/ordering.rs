//! The order that other threads see an insert in. It takes optimised code to lose these races.

#![cfg(not(loom))]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use crossbeam_utils::{Backoff, CachePadded};
use gomap_sharded::{ConcurrentMap, RandomState, ShardedMap};

const KEYS: u64 = 1_000;

/// Has two threads each add the same keys to a map of its own, in step, while it reads both maps
/// with no lock. After each insert, `look` is shown the other thread's map and the key.
fn in_step<T: Send>(look: impl Fn(&ShardedMap<u64, ()>, u64) -> T + Sync) -> [Vec<T>; 2] {
    let maps =
        [(); 2].map(|()| ShardedMap::with_capacity_hasher_and_shards(2_049, RandomState::new(), 1));
    let steps = [0; 2].map(|step| CachePadded::new(AtomicU64::new(step)));
    let run = |own: usize| {
        // Enough to earn marks, and for the maps to turn quiet.
        (0..100_000).for_each(|read| assert!(!maps[read % 2].contains_key(&KEYS)));
        let add_and_look = |key| {
            steps[own].store(key + 1, Relaxed);
            let backoff = Backoff::new();
            while (0..1_000).all(|_| steps[1 - own].load(Relaxed) <= key) {
                backoff.snooze();
            }
            maps[own].insert(key, ());
            look(&maps[1 - own], key)
        };
        Vec::from_iter((0..KEYS).map(add_and_look))
    };
    thread::scope(|threads| {
        let other = threads.spawn(|| run(1));
        [run(0), other.join().unwrap()]
    })
}

#[test]
fn two_threads_that_each_add_a_key_do_not_both_miss_the_other() {
    for _ in 0..50 {
        let [first, second] = in_step(|map, key| map.contains_key(&key));
        assert!(first.iter().zip(second).all(|(a, b)| a | b));
    }
}

#[test]
fn a_key_that_is_found_is_counted() {
    for _ in 0..50 {
        let counted = in_step(|map, key| !map.contains_key(&key) || map.len() as u64 > key);
        assert!(counted.concat().into_iter().all(|counted| counted));
    }
}
