//! Spreading from one shard to many, beside calls that set out for the only shard.

use gomap_sharded::ConcurrentMap;
use loom_tests::sorted;

use crate::explore::{Outcomes, Sharded, bump, explore, race, unspread};

/// What `call` returns while another thread spreads a map of keys 0 and 1, by writing to key 0.
/// The map's entries afterwards come with it.
fn while_spreading<T: Ord + Send + 'static>(
    call: fn(&Sharded) -> T,
) -> Outcomes<(T, Vec<(u64, u64)>)> {
    explore(3, move || {
        let map = unspread([0, 1]);
        let (result, _) = race(&map, call, |map| bump(map, 0));
        assert!(map.has_spread());
        (result, sorted(map.snapshot()))
    })
}

/// Outcomes of a call that changes nothing.
fn reads<T>(results: impl IntoIterator<Item = T>) -> impl Iterator<Item = (T, Vec<(u64, u64)>)> {
    let results = results.into_iter();
    results.map(|result| (result, vec![(0, 1), (1, 0)]))
}

#[test]
fn a_read() {
    while_spreading(|map| map.get(&0)).are(reads([Some(0), Some(1)]));
}

#[test]
fn a_write() {
    while_spreading(|map| bump(map, 0)).are([1, 2].map(|sum| (sum, vec![(0, 2), (1, 0)])));
}

#[test]
fn len() {
    while_spreading(Sharded::len).are(reads([2]));
}

#[test]
fn a_range() {
    explore(2, || {
        let keys = |map: &Sharded| sorted(map.keys());
        race(&unspread([0, 1]), keys, |map| bump(map, 0)).0
    })
    .are([vec![0, 1]]);
}

#[test]
fn clear() {
    explore(3, || {
        let map = unspread([0, 1]);
        race(&map, Sharded::clear, |map| bump(map, 0));
        sorted(map.snapshot())
    })
    .are([vec![], vec![(0, 1)]]);
}

#[test]
fn several_keys() {
    while_spreading(|map| map.get_together(&[0, 1]))
        .are(reads([vec![Some(0), Some(0)], vec![Some(1), Some(0)]]));
}

#[test]
fn a_batch() {
    while_spreading(|map| map.insert_many([(1, 5), (2, 5), (1, 6)]))
        .are([(vec![Some(0), None, Some(5)], vec![(0, 1), (1, 6), (2, 5)])]);
}

#[test]
fn replacing_all() {
    explore(3, || {
        let map = unspread([0, 1]);
        race(&map, |map| map.replace_all([(3, 5)]), |map| bump(map, 0));
        (map.get(&3), map.get(&1), map.get(&0))
    })
    .are([(Some(5), None, None), (Some(5), None, Some(1))]);
}
