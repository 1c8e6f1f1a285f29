//! New keys going into a `ShardedMap` beside readers that hold no lock. loom cannot see a bucket,
//! so these run on real threads, where the thread sanitizer can.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::*};

use gomap_sharded::{ConcurrentMap, ShardedMap};
use loom_tests::{on_threads, scaled};

use crate::rounds;

/// A map of one shard, so that every reader is where every key goes.
fn one_shard<K, V>() -> ShardedMap<K, V> {
    ShardedMap::with_capacity_hasher_and_shards(2_049, Default::default(), 1)
}

/// The keys outgrow the first array, and one in twenty links an overflow bucket.
#[test]
fn a_reader_finds_each_new_key_whole_or_not_at_all() {
    let keys = scaled(30_000).max(4_000);
    rounds(1, |_| {
        let (map, added) = (one_shard::<String, Box<u64>>(), AtomicU64::new(0));
        on_threads(3, |thread| {
            if thread == 0 {
                for key in 0..keys {
                    assert_eq!(map.try_insert(key.to_string(), Box::new(key)), Ok(()));
                    added.store(key + 1, Release);
                }
                return;
            }
            while let known = added.load(Acquire)
                && known < keys
            {
                for key in known.saturating_sub(4)..known + 4 {
                    let found = map.view(&key.to_string(), |value| **value);
                    assert!(found == Some(key) || found.is_none() && key >= known);
                }
            }
        });
        assert_eq!(map.len() as u64, keys);
    });
}

#[test]
fn two_threads_that_each_add_a_key_do_not_both_miss_the_other() {
    const PAIRS: u64 = 1_000;
    rounds(1, |_| {
        let maps = [one_shard::<u64, ()>(), one_shard()];
        let (start, steps) = (Barrier::new(2), [0, 0].map(AtomicU64::new));
        let saw = on_threads(2, |thread| {
            let (own, other) = (thread as usize, 1 - thread as usize);
            // Enough to earn marks, and for the maps to turn quiet.
            for map in &maps {
                (0..scaled(100_000)).for_each(|_| assert!(!map.contains_key(&0)));
            }
            start.wait();
            let add_and_look = |key| {
                steps[own].store(key + 1, Relaxed);
                // Keeps the two in step, unless the other has no core.
                (0..1_000).any(|_| steps[other].load(Relaxed) > key);
                maps[own].insert(key, ());
                maps[other].contains_key(&key)
            };
            Vec::from_iter((0..PAIRS).map(add_and_look))
        });
        assert!(saw[0].iter().zip(&saw[1]).all(|(a, b)| a | b));
    });
}
