//! The calls of the maps that own their values: all but `SyncMap`.

use gomap_core::{ConcurrentMap, Entry};
use loom_tests::{Hashing, outcome, scaled, sorted};

use super::every_map::memory::{grown_to, growth};
use super::every_map::reentry::{INNERS, Inner, KEYS, Kind, OUTERS, Outer, try_every_pair};
use super::maps;
use crate::support::twice;

const OWNING_OUTERS: [Outer; 4] = [
    ("view_entry", Kind::Reads, |map, key, inside| {
        map.view_entry(&key, |_, _| inside());
    }),
    ("entry", Kind::Writes, |map, key, inside| {
        map.entry(key, |_| inside())
    }),
    ("entry_ref", Kind::Writes, |map, key, inside| {
        map.entry_ref(&(key + KEYS), |_| inside())
    }),
    ("retain_mut", Kind::Writes, |map, key, inside| {
        map.retain_mut(|seen, _| ((*seen == key).then(inside), true).1);
    }),
];

const OWNING_INNERS: [Inner; 3] = [
    ("view_entry", Kind::Reads, |map, key| {
        _ = map.view_entry(&key, |_, _| ())
    }),
    ("entry", Kind::Writes, |map, key| map.entry(key, |_| ())),
    ("retain_mut", Kind::Writes, |map, _| {
        map.retain_mut(|_, _| true)
    }),
];

#[test]
fn every_call_inside_every_closure() {
    try_every_pair(&OWNING_OUTERS, &INNERS);
    try_every_pair(&[&OUTERS[..], &OWNING_OUTERS].concat(), &OWNING_INNERS);
}

#[test]
fn entries_fill_change_and_empty_without_cloning() {
    #[derive(Debug, Default, PartialEq)]
    struct Unique(u64);

    for map in maps(10, |id| (id, Unique(id))) {
        map.entry(10, |entry| entry.or_default().0 += 10);
        map.retain_mut(|key, value| {
            value.0 *= 2;
            *key >= 8
        });
        let removed = map.entry(9, |entry| match entry {
            Entry::Occupied(entry) => Some(entry.remove_entry()),
            Entry::Vacant(_) => None,
        });
        assert_eq!(removed, Some((9, Unique(18))));
        assert_eq!(
            map.view_entry(&10, |key, value| (*key, value.0)),
            Some((10, 20))
        );
        assert_eq!(map.len(), 2);
    }
}

#[test]
fn what_an_entry_did_before_a_panic_stays_and_is_counted() {
    for map in maps(1, twice) {
        let insert_and_panic = || map.entry(1, |entry| panic!("{}", entry.or_insert(1)));
        assert!(outcome(insert_and_panic).is_err());
        assert_eq!((map.len(), sorted(&map)), (2, vec![(0, 0), (1, 1)]));
    }
}

#[test]
fn retain_drops_all_that_it_removes() {
    let census = loom_tests::Census::default();
    for map in maps(500, |id| census.pair(id)) {
        map.retain(|key, _| key.id < 10);
        assert_eq!((map.len(), census.alive()), (10, 20));
    }
}

#[test]
fn a_counter_under_a_string_allocates_its_key_once() {
    let bumps = scaled(1_000_000);
    for map in maps(0, |id| (id.to_string(), id)) {
        let bump = || map.entry_ref("hits", |entry| *entry.or_default() += 1);
        bump();
        let heap = allocation_counter::measure(|| (1..bumps).for_each(|_| bump()));
        assert_eq!((heap.count_total, map.get("hits")), (0, Some(bumps)));
    }
}

/// `SyncMap` has this test in its own crate, where no other test's thread holds its memory back.
#[test]
fn turnover_does_not_pile_up() {
    const LIVE: u64 = 10_000;
    let (map, fresh) = grown_to(LIVE, Hashing::Good);
    let (mut held, mut keys) = (fresh, 0..);
    for _ in 0..scaled(1_000) {
        held += growth(|| {
            for oldest in keys.by_ref().take(1_000) {
                assert_eq!(map.remove(&oldest), Some(oldest));
                map.insert(oldest + LIVE, oldest + LIVE);
            }
        });
        assert!(held <= 3 * fresh, "{held} against {fresh}");
    }
}
