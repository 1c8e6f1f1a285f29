//! Random calls, compared with std's `HashMap`.

use std::collections::{HashMap, hash_map};

use fastrand::Rng;
use gomap_core::{Entry, Map};
use loom_tests::{Hashing, for_seeds, scaled, sorted};

use crate::Phase;

type Subject = Map<u64, u64, Hashing>;
type Model = HashMap<u64, u64>;

/// Runs one expression on both maps, and compares the results.
macro_rules! both {
    ($map:ident, $model:ident, |$either:ident| $call:expr) => {
        assert_eq!(
            {
                let $either = &mut *$map;
                $call
            },
            {
                let $either = &mut *$model;
                $call
            },
            "{}",
            stringify!($call)
        )
    };
}

fn call_on_one_key(map: &mut Subject, model: &mut Model, key: u64, random: &mut Rng) {
    let value = random.u64(..1_000_000);
    match random.u8(..16) {
        0 => both!(map, model, |m| m.get(&key)),
        1 => both!(map, model, |m| m.get_key_value(&key)),
        2 => both!(map, model, |m| m.contains_key(&key)),
        3 => both!(map, model, |m| m.get_mut(&key).map(|old| *old += 1)),
        4 => both!(map, model, |m| m.remove(&key)),
        5 => both!(map, model, |m| m.remove_entry(&key)),
        6 => both!(map, model, |m| m.insert(key, value)),
        7 => both!(map, model, |m| *m.entry(key).or_default()),
        8 => both!(map, model, |m| {
            *m.entry(key).and_modify(|old| *old += 1).or_insert(value)
        }),
        9 => both!(map, model, |m| *m.entry(key).or_insert_with_key(|key| *key)),
        10 => both!(map, model, |m| *m.entry(key).insert_entry(value).get()),
        11 => both!(map, model, |m| {
            m.get_disjoint_mut([&key, &(key + 1)])
                .map(|found| found.map(|old| std::mem::replace(old, value)))
        }),
        12 => both!(map, model, |m| m.extend([(&key, &value), (&key, &key)])),
        13 => assert_eq!(map.assign(key, value), model.insert(key, value)),
        14 => assert_eq!(map.get_or_zero(&key), *model.get(&key).unwrap_or(&0)),
        _ => match (map.entry(key), model.entry(key)) {
            (Entry::Occupied(mut ours), hash_map::Entry::Occupied(mut theirs)) => {
                assert_eq!(ours.insert(value), theirs.insert(value));
                assert_eq!(ours.remove_entry(), theirs.remove_entry());
            }
            (Entry::Vacant(ours), hash_map::Entry::Vacant(theirs)) => {
                assert_eq!(ours.into_key(), theirs.into_key());
            }
            (ours, theirs) => panic!("{ours:?} is not {theirs:?}"),
        },
    }
}

/// Calls that leave a growth under way.
fn call_on_every_key(map: &mut Subject, model: &mut Model, random: &mut Rng) {
    let unlucky = random.u64(..16);
    match random.u8(..10) {
        0 => both!(map, model, |m| (m.iter().len(), sorted(m.iter()))),
        1 => both!(map, model, |m| (sorted(m.keys()), sorted(m.values()))),
        2 => both!(map, model, |m| m.iter_mut().for_each(|(k, v)| *v ^= k)),
        3 => both!(map, model, |m| m.values_mut().for_each(|v| *v += 1)),
        4 => both!(map, model, |m| m.retain(|key, _| key % 16 != unlucky)),
        5 => both!(map, model, |m| {
            sorted(m.extract_if(|_, value| *value % 16 == unlucky))
        }),
        6 => both!(map, model, |m| sorted(m.clone().into_keys())),
        7 => both!(map, model, |m| sorted(m.clone().into_values())),
        8 => {
            for (key, value) in map.extract_if(|_, _| true).take(3) {
                assert_eq!(model.remove(&key), Some(value));
            }
        }
        _ => *map = map.clone(),
    }
}

fn call_that_rebuilds(map: &mut Subject, model: &mut Model, random: &mut Rng) {
    let room = random.usize(..400);
    match random.u8(..6) {
        0 => both!(map, model, |m| m.clear()),
        1 => both!(map, model, |m| sorted(m.drain())),
        2 => both!(map, model, |m| m.drain().take(2).count()),
        3 => both!(map, model, |m| m.shrink_to_fit()),
        4 => {
            let before = map.capacity();
            map.shrink_to(room);
            assert!(map.capacity() >= room.min(before).max(map.len()));
        }
        _ => {
            map.reserve(room);
            assert!(map.capacity() >= map.len() + room);
        }
    }
}

/// Returns how many calls met each phase.
fn compare(hashing: Hashing) -> HashMap<Phase, u32> {
    let mut calls = HashMap::new();
    for_seeds(scaled(60).max(12), |random| {
        let map = &mut Map::with_capacity_and_hasher(random.usize(..20), hashing);
        let model = &mut Model::new();
        let width = random.u64(1..400);
        // The window of live keys slides, so that entries keep leaving and coming.
        for newest in 0..3_000 {
            both!(map, model, |m| m.insert(newest + width, newest));
            both!(map, model, |m| m.remove(&newest));
            let phase = Phase::of(map);
            *calls.entry(phase).or_default() += 1;
            let rarity = if phase == Phase::Settled { 30 } else { 1 };
            match random.u32(..100 * rarity) {
                0 => call_that_rebuilds(map, model, random),
                1..30 => call_on_every_key(map, model, random),
                _ => call_on_one_key(map, model, newest + random.u64(1..=width), random),
            }
            both!(map, model, |m| (m.len(), m.is_empty()));
        }
        assert!(model.iter().all(|(key, value)| map[key] == *value));
        both!(map, model, |m| sorted(std::mem::take(m)));
    });
    calls
}

#[test]
fn agrees_with_std_under_a_good_hasher() {
    assert!(compare(Hashing::Good)[&Phase::Doubling] > 50);
}

#[test]
fn agrees_with_std_under_a_clumping_hasher() {
    let calls = compare(Hashing::Clumping);
    assert!(calls[&Phase::Doubling] > 50 && calls[&Phase::SameSize] > 50);
}

#[test]
fn agrees_with_std_under_a_constant_hasher() {
    assert!(compare(Hashing::Constant)[&Phase::Doubling] > 50);
}
