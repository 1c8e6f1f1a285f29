//! How much a map holds.

use allocation_counter::measure;
use gomap_core::Map;
use loom_tests::{Hashing, scaled};

use crate::{Phase, twice};

fn grown_to(count: u64, hashing: Hashing) -> Map<u64, u64, Hashing> {
    let mut map = Map::with_hasher(hashing);
    (0..count).for_each(|key| _ = map.insert(key, key));
    map
}

#[test]
fn an_empty_map_allocates_nothing() {
    // The first iterator on a thread seeds its random numbers.
    fastrand::u8(..);
    let heap = measure(|| {
        for hint in [0, 8] {
            let mut map = Map::<u64, String>::with_capacity(hint);
            assert_eq!(map.remove(&1), None);
            assert_eq!(map.entry(1).key(), &1);
            assert_eq!(map.iter().count() + map.drain().count(), 0);
            assert_eq!(map.range().next(&map), None);
            map.retain(|_, _| true);
            map.extend(map.clone());
            map.reserve(0);
            map.clear();
            map.shrink_to_fit();
        }
    });
    assert_eq!(heap.count_total, 0);
}

#[test]
fn a_small_map_is_one_allocation_once_its_growth_has_ended() {
    for count in [1, 8, 9, 1_000] {
        let mut map = Map::with_hasher(Hashing::Good);
        let grown = measure(|| (0..count).for_each(|key| _ = map.insert(key, key)));
        let cloned = measure(|| drop(map.clone()));
        assert_eq!((grown.count_current, cloned.count_total), (1, 1), "{count}");
    }
}

#[test]
fn allocated_bytes_is_what_the_allocator_gave() {
    for count in [1u64, 9, 105, 3_000] {
        let mut map = Map::with_hasher(Hashing::Clumping);
        let heap = measure(|| (0..count).for_each(|key| _ = map.insert(key, [key; 20])));
        assert_eq!(heap.bytes_current, map.allocated_bytes() as i64);
    }
}

#[test]
fn clear_keeps_the_array_and_shrinking_frees_it() {
    let mut map = grown_to(1_000, Hashing::Good);
    let capacity = map.capacity();
    map.clear();
    assert_eq!(map.capacity(), capacity);
    assert_eq!(measure(|| _ = map.insert(1u64, 1)).count_total, 0);
    map.remove(&1);
    map.shrink_to_fit();
    assert_eq!((map.capacity(), map.allocated_bytes()), (0, 0));
}

#[test]
fn shrinking_to_the_same_size_frees_the_old_array_and_spent_overflow() {
    for phase in [Phase::Doubling, Phase::SameSize] {
        let (mut map, _) = phase.map(twice);
        let (before, capacity) = (map.allocated_bytes(), map.capacity());
        map.shrink_to(capacity);
        assert_eq!(
            (Phase::of(&map), map.capacity()),
            (Phase::Settled, capacity)
        );
        assert!(map.allocated_bytes() < before, "{phase:?}");
    }
}

#[test]
fn shrinking_rebuilds_only_when_that_frees_memory() {
    let mut map = grown_to(6_000, Hashing::Good);
    for key in 6_000..6_600 {
        map.insert(key, key);
        assert_eq!(measure(|| map.shrink_to_fit()).count_total, 0, "{key}");
    }
    let (before, capacity) = (map.allocated_bytes(), map.capacity());
    map.retain(|key, _| *key < 3_500);
    map.shrink_to_fit();
    assert_eq!(map.capacity(), capacity);
    assert!(map.allocated_bytes() < before);
}

#[test]
fn a_deferred_hint_that_is_too_large_for_memory_is_ignored() {
    let mut table = gomap_core::shared::Table::with_deferred_capacity(u32::MAX);
    table.insert(1, 1u64, [7u8; 128], |key| *key);
    assert_eq!(table.find(1, |key| *key == 1), Some((&1, &[7; 128])));
}

#[test]
fn shrinking_gives_back_the_memory_of_millions() {
    let count = scaled(5_000_000);
    let mut map = grown_to(count, Hashing::Good);
    assert!(map.allocated_bytes() as u64 > 16 * count);
    map.retain(|key, _| *key < 10);
    map.shrink_to_fit();
    assert!(map.allocated_bytes() < 1_024);
    assert_eq!(map, (0..10).map(twice).collect());
}

#[cfg(target_os = "linux")]
#[test]
fn collecting_few_distinct_keys_touches_few_pages() {
    let resident_kib = || -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:"));
        let field = line.and_then(|line| line.split_whitespace().nth(1));
        field.unwrap().parse().unwrap()
    };
    // Where every page is huge, each key may touch 2 MiB.
    let huge = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    let pages_are_huge = huge.is_ok_and(|setting| setting.contains("[always]"));
    let keys = if pages_are_huge { 100 } else { 50_000 };
    let before = resident_kib();
    // The array for this many is over 1 GiB, far more than the other tests hold meanwhile.
    let repeats = (0..100_000).map(|at| twice(at % keys));
    let map: Map<u64, u64> = loom_tests::Boastful(repeats, 50_000_000).collect();
    assert_eq!(map.len() as u64, keys);
    assert!(resident_kib() < before + (800 << 10));
}

#[test]
fn turnover_does_not_pile_up() {
    const LIVE: u64 = 10_000;
    for (hashing, turns) in [(Hashing::Good, 10_000_000), (Hashing::Clumping, 1_000_000)] {
        let mut map = grown_to(LIVE, hashing);
        let fresh = map.allocated_bytes();
        for oldest in 0..scaled(turns) {
            assert_eq!(map.remove(&oldest), Some(oldest));
            map.insert(oldest + LIVE, oldest + LIVE);
            if oldest % 64 == 0 {
                assert!(map.allocated_bytes() <= 3 * fresh, "{hashing:?}: {oldest}");
            }
        }
    }
}

#[test]
fn one_hash_for_every_key_is_slow_but_right_and_linear() {
    let count = scaled(20_000);
    let mut map = grown_to(count, Hashing::Constant);
    assert!(map.allocated_bytes() as u64 <= 100 * count);
    assert_eq!((map.len() as u64, map.get(&count)), (count, None));
    assert!((0..count).all(|key| map.remove(&key) == Some(key)));
}
