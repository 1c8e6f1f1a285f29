//! Batches of reads that pass a `ShardedMap`'s locks a run at a time, on real threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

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

/// Each key comes twice in a run, and its later place must not show an older value.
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
    let map = Arc::new(four_shards(Hashing::Good));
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

/// The nested read comes first, as it must leave the run showing.
#[test]
fn a_writer_waits_for_a_run_that_has_read_the_map_again() {
    let (census, keys) = (Census::default(), Vec::from_iter(0..64));
    let map = Arc::new(four_shards(Hashing::Good));
    map.insert_many(keys.iter().map(|key| (*key, census.pair(*key).1)));
    earn_marks(&map, &keys);

    let (start, started) = std::sync::mpsc::channel();
    let (inner, mut start) = (map.clone(), Some(start));
    let hold_up = move |event| {
        if let Some(start) = start.take_if(|_| event == Event::Clone) {
            assert!(inner.contains_key(&7));
            start.send(()).unwrap();
            thread::sleep(Duration::from_millis(50));
            assert_eq!(inner.len(), 64);
        }
    };
    thread::scope(|threads| {
        let map = &map;
        threads.spawn(move || started.recv().map(|()| map.remove(&63)));
        with_hook(hold_up, || map.get_many(&keys));
    });
    assert_eq!(map.len(), 63);
}
