//! Go's `range`, with a loop that writes.

use gomap_core::Map;
use loom_tests::{Hashing, RangeJudge, for_seeds, scaled};

use crate::{Phase, twice};

#[test]
fn keeps_its_guarantee_under_any_writes() {
    for_seeds(scaled(1_500), |random| {
        let mut map = Map::with_hasher(random.choice(Hashing::HONEST).unwrap());
        for key in 0..random.u64(..250) {
            map.insert(key, key);
        }
        if random.bool() {
            map = random.choice(Phase::ALL).unwrap().map(twice).0;
        }
        let keys = ..map.keys().max().unwrap_or(&0) + random.u64(1..600);
        let (busyness, insert_share) = (random.u32(1..30), random.u32(100..900));
        let mut judge = RangeJudge::new(map.clone());
        let mut range = map.range();
        while judge.step(range.next(&map)) {
            for _ in 0..random.u32(..busyness) {
                let (key, value) = (random.u64(keys), random.u64(..));
                match random.u32(..1_000) {
                    0 if random.u8(..4) == 0 => {
                        map.clear();
                        judge.retain(|_| false);
                    }
                    1 => {
                        map.retain(|key, _| key % 8 == 0);
                        judge.retain(|key| key % 8 == 0);
                        map.shrink_to_fit();
                    }
                    2..6 => map.shrink_to_fit(),
                    6 => map.reserve(1_000),
                    roll if roll < insert_share => {
                        assert_eq!(map.insert(key, value), judge.insert(key, value));
                    }
                    _ => assert_eq!(map.remove(&key), judge.remove(key)),
                }
            }
        }
        map.insert(0, 0);
        assert_eq!(range.next(&map), None, "an ended range stays ended");
    });
}

/// Go 1.23 repeats keys here.
#[test]
fn repeats_nothing_when_a_same_size_growth_follows_a_doubling() {
    for_seeds(50, |random| {
        let (mut map, ids) = Phase::Doubling.map(twice);
        let mut judge = RangeJudge::new(map.clone());
        let mut range = map.range();
        for _ in 0..random.u8(1..50) {
            judge.step(range.next(&map));
        }
        let mut passing = ids.end..ids.end;
        while Phase::of(&map) != Phase::SameSize {
            map.insert(passing.end, 0);
            judge.insert(passing.end, 0);
            passing.end += 1;
            if passing.end - passing.start > 32 {
                map.remove(&passing.start);
                judge.remove(passing.start);
                passing.start += 1;
            }
        }
        while judge.step(range.next(&map)) {}
    });
}

#[test]
fn ends_though_every_step_adds_keys() {
    for count in [1, 3, 8, 100, 1_000] {
        let mut map: Map<_, _> = (0..count).map(twice).collect();
        let mut judge = RangeJudge::new(map.clone());
        let mut range = map.range();
        while judge.step(range.next(&map)) {
            for _ in 0..2 {
                let key = map.len() as u64;
                assert_eq!(map.insert(key, key), judge.insert(key, key));
            }
            assert!(map.len() as u64 <= 30 * count);
        }
    }
}

#[test]
fn a_loop_can_remove_all_that_it_visits() {
    for phase in Phase::ALL {
        let (mut map, _) = phase.map(twice);
        let mut range = map.range();
        while let Some((key, value)) = range.next(&map) {
            assert_eq!(map.remove(&key), Some(value));
            map.shrink_to_fit();
        }
        assert!(map.is_empty());
    }
}

#[test]
fn given_another_map_it_yields_only_that_maps_entries() {
    let large: Map<_, _> = (0..1_000).map(twice).collect();
    let small: Map<_, _> = (0..5).map(|key| (key, 7)).collect();
    let mut range = large.range();
    assert!(range.next(&large).is_some());
    let rest = Vec::from_iter(std::iter::from_fn(|| range.next(&small)));
    assert!(rest.iter().all(|(key, value)| small[key] == *value));
}
