//! rayon.

use gomap_core::Map;
use loom_tests::{Hashing, sorted};
use rayon::prelude::*;

use crate::{Phase, twice};

#[test]
fn parallel_walks_visit_each_entry_once() {
    let grown = [0, 1, 53_300].map(|count| {
        let mut map = Map::with_hasher(Hashing::Clumping);
        (0..count).for_each(|key| _ = map.insert(key, key));
        (map, 0..count)
    });
    assert_eq!(Phase::of(&grown[2].0), Phase::Doubling);
    for (mut map, ids) in Phase::ALL
        .map(|phase| phase.map(twice))
        .into_iter()
        .chain(grown)
    {
        map.par_iter_mut().for_each(|(_, value)| *value += 1);
        let expected = Vec::from_iter(ids.map(|id| (id, id + 1)));
        let lent: Vec<_> = map.par_iter().map(|(key, value)| (*key, *value)).collect();
        assert_eq!(sorted(lent), expected);
        assert_eq!(sorted(map.into_par_iter().collect::<Vec<_>>()), expected);
    }
}

#[test]
fn collecting_in_parallel_keeps_the_last_value_of_a_key() {
    let mut map: Map<u64, u64> = (0..10_000u64)
        .into_par_iter()
        .map(|n| (n % 100, n))
        .collect();
    map.par_extend((50..150u64).into_par_iter().map(twice));
    let expected = (0..50).map(|key| (key, 9_900 + key));
    assert_eq!(
        sorted(map),
        Vec::from_iter(expected.chain((50..150).map(twice)))
    );
}

#[test]
fn a_parallel_job_reserves_only_for_its_own_entries() {
    let mut map: Map<u64, u64> = (0..50_000).map(twice).collect();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(8).build();
    threads.unwrap().install(|| {
        let lists = map.par_iter().collect_vec_list();
        assert!(lists.iter().map(Vec::capacity).sum::<usize>() < 3 * 50_000);
        let lists = map.par_iter_mut().collect_vec_list();
        assert!(lists.iter().map(Vec::capacity).sum::<usize>() < 3 * 50_000);
    });
}
