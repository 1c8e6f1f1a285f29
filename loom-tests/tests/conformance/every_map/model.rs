//! Random calls, compared with std's `HashMap`.

use std::collections::HashMap;
use std::ops::ControlFlow;

use fastrand::Rng;

use super::*;

type Model = HashMap<u64, u64>;

fn call_on_one_key(map: &Subject<u64, u64>, model: &mut Model, key: u64, random: &mut Rng) {
    let value = random.u64(..1_000_000);
    let old = model.get(&key).copied();
    let new = match random.u8(..12) {
        0 => {
            assert_eq!(
                (map.get(&key), map.contains_key(&key)),
                (old, old.is_some())
            );
            assert_eq!(map.get_or_zero(&key), old.unwrap_or(0));
            old
        }
        1 => {
            assert_eq!(map.view(&key, |seen| seen + 1), old.map(|old| old + 1));
            old
        }
        2..5 => {
            assert_eq!(map.insert(key, value), old);
            Some(value)
        }
        5 => {
            assert_eq!(map.try_insert(key, value).err(), old.map(|_| (key, value)));
            old.or(Some(value))
        }
        6 => {
            assert_eq!(map.remove(&key), old);
            None
        }
        7 => {
            let is_odd = |value: &u64| value % 2 == 1;
            assert_eq!(map.remove_if(&key, is_odd), old.filter(is_odd));
            old.filter(|old| !is_odd(old))
        }
        8 => {
            assert_eq!(map.update(&key, |seen| std::mem::replace(seen, value)), old);
            old.map(|_| value)
        }
        9 => {
            let make = || old.map_or(value, |_| panic!("the key is present"));
            assert_eq!(map.get_or_insert_with(key, make), old.unwrap_or(value));
            old.or(Some(value))
        }
        _ => {
            let new = random.bool().then_some(value);
            let change = |seen: Option<&u64>| {
                assert_eq!(seen.copied(), old);
                new
            };
            assert_eq!(map.compute(key, change), new);
            new
        }
    };
    match new {
        Some(new) => model.insert(key, new),
        None => model.remove(&key),
    };
}

/// The keys repeat, so the order within a batch matters.
fn batch(map: &Subject<u64, u64>, model: &mut Model, keys: Vec<u64>, random: &mut Rng) {
    let each = keys.iter();
    match random.u8(..4) {
        0 => assert!(
            each.map(|key| model.get(key).copied())
                .eq(map.get_many(&keys))
        ),
        1 => assert!(each.map(|key| model.remove(key)).eq(map.remove_many(&keys))),
        _ => {
            let entries = each.copied().zip(random.u64(..1_000)..);
            let old = map.insert_many(entries.clone());
            assert!(entries.map(|(key, value)| model.insert(key, value)).eq(old));
        }
    }
}

fn call_on_every_key(map: &mut Subject<u64, u64>, model: &mut Model, random: &mut Rng) {
    let expected = sorted(model.clone());
    let mut seen = Vec::new();
    match random.u8(..20) {
        0 => {
            map.clear();
            model.clear();
        }
        1..4 => {
            let unlucky = random.u64(..4);
            map.retain(|key, value| (key ^ value) % 4 != unlucky);
            model.retain(|key, value| (key ^ *value) % 4 != unlucky);
        }
        4..7 => map.shrink_to_fit(),
        7..10 => *map = map.deep_clone(),
        10..13 => assert_eq!(sorted(map.iter()), expected),
        13..15 => assert_eq!(sorted(map.keys()), sorted(model.keys().copied())),
        15..18 => {
            map.for_each(|key, value| seen.push((*key, *value)));
            assert_eq!(sorted(seen), expected);
        }
        _ => {
            let end = map.try_for_each(|key, value| {
                seen.push((*key, *value));
                match seen.len() {
                    3 => ControlFlow::Break(*key),
                    _ => ControlFlow::Continue(()),
                }
            });
            assert_eq!(seen.len(), model.len().min(3));
            assert_eq!(end.break_value(), seen.get(2).map(|entry| entry.0));
        }
    }
}

fn compare(hashing: Hashing, most_keys: u64, seeds: u64) {
    for_seeds(scaled(seeds), |random| {
        for mut map in maps_with(hashing, 0, twice) {
            let mut model = Model::new();
            let keys = random.u64(1..most_keys);
            for _ in 0..4_000 {
                match random.u16(..200) {
                    0..2 => call_on_every_key(&mut map, &mut model, random),
                    2..5 => {
                        let count = random.u64(..keys) >> random.u8(..8);
                        let keys = (0..count).map(|_| random.u64(..keys)).collect();
                        batch(&map, &mut model, keys, random);
                    }
                    _ => call_on_one_key(&map, &mut model, random.u64(..keys), random),
                }
                assert_eq!((map.len(), map.is_empty()), (model.len(), model.is_empty()));
            }
            assert_eq!(sorted(&map), sorted(model));
        }
    });
}

#[test]
fn small_maps_agree_with_std() {
    for hashing in Hashing::HONEST {
        compare(hashing, 12, 5);
        compare(hashing, 300, 5);
    }
}

/// These pass the size at which `ShardedMap` spreads, and batches pass the size of its chunks.
#[test]
fn large_maps_agree_with_std() {
    compare(Hashing::Good, 10_000, 3);
    compare(Hashing::Clumping, 10_000, 2);
}

#[test]
fn keys_are_found_by_their_borrowed_form() {
    for map in maps(3, |id| (id.to_string(), id)) {
        assert_eq!(map.update("1", |value| *value += 10), Some(()));
        assert_eq!((map.get("1"), map.remove("2")), (Some(11), Some(2)));
        assert!(map.contains_key("0") && !map.contains_key("2"));
    }
}

#[test]
fn a_copy_is_equal_and_independent_at_every_stage_of_growth() {
    for map in maps_with(Hashing::Clumping, 0, twice) {
        // It doubles on the way to 100 keys, and grows at the same size as they turn over.
        for newest in 0..scaled(600) {
            map.insert(newest, newest);
            map.remove(&newest.wrapping_sub(100));
            let copy = map.deep_clone();
            assert_eq!(copy, map);
            copy.insert(newest, u64::MAX);
            assert_eq!(map.get(&newest), Some(newest));
        }
    }
}
