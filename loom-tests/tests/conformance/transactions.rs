//! `ShardedMap`'s calls on several keys, or all of them, at once.

use std::collections::HashMap;

use gomap_core::Float;
use gomap_sharded::{ConcurrentMap, Transaction};
use loom_tests::*;
use static_assertions::assert_not_impl_any;

use super::every_map::reentry::{INNERS, Inner, KEYS, Kind, OUTERS, Outer, try_every_pair};
use super::{Subject, build, maps, maps_with};
use crate::support::*;

assert_not_impl_any!(Transaction<'static, std::rc::Rc<u8>, u8>: Send, Sync);

const SEVERAL_OUTERS: [Outer; 2] = [
    ("view_together", Kind::Reads, |map, key, inside| {
        map.view_together(&[key, 5], |_| inside())
    }),
    ("transact", Kind::Writes, |map, key, inside| {
        map.transact(&[key, 5], |_| inside())
    }),
];

const SEVERAL_INNERS: [Inner; 5] = [
    ("get_together", Kind::Reads, |map, key| {
        _ = map.get_together(&[key, 5])
    }),
    ("snapshot", Kind::Reads, |map, _| {
        assert_eq!(map.snapshot().len() as u64, KEYS)
    }),
    ("allocated_bytes", Kind::Reads, |map, _| {
        assert!(map.allocated_bytes() > 0)
    }),
    ("transact", Kind::Writes, |map, key| {
        map.transact(&[key, 5], |_| ())
    }),
    ("replace_all", Kind::Writes, |map, _| {
        map.replace_all((0..KEYS).map(twice))
    }),
];

#[test]
fn every_call_inside_every_closure() {
    try_every_pair(&SEVERAL_OUTERS, &INNERS);
    try_every_pair(&[&OUTERS[..], &SEVERAL_OUTERS].concat(), &SEVERAL_INNERS);
}

#[test]
fn transactions_agree_with_std() {
    for_seeds(scaled(12), |random| {
        let (hashing, most_keys) = random
            .choice([
                (Hashing::Good, 8_000),
                (Hashing::Good, 20),
                (Hashing::Constant, 50),
            ])
            .unwrap();
        for map in maps_with(hashing, 0, twice) {
            let mut model = HashMap::new();
            for round in 0..2_000 {
                let keys = Vec::from_iter((0..random.u8(..9)).map(|_| random.u64(..most_keys)));
                assert!(
                    keys.iter()
                        .map(|key| model.get(key).copied())
                        .eq(map.get_together(&keys))
                );
                map.transact(&keys, |held| {
                    for &key in &keys {
                        match random.u8(..5) {
                            0 => assert_eq!(held.get(&key), model.get(&key)),
                            1 => assert_eq!(held.get_mut(&key), model.get_mut(&key)),
                            2 => assert_eq!(held.remove(&key), model.remove(&key)),
                            3 => assert_eq!(held.insert(key, round), model.insert(key, round)),
                            _ => assert_eq!(
                                held.entry(key).or_default(),
                                model.entry(key).or_default()
                            ),
                        }
                    }
                });
                assert_eq!(map.len(), model.len());
            }
            assert_eq!(sorted(map.snapshot()), sorted(model));
        }
    });
}

#[test]
fn a_key_that_was_not_named_is_refused_whichever_shard_it_is_in() {
    for map in maps(KEYS, twice) {
        for key in 1..KEYS {
            let refused = outcome(|| map.transact(&[0], |held| held.remove(&key)));
            assert!(refused.unwrap_err().contains("not among those passed"));
            let others = Vec::from_iter((0..KEYS).filter(|other| *other != key));
            let refused = outcome(|| map.transact(&others, |held| held.remove(&key)));
            assert!(refused.unwrap_err().contains("not among those passed"));
        }
        assert_eq!(map.keys().count() as u64, KEYS);
    }
}

fn transfer(map: &Subject<u64, u64>, from: u64, to: u64) {
    map.transact(&[from, to], |accounts| {
        let amount = accounts.remove(&from).unwrap_or(0);
        *accounts.entry(to).or_default() += amount;
    });
}

#[test]
fn transfers_keep_the_total_in_every_view_of_them() {
    type Audit = fn(&Subject<u64, u64>) -> u64;

    let audits: [Audit; 4] = [
        |map| map.snapshot().values().sum(),
        |map| map.clone().into_iter().map(|(_, amount)| amount).sum(),
        |map| {
            map.get_together(&[5, 4, 3, 2, 1, 0])
                .into_iter()
                .flatten()
                .sum()
        },
        // The reader holds one shard and wants the rest, while transactions do the same.
        |map| map.view_together(&[3], |_| map.snapshot().values().sum()),
    ];
    for audit in audits {
        for map in maps(6, twice) {
            transfers_keep_the_total(|from, to| transfer(&map, from, to), || audit(&map));
        }
    }
}

#[test]
fn all_entries_are_replaced_at_once() {
    for count in [50, 2_100] {
        for map in maps(count, |key| (key, 0)) {
            replacements_are_atomic(
                &map,
                |entries| map.replace_all(entries),
                || map.snapshot().into_values().collect(),
            );
        }
    }
}

#[test]
fn replacing_keeps_the_last_value_and_drops_the_old_entries_unlocked() {
    let census = Census::default();
    for count in [0, 10, 3_000] {
        for map in maps(20, |id| (id, census.make(id))).map(std::rc::Rc::new) {
            let same_map = map.clone();
            let entries = (0..2 * count).map(|id| (id % count, census.make(id)));
            let call_back = move |_| assert!(works(|| _ = same_map.remove(&u64::MAX)));
            with_hook(call_back, || map.replace_all(entries));
            assert_eq!(
                (census.alive(), map.len()),
                (count as usize, count as usize)
            );
            map.for_each(|key, value| assert_eq!(value.id, key + count));
        }
    }
}

#[test]
fn replaced_nans_do_not_linger_in_an_open_range() {
    for map in maps(100, |value| (Float(f64::NAN), value)) {
        let mut range = map.iter();
        assert!(range.next().is_some());
        map.replace_all([]);
        assert_eq!(range.count(), 0);
    }
}

#[test]
fn replacing_loses_nothing_if_the_map_spreads_meanwhile() {
    let census = Census::default();
    let map = std::rc::Rc::new(build(0, Hashing::Good, vec![census.pair(0)]));
    let entries = Vec::from_iter((0..100).map(|id| census.pair(id)));
    // The new keys are hashed with no lock held, after the shards have been counted.
    let filler = std::cell::Cell::new(Vec::from_iter((0..3_000).map(|id| census.pair(id))));
    let same_map = map.clone();
    let spread = move |_| {
        for (key, value) in filler.take() {
            same_map.insert(key, value);
        }
    };
    with_hook(spread, || map.replace_all(entries));
    assert!(map.has_spread() && map.len() == 100);
    assert!((0..100).all(|id| map.contains_key(&census.make(id))));
}

#[test]
fn calls_on_several_keys_neither_starve_nor_are_starved() {
    // A few keys' locks are tried first, and many are only waited for.
    for keys in [vec![5, 3], Vec::from_iter(0..KEYS)] {
        for map in maps(KEYS, twice) {
            let reader = |key| _ = map.view(&key, |_| linger());
            let writer = |key| _ = map.update(&key, |_| linger());
            let transact = || map.transact(&keys, |_| ());
            let replace_all = || map.replace_all((0..KEYS).map(twice));
            gets_its_turn("transact among readers", reader, transact);
            gets_its_turn("transact among writers", writer, transact);
            gets_its_turn("replace_all among readers", reader, replace_all);
            gets_its_turn("snapshot among writers", writer, || _ = map.snapshot());

            let wide_reader = |_| map.view_together(&keys, |_| linger());
            let wide_writer = |_| map.transact(&keys, |_| linger());
            gets_its_turn("insert among wide readers", wide_reader, || {
                _ = map.insert(3, 3)
            });
            gets_its_turn("transact among wide readers", wide_reader, transact);
            gets_its_turn("get among transactions", wide_writer, || _ = map.get(&3));
            gets_its_turn("snapshot among transactions", wide_writer, || {
                _ = map.snapshot()
            });
        }
    }
}
