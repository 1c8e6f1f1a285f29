//! Batches of reads that pass a `ShardedMap`'s locks a run at a time, on real threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gomap_sharded::{ConcurrentMap, ShardedMap};
use loom_tests::{Census, Event, Hashing, on_threads, panics_at, scaled, with_hook};

use crate::rounds;

fn four_shards<K, V>(hashing: Hashing) -> ShardedMap<K, V, Hashing> {
    ShardedMap::with_capacity_hasher_and_shards(2_049, hashing, 4)
}

/// Reads `keys` until this thread has a mark in each of their shards.
fn earn_marks<V: Clone>(map: &ShardedMap<u64, V, Hashing>, keys: &[u64]) {
    (0..100).for_each(|_| keys.iter().for_each(|key| _ = map.contains_key(key)));
}

/// Each size leaves the shards at other stages of growth, and removals leave gaps in the chains.
#[test]
fn a_batch_finds_what_single_reads_do() {
    for (hashing, most) in [(Hashing::Good, 16_000), (Hashing::Constant, 100)] {
        let map = four_shards(hashing);
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..scaled(most).max(100) {
            map.insert(len, len);
            if len % 3 == 0 {
                map.remove(&rng.u64(..=len));
            }
            if len % (1 + most / 1_000) == 0 {
                let keys = Vec::from_iter((0..rng.u64(..300)).map(|_| rng.u64(..=len + len / 4)));
                let singly = Vec::from_iter(keys.iter().map(|key| map.get(key)));
                assert_eq!(map.get_many(&keys), singly);
            }
        }
    }
}

/// Every run is in every shard, so a writer gets in only if it waits for no more than one run.
#[test]
fn a_writer_frees_no_value_under_a_run() {
    let keys = Vec::from_iter((0..1_000).map(|at| at % 32));
    rounds(1, |_| {
        let (map, is_done) = (four_shards(Hashing::Good), AtomicBool::new(false));
        map.insert_many((0..32).map(|key| (key, Box::new((key, 0)))));
        on_threads(3, |thread| {
            if thread == 0 {
                for version in 1..scaled(3_000) {
                    map.insert(version % 32, Box::new((version % 32, version)));
                    earn_marks(&map, &[version % 32]);
                }
                return is_done.store(true, Relaxed);
            }
            let mut newest = [0; 32];
            while !is_done.load(Relaxed) {
                for (key, value) in keys.iter().zip(map.get_many(&keys)) {
                    let (stored, version) = *value.unwrap();
                    assert!(stored == *key && version >= newest[*key as usize]);
                    newest[*key as usize] = version;
                }
            }
        });
    });
}

#[test]
fn a_run_ends_when_a_clone_panics_and_lets_it_read_the_map() {
    let (census, keys) = (Census::default(), Vec::from_iter(0..100));
    let map = std::sync::Arc::new(four_shards(Hashing::Good));
    map.insert_many(keys.iter().map(|key| (*key, census.pair(*key).1)));
    earn_marks(&map, &keys);

    let inner = map.clone();
    let read_again = move |event| assert!(event != Event::Clone || inner.contains_key(&7));
    assert!(
        with_hook(read_again, || map.get_many(&keys))
            .iter()
            .all(Option::is_some)
    );

    assert!(panics_at(Event::Clone, 70, || _ = map.get_many(&keys)));
    let removed = on_threads(1, |_| map.remove_many(&keys).iter().flatten().count());
    assert_eq!(removed, [100]);
}
