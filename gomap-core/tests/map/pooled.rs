//! Values of over 128 bytes, which lie in chunks that the map owns.

use std::collections::HashMap;

use allocation_counter::measure;
use gomap_core::Map;
use gomap_core::shared::Table;
use loom_tests::{Census, Event, Hashing, Tracked, for_seeds, leak, panics_at, scaled, sorted};

use crate::Phase;

type Large = [u64; 32];
type Call<K, V> = fn(&mut Map<K, V, Hashing>);

fn large(id: u64) -> (u64, Large) {
    (id, [id; 32])
}

fn filled(count: u64) -> Map<u64, Large, Hashing> {
    let mut map = Map::with_hasher(Hashing::Good);
    (0..count).for_each(|id| _ = map.insert(id, [id; 32]));
    map
}

#[track_caller]
fn assert_holds(entries: impl IntoIterator<Item = (u64, Large)>, count: u64) {
    assert!(sorted(entries).into_iter().eq((0..count).map(large)));
}

/// Makes random calls. `make` fills all of a value from an id, and `id_of` checks all of it.
fn compare<V: Clone>(make: impl Fn(u64) -> V, id_of: impl Fn(&V) -> u64) {
    let plain = |(key, value): (u64, V)| (key, id_of(&value));
    for_seeds(scaled(30).max(6), |random| {
        let hashing = random.choice([Hashing::Good, Hashing::Clumping]).unwrap();
        let mut map = Map::with_capacity_and_hasher(random.usize(..20), hashing);
        let mut model = HashMap::new();
        let width = random.choice([4, 30, 400]).unwrap();
        for step in 0..3_000 {
            let key = step / 8 + random.u64(..width);
            match random.u32(..1_000) {
                0 => (map.clear(), model.clear()).0,
                1 => assert_eq!(sorted(map.drain().map(plain)), sorted(model.drain())),
                2 => assert_eq!(map.drain().take(2).count(), model.drain().take(2).count()),
                3..10 => map.shrink_to(random.usize(..50)),
                10..15 => map.reserve(random.usize(..500)),
                15..25 => map = map.clone(),
                25..30 => assert_eq!(
                    sorted(map.extract_if(|key, _| key % 3 == 0).map(plain)),
                    sorted(model.extract_if(|key, _| key % 3 == 0))
                ),
                30..600 => {
                    let old = map.insert(key, make(step));
                    assert_eq!(old.as_ref().map(&id_of), model.insert(key, step));
                }
                _ => assert_eq!(map.remove(&key).as_ref().map(&id_of), model.remove(&key)),
            }
            assert_eq!(map.get(&key).map(&id_of).as_ref(), model.get(&key));
        }
        assert_eq!(sorted(map.into_iter().map(plain)), sorted(model));
    });
}

fn only<T: Copy + Eq + Into<u64>>(words: &[T]) -> u64 {
    assert!(words.iter().all(|word| *word == words[0]));
    words[0].into()
}

#[test]
fn agrees_with_std_at_every_size() {
    compare(|id| [id as u16; 65], |value| only(value));
    compare(|id| [id; 31], |value| only(value));
    compare(|id| [id; 128], |value| only(value));
    compare(|id| [id; 129], |value| only(value));
}

#[test]
fn each_value_is_dropped_once() {
    let census = Census::default();
    compare(|id| (census.make(id), [id; 20]), |value| only(&value.1));
    assert_eq!(census.alive(), 0);
}

#[test]
fn values_are_aligned_to_their_type_and_to_cache_lines() {
    #[derive(Clone)]
    #[repr(align(512))]
    struct Aligned(u64);

    compare(Aligned, |value| value.0);
    let map: Map<_, _> = (0..200).map(|id| (id, Aligned(id))).collect();
    assert!(map.values().all(|it| std::ptr::from_ref(it).is_aligned()));
    assert!(filled(500).values().all(|it| it.as_ptr().addr() % 64 == 0));
}

#[test]
fn memory_is_counted_and_freed_and_close_to_the_values_own() {
    for count in [1, 8, 9, 105, 3_000] {
        let mut kept = None;
        let heap = measure(|| kept = Some(filled(count)));
        let map = kept.unwrap();
        assert_eq!(heap.bytes_current, map.allocated_bytes() as i64);
        assert!(heap.bytes_current as u64 <= 1_536 + count * 512, "{count}");
        assert!(heap.count_total < 30 + count / 50, "{count}");
        assert_eq!(measure(|| drop(map.clone())).bytes_current, 0);
        assert_eq!(measure(|| drop(map)).bytes_current, -heap.bytes_current);
    }
}

