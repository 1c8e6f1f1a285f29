//! Zero-sized, over-aligned and boxed types, and arrays that are mapped from the OS.

use std::fmt::Debug;
use std::hash::Hash;

use gomap_core::Map;
use gomap_core::map::BucketLayout;
use loom_tests::{Census, Hashing, sorted};

use crate::twice;

/// Takes `count` distinct entries through every path that moves or frees one.
fn exercise<K, V>(count: u64, entry: impl Fn(u64) -> (K, V))
where
    K: Hash + Eq + Clone,
    V: PartialEq + Clone + Debug,
{
    let check = |map: &Map<K, V, Hashing>, ids: std::ops::Range<u64>| {
        assert_eq!(map.iter().count(), ids.clone().count());
        for (key, value) in ids.map(&entry) {
            let stored = map.get_key_value(&key).expect("every key is found");
            assert!(std::ptr::from_ref(stored.0).is_aligned());
            assert!(std::ptr::from_ref(stored.1).is_aligned());
            assert_eq!(*stored.1, value);
        }
    };
    let mut map = Map::with_hasher(Hashing::Clumping);
    for (key, value) in (0..count).map(&entry) {
        assert_eq!(map.insert(key.clone(), value.clone()), None);
        assert_eq!(map.assign(key, value.clone()), Some(value));
    }
    check(&map.clone(), 0..count);
    for (key, value) in (0..count / 2).map(&entry) {
        assert_eq!(map.remove(&key), Some(value));
    }
    map.shrink_to_fit();
    check(&map, count / 2..count);
    assert!(map.clone().into_iter().next().is_some());
    assert!(map.drain().next().is_some());
    map.extend((0..count).map(&entry));
    check(&map, 0..count);
}

#[test]
fn zero_sized_types() {
    exercise(1, |_| ((), ()));
    exercise(1, |id| ((), id));
    exercise(500, |id| (id, ()));
}

#[test]
fn types_of_odd_sizes() {
    exercise(256, |id| (id as u8, [id as u8; 3]));
    exercise(500, |id| (id as u16, u128::from(id)));
}

#[test]
fn over_aligned_types() {
    #[derive(Clone, Debug, Hash, PartialEq, Eq)]
    #[repr(align(128))]
    struct Line(u64);

    #[derive(Clone, Debug, Hash, PartialEq, Eq)]
    #[repr(align(16384))]
    struct Pages<T>(T);

    // Both of the first two are large enough to be mapped, and the second is aligned beyond a page.
    exercise(2_000, |id| (Line(id), id as u8));
    exercise(500, |id| (id, Pages(())));
    exercise(30, |id| (Pages(id), Line(id)));
}

#[test]
fn types_over_128_bytes_are_boxed_and_freed() {
    let boxed = |layout: BucketLayout| (layout.boxed_keys, layout.boxed_values);
    assert_eq!(
        boxed(BucketLayout::of::<[u8; 128], [u8; 129]>()),
        (false, true)
    );
    assert_eq!(
        boxed(BucketLayout::of::<[u8; 129], [u8; 128]>()),
        (true, false)
    );

    let heap = allocation_counter::measure(|| exercise(300, |id| ([id; 17], [id; 40])));
    assert_eq!(heap.bytes_current, 0);
    let census = Census::default();
    exercise(300, |id| (census.make(id), (census.make(id), [id; 17])));
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_mapped_array_goes_back_piece_by_piece_and_loses_nothing() {
    let mut map = Map::with_hasher(Hashing::Good);
    let add_one = |map: &mut Map<u64, u64, _>| map.insert(map.len() as u64, map.len() as u64);
    while map.header().b < 16 {
        add_one(&mut map);
    }
    let (at_start, mut checks) = (map.allocated_bytes(), 0);
    while map.allocated_bytes() > at_start * 7 / 10 {
        let before = map.allocated_bytes();
        add_one(&mut map);
        assert!(map.allocated_bytes() + (1 << 20) > before);
        assert_eq!(map.header().b, 16, "the old array was never given back");
        if map.len().is_multiple_of(8_192) {
            checks += u32::from(map.header().growing);
            let ids = 0..map.len() as u64;
            assert!(ids.clone().all(|id| map[&id] == id));
            assert!(sorted(map.clone()).into_iter().eq(ids.map(twice)));
        }
    }
    assert!(checks >= 2);
}
