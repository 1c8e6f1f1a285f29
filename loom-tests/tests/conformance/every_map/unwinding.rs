//! Panics in closures, and in `Hash`, `Eq`, `Clone` and `Drop`.

use super::reentry::{KEYS, OUTERS, TRACKED_CALLS};
use super::*;

#[test]
fn a_closure_that_panics_leaves_the_map_whole_and_unlocked() {
    for (name, _, outer) in OUTERS {
        for map in maps(KEYS, twice) {
            let panicked = outcome(|| outer(&map, 1, &|| panic!("planned")));
            assert_eq!(panicked.unwrap_err(), "planned", "{name}");
            assert_eq!(map.insert(1, 1), Some(1), "{name}");
            let seen = on_threads(1, |_| (map.insert(1, 1), map.len() as u64, sorted(&map)));
            assert_eq!(
                seen,
                [(Some(1), KEYS, (0..KEYS).map(twice).collect())],
                "{name}"
            );
        }
    }
}

#[test]
fn a_key_or_value_that_panics_loses_no_other_entry() {
    let _watchdog = Watchdog::start();
    for event in Event::ALL {
        for (name, call) in TRACKED_CALLS {
            // A panic at each of the first few events, and then at ever fewer.
            for spared in std::iter::successors(Some(0), |at| Some(at + 1 + at / 8)) {
                let (census, mut panicked) = (Census::default(), false);
                let context = format!("{event:?} {spared} in {name}");
                for map in maps(40, |id| census.pair(id)) {
                    panicked |= panics_at(event, spared, || call(&map, &census));
                    let is_there = |id| map.view(&census.make(id), |value| value.id) == Some(id);
                    assert!((0..40).step_by(2).all(is_there), "{context}");
                    let found = (0..60).filter(|id| is_there(*id)).count();
                    assert_eq!((map.len(), map.keys().count()), (found, found), "{context}");
                }
                assert_eq!(census.alive(), 0, "{context}");
                if !panicked {
                    break;
                }
            }
        }
    }
}

/// Only the entry whose copy panicked may be passed over.
#[test]
fn a_range_can_go_on_after_a_panic() {
    let census = Census::default();
    for map in maps(40, |id| census.pair(id)) {
        for spared in 0..40 {
            let (mut keys, mut seen) = (map.keys(), Vec::new());
            panics_at(Event::Clone, spared, || {
                keys.by_ref().for_each(|key| seen.push(key.id))
            });
            let seen = sorted(seen.into_iter().chain(keys.map(|key| key.id)));
            assert!(
                seen.len() >= 39 && seen.is_sorted_by(|a, b| a < b),
                "{seen:?}"
            );
        }
    }
}

#[test]
fn a_hash_that_lies_drops_each_entry_once() {
    let _watchdog = Watchdog::start();
    let census = Census::default();
    for count in [40, 2_100] {
        for map in maps_with(Hashing::Lying, count, |id| census.pair(id)) {
            TRACKED_CALLS
                .iter()
                .for_each(|(_, call)| call(&map, &census));
            map.clear();
            assert_eq!(map.keys().count(), 0);
        }
    }
    assert_eq!(census.alive(), 0);
}
