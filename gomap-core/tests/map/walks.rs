//! A fold takes another path through the table than `next` does. The two must agree.

use std::collections::HashSet;
use std::fmt::Debug;

use gomap_core::Map;
use loom_tests::{Census, Hashing, outcome, sorted};

use crate::{Phase, twice};

/// Maps of one bucket, with spares, with slabs, nearly emptied, and in every phase of growth.
fn shapes<V>(value: impl Fn(u64) -> V) -> Vec<Map<u64, V, Hashing>> {
    let entry = |id| (id, value(id));
    let mut maps = Vec::from(Phase::ALL.map(|phase| phase.map(entry).0));
    for (count, kept) in [
        (0, 1),
        (1, 1),
        (8, 3),
        (9, 1),
        (1_000, 1),
        (1_000, 300),
        (6_600, 1),
    ] {
        let mut map = Map::with_hasher(Hashing::Good);
        (0..count).for_each(|id| drop(map.insert(id, value(id))));
        map.retain(|id, _| id % kept == 0);
        maps.push(map);
    }
    maps
}

fn folded<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    items.for_each(|item| list.push(item));
    list
}

fn stepped<T>(mut items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let (len, mut list) = (items.len(), Vec::new());
    while let Some(item) = items.next() {
        list.push(item);
        assert_eq!(list.len() + items.len(), len);
    }
    list
}

fn folds_agree<V: Clone + PartialEq + Debug>(value: impl Fn(u64) -> V) {
    for map in shapes(value) {
        for taken in [0, 1, 5, 20, 90] {
            let mut keys = map.keys();
            let mut seen = Vec::from_iter(keys.by_ref().take(taken));
            assert_eq!(folded(keys.clone()), stepped(keys.clone()));
            seen.extend(folded(keys));
            assert!(sorted(seen.clone()).is_sorted_by(|a, b| a < b));
            assert_eq!(seen.len(), map.len());
        }
        let keys = sorted(stepped(map.keys().copied()));
        let mut copy = map.clone();
        assert_eq!(sorted(folded(copy.clone().into_keys())), keys);
        assert_eq!(folded(copy.values_mut()).len(), keys.len());
        let mut taken = folded(copy.extract_if(|id, _| id % 2 == 0));
        assert!(copy.keys().all(|id| id % 2 == 1));
        taken.extend(folded(copy.drain()));
        assert!(taken.iter().all(|(id, value)| map[id] == *value));
        assert_eq!(sorted(taken.iter().map(|entry| entry.0)), keys);
        assert!(copy.is_empty() && keys.iter().all(|id| copy.get_mut(id).is_none()));
    }
}

#[test]
fn a_fold_yields_what_steps_would_in_their_order() {
    folds_agree(|id| id);
    folds_agree(|id| id.to_string());
    // So large a bucket that fewer fit in a batch.
    folds_agree(|id| [id; 16]);
}

fn consumes_whole<V: Clone>(value: impl Fn(u64) -> V) {
    for map in shapes(value) {
        let keys = sorted(map.keys().copied());
        assert_eq!(sorted(stepped(map.clone().into_keys())), keys);
        for taken in [0, 1, 20] {
            let mut rest = map.clone().into_keys();
            let mut seen = Vec::from_iter((0..taken).map_while(|_| rest.next()));
            let left = keys.len() - seen.len();
            assert_eq!(rest.len(), left);
            assert_eq!(
                format!("{rest:?}").matches(',').count(),
                left.saturating_sub(1)
            );
            seen.extend(folded(rest));
            assert_eq!(sorted(seen), keys);
        }
    }
}

#[test]
fn a_consumed_map_is_whole_before_and_after_its_first_step() {
    consumes_whole(|id| id);
    consumes_whole(|id| id.to_string());
    // In a pool, with no destructor.
    consumes_whole(|id| [id; 32]);
}

#[test]
fn a_consumed_map_starts_anywhere() {
    let map = Map::<_, _>::from_iter((0..100).map(twice));
    let firsts = |first: &dyn Fn() -> u64| HashSet::<_>::from_iter((0..100).map(|_| first())).len();
    assert!(firsts(&|| map.clone().into_keys().next().unwrap()) > 10);
    assert!(firsts(&|| folded(map.clone().into_keys())[0]) > 10);
}

#[test]
fn equality_looks_at_every_entry() {
    for map in shapes(|id| id) {
        assert_eq!(map, map.clone());
        for id in map.keys().step_by(map.len() / 20 + 1) {
            let mut other = map.clone();
            other.insert(*id, u64::MAX);
            assert_ne!(map, other);
        }
    }
}

#[test]
fn a_fold_that_panics_drops_each_entry_once() {
    for phase in Phase::ALL {
        let census = Census::default();
        let (mut map, ids) = phase.map(|id| census.pair(id));
        let (copy, capacity) = (map.clone(), map.capacity());
        let check = |id| assert_ne!(id, ids.start + 50);
        assert!(outcome(|| copy.into_keys().for_each(|key| check(key.id))).is_err());
        assert!(outcome(|| map.drain().for_each(|(key, _)| check(key.id))).is_err());
        assert_eq!((census.alive(), map.len()), (0, 0));
        assert_eq!(map.capacity(), capacity);

        let (mut map, ids) = phase.map(twice);
        assert!(outcome(|| map.drain().for_each(|(id, _)| check(id))).is_err());
        assert!(ids.into_iter().all(|id| map.get_mut(&id).is_none()));
    }
}

#[test]
fn a_walk_starts_anywhere_and_misses_nothing_all_through_a_growth() {
    let mut map = Map::with_hasher(Hashing::Good);
    (0..833).for_each(|id| _ = map.insert(id, id));
    assert_eq!(Phase::of(&map), Phase::Doubling);
    while Phase::of(&map) == Phase::Doubling {
        let mut firsts = sorted((0..200).map(|_| map.keys().next()));
        firsts.dedup();
        assert!(firsts.len() > 100, "{} first keys", firsts.len());
        for _ in 0..4 {
            let keys = map.keys().copied();
            assert_eq!(folded(keys.clone()), stepped(keys.clone()));
            assert_eq!(sorted(keys), Vec::from_iter(0..map.len() as u64));
        }
        map.insert(map.len() as u64, 0);
    }
}

#[test]
fn a_clone_of_integers_shares_no_bucket_with_its_source() {
    let mut slabs = Map::with_hasher(Hashing::Clumping);
    slabs.extend((0..400).map(twice));
    assert!(usize::from(slabs.header().noverflow) > (1 << slabs.header().b) / 16);
    for mut map in shapes(|id| id).into_iter().chain([slabs]) {
        let (mut copy, entries) = (map.clone(), sorted(map.keys().copied().map(twice)));
        if !map.is_empty() {
            assert_eq!(copy.header().noverflow, map.header().noverflow);
            assert!((0..1 << map.header().b).all(|at| copy.tophashes(at) == map.tophashes(at)));
        }
        map.values_mut().for_each(|value| *value = u64::MAX);
        assert!(entries.iter().all(|(id, value)| copy[id] == *value));
        drop(map);
        let more = (1 << 20..(1 << 20) + 500).map(twice);
        copy.extend(more.clone());
        assert_eq!(
            sorted(copy),
            Vec::from_iter(entries.into_iter().chain(more))
        );
    }
}