#[test]
fn slots_are_used_again_after_any_kind_of_removal() {
    let removals: [Call<u64, Large>; 4] = [
        Map::clear,
        |map| drop(map.drain()),
        |map| map.retain(|_, _| false),
        |map| (0..map.len() as u64).for_each(|id| _ = map.remove(&id)),
    ];
    for count in [8, 1_000] {
        let mut map = filled(count);
        let fresh = map.allocated_bytes();
        for remove_all in removals.repeat(3) {
            remove_all(&mut map);
            map.extend((0..count).map(large));
            assert!(map.allocated_bytes() <= fresh);
        }
    }
}

#[test]
fn turnover_does_not_pile_up() {
    let mut map = filled(1_000);
    let fresh = map.allocated_bytes();
    for oldest in 0..scaled(200_000) {
        assert_eq!(map.remove(&oldest), Some([oldest; 32]));
        map.insert(oldest + 1_000, [oldest + 1_000; 32]);
        assert!(map.allocated_bytes() <= fresh * 3 / 2);
    }
}

#[test]
fn shrinking_gives_slots_back_even_if_the_array_stays() {
    for (left, most) in [(900, 300_000), (10, 4_000), (0, 0)] {
        let mut map = filled(1_600);
        map.retain(|key, _| *key < left);
        map.shrink_to_fit();
        assert!(map.allocated_bytes() <= most, "{left}");
        assert_holds(map, left);
    }
}

#[test]
fn a_very_large_value_is_freed_when_it_is_removed() {
    let mut map: Map<_, _> = (0..8).map(|id| (id, [0u8; 1025])).collect();
    assert_eq!(measure(|| _ = map.remove(&3)).bytes_current, -1025);
}

#[test]
fn a_panic_loses_no_value_and_drops_none_twice() {
    let calls: [(Event, Call<Tracked, _>); 5] = [
        (Event::Clone, |map| drop(map.clone())),
        (Event::Hash, |map| map.reserve(1_000)),
        (Event::Drop, |map| map.retain(|key, _| key.id % 2 == 0)),
        (Event::Drop, Map::clear),
        (Event::Drop, |map| drop(std::mem::take(map))),
    ];
    for (phase, (event, call)) in Phase::ALL.into_iter().flat_map(|p| calls.map(|c| (p, c))) {
        let census = Census::default();
        let entry = |id| (census.make(id), (census.make(id), [id; 32]));
        let (original, ids) = phase.map(entry);
        for spared in [0, 1, 30, 61] {
            let mut map = original.clone();
            assert!(panics_at(event, spared, || call(&mut map)));
            map.extend((ids.end..ids.end + 50).map(entry));
            assert!(map.iter().all(|(key, value)| key.id == only(&value.1)));
            assert_eq!(census.alive(), 2 * (original.len() + map.len()));
        }
    }
}

#[test]
fn a_leaked_iterator_leaves_a_usable_map() {
    let mut map = filled(300);
    let mut extracting = map.extract_if(|_, _| true);
    assert!(extracting.next().is_some());
    leak(extracting);
    map.extend((0..300).map(large));
    assert_holds(map.clone(), 300);

    let mut draining = map.drain();
    assert!(draining.next().is_some());
    leak(draining);
    map.extend((0..200).map(large));
    assert_holds(map, 200);
}

#[test]
#[allow(unsafe_code)]
fn a_reader_beside_an_appender_finds_each_value_whole_or_not_at_all() {
    const KEYS: u64 = 1_500;
    let hash = |key: u64| key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut table = Table::<u64, Large>::with_capacity(KEYS as usize + 1);
    // The first append takes a slot that has been freed.
    table.insert(hash(0), 0, [0; 32], |key| hash(*key));
    table.extract_if(|_, _| true).for_each(drop);
    let hint = table.whole_hint().unwrap();
    std::thread::scope(|threads| {
        let appender =
            threads.spawn(|| (0..KEYS).for_each(|id| table.append(hash(id), id, [id; 32])));
        for id in 0..KEYS {
            // SAFETY: the table is only appended to, and outlives the scope.
            let find = || unsafe { hint.find::<u64, Large>(hash(id), |key| *key == id) };
            while find().is_none() && !appender.is_finished() {
                std::thread::yield_now();
            }
            assert_eq!(find(), Some((&id, &[id; 32])));
        }
    });
    assert_holds(table, KEYS);
}
