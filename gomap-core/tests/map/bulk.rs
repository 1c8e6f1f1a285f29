//! `extend` and `collect` on maps large enough for entries to wait their turn.

use std::collections::HashMap;

use gomap_core::Map;
use loom_tests::{Hashing, outcome, sorted};

use crate::twice;

const MANY: u64 = 40_000;

#[test]
fn the_last_value_for_a_key_wins() {
    // Each key comes three times, the first two of them close together.
    let entries = || (0..4 * MANY).map(|at| (at / 2 % MANY, at));
    let expected = sorted(HashMap::<_, _>::from_iter(entries()));
    assert_eq!(sorted(Map::<_, _>::from_iter(entries())), expected);
    let unsized_entries = entries().filter(|_| true);
    assert_eq!(sorted(Map::<_, _>::from_iter(unsized_entries)), expected);
}

#[test]
fn an_iterator_that_panics_loses_nothing_that_it_gave() {
    let mut map = Map::<u64, u64>::new();
    let entries = (0..2 * MANY).inspect(|id| assert_ne!(*id, MANY)).map(twice);
    assert!(outcome(|| map.extend(entries)).is_err());
    assert!(sorted(map).into_iter().eq((0..MANY).map(twice)));
}

#[test]
fn only_a_long_call_ends_a_growth() {
    let mut map = Map::with_hasher(Hashing::Good);
    while map.header().b < 14 {
        map.insert(map.len() as u64, 0);
    }
    map.extend((0..100).map(twice));
    assert!(map.header().growing);

    let mut one_by_one = map.clone();
    let newcomers = (MANY * 10..MANY * 11).map(twice);
    map.extend(newcomers.clone());
    newcomers.for_each(|(key, value)| _ = one_by_one.insert(key, value));
    assert_eq!(map.header(), one_by_one.header());
    assert!((0..1 << 14).all(|at| map.tophashes(at) == one_by_one.tophashes(at)));
}
