//! Real threads against promotion, expunging, sweeping and `clear`.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use gomap_sync::{ConcurrentMap, SyncMap};

use crate::{Census, alone, settled};

fn on_four_threads<R: Send>(work: impl Fn(u64) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        let threads = Vec::from_iter((0..4).map(|id| scope.spawn(move || work(id))));
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

/// Runs `disturb` over and over while `check` runs.
fn beside(disturb: impl Fn(u64) + Sync, check: impl FnOnce() + Send) {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !done.load(Relaxed)).for_each(&disturb));
        let outcome = scope.spawn(check).join();
        done.store(true, Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn racing_callers_agree_on_one_value() {
    let _alone = alone();
    let map = SyncMap::new();
    let answers = on_four_threads(|id| {
        let make = || {
            thread::yield_now();
            id
        };
        Vec::from_iter((0..2000).map(|key| map.get_or_insert_with(key, make)))
    });
    assert!(answers.iter().all(|theirs| *theirs == answers[0]));
    assert_eq!(map.len(), 2000);
}

#[test]
fn no_increment_is_lost_as_keys_come_and_go() {
    let _alone = alone();
    let map = SyncMap::new();
    let collected = on_four_threads(|id| {
        let (mut random, mut collected) = (fastrand::Rng::with_seed(id), 0);
        for _ in 0..100_000 {
            map.compute(random.u8(..8), |count| Some(count.unwrap_or(&0) + 1u64));
            collected += match random.u8(..4) {
                0 => map.remove(&random.u8(..8)),
                1 => map.remove_if(&random.u8(..8), |_| true),
                _ => None,
            }
            .unwrap_or(0);
        }
        collected
    });
    assert_eq!(map.len(), map.iter().count());
    let left = map.into_iter().map(|(_, count)| count);
    assert_eq!(left.chain(collected).sum::<u64>(), 400_000);
}

#[test]
fn a_range_misses_no_key_that_stays_and_repeats_none() {
    let _alone = alone();
    let map = settled(200);
    let churn = |step: u64| {
        map.store(step % 200, step);
        map.store(1000 + step % 700, 0);
        map.delete(&(1000 + (step + 350) % 700));
    };
    beside(churn, || {
        for round in 0..600 {
            let mut seen = HashSet::new();
            match round % 2 {
                0 => map.for_each(|&key, _| assert!(seen.insert(key))),
                _ => map.keys().for_each(|key| assert!(seen.insert(key))),
            }
            assert!((0..200).all(|key| seen.contains(&key)));
        }
    });
}

#[test]
fn a_range_repeats_no_key_across_clears() {
    let _alone = alone();
    let map = settled(100);
    let refill = |step| match step % 101 {
        100 => map.clear(),
        key => map.store(key, step),
    };
    beside(refill, || {
        let mut visits = 0;
        while visits < 100_000 {
            let (mut walked, mut iterated) = (HashSet::new(), HashSet::new());
            map.for_each(|&key, _| assert!(walked.insert(key)));
            assert!(map.keys().all(|key| iterated.insert(key)));
            visits += walked.len();
        }
    });
}

#[test]
fn everything_is_dropped_once_and_never_while_it_is_read() {
    let _alone = alone();
    let census = Census::default();
    let map = SyncMap::new();
    on_four_threads(|id| {
        let mut random = fastrand::Rng::with_seed(id);
        for _ in 0..60_000 {
            let id = random.u64(..48);
            let (key, value) = (census.make(id), census.make(id));
            match random.u32(..1000) {
                0 => map.clear(),
                1 => map.retain(|key: &crate::Counted<'_>, _| key.0.is_multiple_of(2)),
                2..10 => map.for_each(|key, value| assert_eq!(key, value)),
                10..300 => map.store(key, value),
                300..400 => _ = map.load_or_store(key, value),
                400..500 => _ = map.compare_and_swap(&key, &key, value),
                500..600 => _ = map.compare_and_delete(&key, &value),
                600..700 => assert!(map.remove(&key).is_none_or(|old| old == key)),
                _ => _ = map.view(&key, |value| assert_eq!(*value, key)),
            }
        }
    });
    map.shrink_to_fit();
    assert_eq!(census.alive(), 2 * map.len() as isize);
    drop(map);
    assert_eq!(census.alive(), 0);
}
