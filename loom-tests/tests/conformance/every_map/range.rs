//! `iter` as Go's `range`.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gomap_core::Float;

use super::*;

/// Sizes for a range to start at. One is just short of where `ShardedMap` spreads.
const SIZES: [u64; 5] = [3, 30, 300, 2_040, 2_500];

#[test]
fn keeps_its_guarantee_under_any_writes() {
    for_seeds(scaled(60), |random| {
        let count = random.choice(SIZES).unwrap();
        let hashings = &Hashing::HONEST[..if count > 300 { 2 } else { 3 }];
        for map in maps_with(*random.choice(hashings).unwrap(), count, twice) {
            let (busyness, insert_share) = (random.u32(1..12), random.u64(..count * 40));
            let mut judge = RangeJudge::new((0..count).map(twice));
            let mut range = map.iter();
            while judge.step(range.next()) {
                for _ in 0..random.u32(..busyness) {
                    let (key, value) = (random.u64(..3 * count), random.u64(..));
                    match random.u64(..count * 40) {
                        0 => {
                            map.clear();
                            judge.retain(|_| false);
                        }
                        1..4 => {
                            map.retain(|key, _| key % 8 == 0);
                            judge.retain(|key| key % 8 == 0);
                            map.shrink_to_fit();
                        }
                        4..20 => map.shrink_to_fit(),
                        roll if roll < insert_share => {
                            assert_eq!(map.insert(key, value), judge.insert(key, value));
                        }
                        _ => assert_eq!(map.remove(&key), judge.remove(key)),
                    }
                }
            }
            map.insert(0, 0);
            assert_eq!(range.next(), None, "an ended range stays ended");
        }
    });
}

/// Between writes a range may run on copies, with `next` or with `fold`.
#[test]
fn meets_one_write_at_any_step() {
    for_seeds(scaled(300), |random| {
        let count = random.choice([2, 7, 8, 9, 30, 300]).unwrap();
        for map in maps(count, twice) {
            let mut judge = RangeJudge::new((0..count).map(twice));
            let (mut calm_steps, write, folds) =
                (random.u64(..count), random.u8(..4), random.bool());
            let mut step = |entry| {
                judge.step(Some(entry));
                for key in (0..count).filter(|_| calm_steps == 0) {
                    match write {
                        0 => assert_eq!(map.insert(key, 0), judge.insert(key, 0)),
                        1 => assert_eq!(map.insert(!key, 0), judge.insert(!key, 0)),
                        2 if key % 2 == 0 => {}
                        _ => assert_eq!(map.remove(&key), judge.remove(key)),
                    }
                }
                calm_steps = calm_steps.wrapping_sub(1);
            };
            if folds {
                map.iter().for_each(step);
            } else {
                for entry in &map {
                    step(entry);
                }
            }
            judge.step(None);
        }
    });
}

#[test]
fn sees_a_value_change_through_a_shared_reference() {
    struct Counter(AtomicU64);

    impl Clone for Counter {
        fn clone(&self) -> Self {
            Self(self.0.load(Relaxed).into())
        }
    }

    for count in [8, 300] {
        for map in maps(count, |key| (key, Counter(0.into()))) {
            for (step, (_, seen)) in (0..).zip(&map) {
                assert_eq!(seen.0.into_inner(), step / 3);
                if step % 3 == 2 {
                    map.for_each(|_, counter| _ = counter.0.fetch_add(1, Relaxed));
                }
            }
            // This reference is older than the range.
            map.for_each(|key, counter| {
                for (stored, seen) in map.iter().filter(|_| *key < 8) {
                    let now = counter.0.fetch_add(1, Relaxed);
                    assert!(stored != *key || seen.0.into_inner() == now);
                }
            });
        }
    }
}

#[test]
fn copies_no_value_with_a_destructor_before_its_turn() {
    let census = Census::default();
    for map in maps(300, |key| (key, census.make(key))) {
        let before = census.alive();
        map.iter()
            .for_each(|_entry| assert_eq!(census.alive(), before + 1));
    }
}

#[test]
fn a_loop_can_remove_all_that_it_visits() {
    for map in maps(100, twice) {
        for (key, value) in &map {
            assert_eq!(map.remove(&key), Some(value));
        }
        assert!(map.is_empty());
    }
}

#[test]
fn ends_though_every_step_adds_a_key() {
    for count in SIZES {
        for map in maps(count, twice) {
            let mut judge = RangeJudge::new((0..count).map(twice));
            let mut range = map.iter();
            while judge.step(range.next()) {
                let key = map.len() as u64;
                assert_eq!(map.insert(key, key), judge.insert(key, key));
                assert!(key < 30 * count);
            }
        }
    }
}

#[test]
fn walks_start_at_random() {
    for map in maps(100, twice) {
        let first_shown = || map.try_for_each(|key, _| std::ops::ControlFlow::Break(*key));
        let shown = HashSet::<_>::from_iter((0..100).map(|_| first_shown().break_value()));
        let yielded = HashSet::<_>::from_iter((0..100).map(|_| map.keys().next()));
        assert!(shown.len() > 10 && yielded.len() > 10);
    }
}

fn nan(value: u64) -> (Float, u64) {
    (Float(f64::NAN), value)
}

#[test]
fn each_nan_comes_once_though_the_map_grows() {
    for count in SIZES {
        for map in maps(count, nan) {
            assert_eq!((map.get(&nan(0).0), map.remove(&nan(0).0)), (None, None));
            let mut range = map.iter();
            let first = range.next();
            map.insert_many((0..3_000).map(|key| (Float(key.into()), u64::MAX)));
            map.insert(Float(-0.0), u64::MAX);
            let values = first.into_iter().chain(range).map(|(_, value)| value);
            assert_eq!(
                sorted(values.filter(|value| *value < count)),
                Vec::from_iter(0..count)
            );
            assert_eq!(map.len() as u64, count + 3_000);
        }
    }
}

#[test]
fn removed_nans_do_not_linger_in_an_open_range() {
    let removals: [fn(&Subject<Float, u64>); 3] = [
        |map| map.clear(),
        |map| map.retain(|_, _| false),
        |map| {
            let mut left = 0..10;
            assert!(outcome(|| map.retain(|_, _| left.next().unwrap() > 10)).is_err());
        },
    ];
    for remove in removals {
        for map in maps(100, nan) {
            let mut range = map.iter();
            assert!(range.next().is_some());
            remove(&map);
            let mut present = HashSet::new();
            map.for_each(|_, value| _ = present.insert(*value));
            assert!(present.len() <= 90 && present.len() == map.len());
            assert!(range.all(|(_, value)| present.contains(&value)));
        }
    }
}

#[test]
fn an_open_range_blocks_no_writer_and_can_change_threads() {
    let _watchdog = Watchdog::start();
    for map in maps(100, twice) {
        let mut range = map.iter();
        let (first, _) = range.next().unwrap();
        on_threads(1, |_| map.insert_many((0..100).map(|key| (key, 7))));
        let rest = std::thread::scope(|scope| scope.spawn(|| sorted(range)).join());
        let expected = (0..100).filter(|key| *key != first).map(|key| (key, 7));
        assert_eq!(rest.unwrap(), Vec::from_iter(expected));
    }
}
