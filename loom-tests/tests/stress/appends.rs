//! New keys going into a `ShardedMap` beside readers that hold no lock. loom cannot see a bucket,
//! so these run on real threads, where the thread sanitizer can.

use std::sync::atomic::{AtomicU64, Ordering::*};

use gomap_sharded::{ConcurrentMap, ShardedMap};
use loom_tests::{Hashing, on_threads, scaled, wait_until};

use crate::rounds;

/// A map of one shard, so that every reader is where every key goes.
fn one_shard<K, V>(hashing: Hashing) -> ShardedMap<K, V, Hashing> {
    ShardedMap::with_capacity_hasher_and_shards(2_049, hashing, 1)
}

/// The keys outgrow the first array, and one in twenty links an overflow bucket.
#[test]
fn a_reader_finds_each_new_key_whole_or_not_at_all() {
    let keys = scaled(30_000).max(4_000);
    rounds(1, |_| {
        let (map, added) = (one_shard(Hashing::Good), AtomicU64::new(0));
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

/// Every key is in one chain, and only the map orders the readers after the writer.
#[test]
fn a_reader_follows_a_chain_as_it_is_linked() {
    // More than the spare buckets hold, so that some links lead to memory that is new.
    const KEYS: u64 = 400;
    rounds(3, |_| {
        let map = one_shard(Hashing::Constant);
        let reading = AtomicU64::new(0);
        on_threads(2, |thread| {
            if thread == 0 {
                for key in 0..KEYS {
                    wait_until(|| reading.load(Relaxed) > 100 + key);
                    map.insert(key, Box::new(key));
                }
                return;
            }
            while map
                .view(&(KEYS - 1), |value| assert_eq!(**value, KEYS - 1))
                .is_none()
            {
                reading.fetch_add(1, Relaxed);
            }
        });
    });
}
