//! Go's methods, the pinned view and the traits.

use std::collections::{BTreeMap, HashMap};
use std::panic::catch_unwind;

use gomap_core::Float;
use gomap_sync::{ConcurrentMap, SyncMap, SyncSet};

use crate::{alone, settled};

#[test]
fn gos_methods_agree_with_a_plain_map() {
    let _alone = alone();
    for (seed, keys) in [(1, 3), (2, 40), (3, 3000)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let (map, mut model) = (SyncMap::new(), HashMap::new());
        for _ in 0..60_000 {
            let (key, value, old) = (random.u32(..keys), random.u8(..3), random.u8(..3));
            let held = model.get(&key).copied();
            match random.u32(..6000) {
                0 => {
                    map.clear();
                    model.clear();
                }
                1..3 => map.shrink_to_fit(),
                3..9 => assert_eq!(HashMap::from_iter(&map), model),
                9..1000 => assert_eq!(map.pin().get(&key), model.get(&key)),
                1000..2000 => assert_eq!(map.insert(key, value), model.insert(key, value)),
                2000..3000 => assert_eq!(map.delete(&key), model.remove(&key).is_some()),
                3000..4000 => {
                    let stays = *model.entry(key).or_insert(value);
                    assert_eq!(map.load_or_store(key, value), (stays, held.is_some()));
                }
                4000..5000 => {
                    assert_eq!(map.compare_and_swap(&key, &old, value), held == Some(old));
                    model.extend((held == Some(old)).then_some((key, value)));
                }
                _ => {
                    assert_eq!(map.compare_and_delete(&key, &old), held == Some(old));
                    if held == Some(old) {
                        model.remove(&key);
                    }
                }
            }
            assert_eq!(map.len(), model.len());
        }
        assert_eq!(HashMap::from_iter(map), model);
    }
}

#[test]
fn keys_and_values_need_not_be_clone() {
    #[derive(Debug, PartialEq, Eq, Hash)]
    struct Unique(u8);

    let _alone = alone();
    let map = SyncMap::new();
    map.store(Unique(1), Unique(2));
    assert!(map.compare_and_swap(&Unique(1), &Unique(2), Unique(3)));
    let view = map.pin();
    assert_eq!(Vec::from_iter(view.iter()), [(&Unique(1), &Unique(3))]);
    assert!(map.delete(&Unique(1)) && map.is_empty() && !view.contains_key(&Unique(1)));
}

#[test]
fn values_of_any_size_and_alignment_are_kept_whole() {
    #[derive(Clone, Debug, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    fn check<V: Clone + PartialEq + std::fmt::Debug>(make: fn(u8) -> V) {
        let map = SyncMap::from([(0, make(0))]);
        map.promote();
        for round in 1..200 {
            assert!(std::ptr::from_ref(map.pin().get(&0).unwrap()).is_aligned());
            assert_eq!(map.insert(0, make(round)), Some(make(round - 1)));
        }
    }

    let _alone = alone();
    check(|_| ());
    check(|byte| byte);
    check(u128::from);
    check(|byte| [byte; 300]);
    check(Aligned);
    let set = SyncSet::<u8>::new();
    assert!(set.insert(1) && !set.insert(1) && set.remove(&1) && set.is_empty());
}

#[test]
fn a_range_may_call_any_method() {
    let _alone = alone();
    let (map, mut seen) = (settled(500), BTreeMap::new());
    map.for_each(|&key, _| {
        *seen.entry(key).or_insert(0) += 1;
        map.store(key + 1000, 0);
        map.delete(&key);
        map.shrink_to_fit();
    });
    assert_eq!(seen, (0..500).map(|key| (key, 1)).collect());

    let mut visits = 0;
    map.for_each(|_, _| {
        visits += 1;
        map.clear();
    });
    assert_eq!((visits, map.len()), (1, 0));
}

#[test]
fn get_or_insert_with_may_recurse() {
    fn fibonacci(memo: &SyncMap<u64, u64>, n: u64) -> u64 {
        memo.get_or_insert_with(n, || match n {
            0 | 1 => n,
            _ => fibonacci(memo, n - 1) + fibonacci(memo, n - 2),
        })
    }

    let _alone = alone();
    assert_eq!(fibonacci(&SyncMap::new(), 80), 23_416_728_348_467_685);
}

#[test]
fn a_closure_that_is_retried_may_read_but_not_write() {
    let _alone = alone();
    let map = settled(2);
    map.store(2, 2);
    assert_eq!(map.compute(0, |_| map.get(&2)), Some(2));
    for key in 0..4 {
        let refusal = catch_unwind(|| map.compute(1, |_| map.insert(key, 9))).unwrap_err();
        let message = refusal.downcast_ref::<String>().unwrap();
        assert!(message.contains("re-entrant"), "{message}");
    }
    assert_eq!(map, SyncMap::from([(0, 2), (1, 1), (2, 2)]));
}

#[test]
fn an_iterator_meets_each_nan_once_while_the_map_shrinks() {
    let _alone = alone();
    let map: SyncMap<_, _> = (0..2000).map(|at| (Float(f64::from(at)), -1)).collect();
    for id in 0..50 {
        map.store(Float(f64::NAN), id);
    }
    let mut nans = Vec::new();
    for (step, (_, value)) in map.iter().enumerate() {
        nans.extend((value >= 0).then_some(value));
        if step == 700 {
            map.retain(|_, value| *value >= 0);
            map.shrink_to_fit();
        }
    }
    nans.sort_unstable();
    assert_eq!(nans, Vec::from_iter(0..50));
}

#[cfg(feature = "serde")]
#[test]
fn json_leaves_out_deleted_keys() {
    let _alone = alone();
    let map = settled(2);
    map.delete(&0);
    let json = serde_json::to_string(&map).unwrap();
    assert_eq!(json, r#"{"1":1}"#);
    assert_eq!(map, serde_json::from_str(&json).unwrap());
}

#[cfg(feature = "rayon")]
#[test]
fn rayon_collects_and_iterates() {
    use rayon::prelude::*;

    let _alone = alone();
    let map: SyncMap<u64, u64> = (0..1000).into_par_iter().map(|key| (key, key)).collect();
    let sum: u64 = map.pin().par_iter().map(|(_, value)| value).sum();
    assert_eq!((sum, map.into_par_iter().count()), (499_500, 1000));
}
