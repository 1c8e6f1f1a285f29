//! What a map holds, and when it lets go. The allocator does not see arrays of 4 MiB or more, so
//! the maps here stay under that.

use allocation_counter::measure;

use super::*;

/// The bytes that this thread allocates in `body` and does not free.
pub fn growth(body: impl FnOnce()) -> i64 {
    measure(body).bytes_current
}

/// A map of `count` entries as users make it, and its bytes.
pub fn grown_to(count: u64, hashing: Hashing) -> (Subject<u64, u64>, i64) {
    let map = Subject::with_hasher(hashing);
    let bytes = growth(|| (0..count).for_each(|key| _ = map.insert(key, key)));
    (map, bytes)
}

#[test]
fn small_inner_maps_stay_small() {
    let count = scaled(100_000);
    let mut inner_maps = Vec::with_capacity(count as usize);
    let make = |_| filled(Subject::<u64, u64, _>::new(), vec![(1, 1), (2, 2)]);
    let heap = growth(|| inner_maps.extend((0..count).map(make)));
    let each = heap as usize / inner_maps.len() + size_of_val(&inner_maps[0]);
    assert!(each < 1_024, "{each} bytes");
}

#[test]
fn removed_values_are_freed() {
    let removals: [fn(&Subject<u64, Tracked>); 5] = [
        |map| (0..1_000).for_each(|key| _ = map.remove(&key)),
        |map| (0..1_000).for_each(|key| _ = map.compute(key, |_| None)),
        |map| _ = map.remove_many(&Vec::from_iter(0..1_000)),
        |map| map.retain(|_, _| false),
        |map| map.clear(),
    ];
    let census = Census::default();
    for remove in removals {
        for map in maps(1_000, |id| (id, census.make(id))) {
            assert_eq!(census.alive(), 1_000);
            remove(&map);
            frees(|| map.shrink_to_fit(), || census.alive() == 0);
        }
    }
}

#[test]
fn deleted_keys_are_freed_though_no_new_key_follows() {
    let census = Census::default();
    for map in maps(100, |id| (census.make(id), id)) {
        (10..100).for_each(|id| assert_eq!(map.remove(&census.make(id)), Some(id)));
        frees(|| map.shrink_to_fit(), || census.alive() <= 10);
        assert_eq!(map.len(), 10);
    }
}

#[test]
fn a_dropped_map_drops_everything() {
    let census = Census::default();
    for map in maps(3_000, |id| census.pair(id)) {
        map.insert_many((0..100).map(|id| census.pair(id)));
        map.retain(|key, _| key.id % 2 == 0);
        drop(map);
        assert_eq!(census.alive(), 0);
    }
}

#[test]
fn shrinking_gives_the_memory_back() {
    let (map, full) = grown_to(50_000, Hashing::Good);
    let held = std::cell::Cell::new(full + growth(|| map.retain(|key, _| *key < 10)));
    let shrink = || held.set(held.get() + growth(|| map.shrink_to_fit()));
    shrink();
    frees(shrink, || held.get() < full / 20);
    assert_eq!(sorted(&map), Vec::from_iter((0..10).map(twice)));
}

#[test]
fn one_hash_for_every_key_is_slow_but_right_and_linear() {
    let count = scaled(3_000);
    let (map, bytes) = grown_to(count, Hashing::Constant);
    assert!(bytes < 200 * count as i64, "{bytes} bytes");
    assert_eq!((map.len() as u64, map.get(&count)), (count, None));
    assert!(
        (0..count)
            .step_by(7)
            .all(|key| map.remove(&key) == Some(key))
    );
}
