//! What the two lock-based maps do for threads that own their values.

use std::sync::Arc;

use gomap_core::{ConcurrentMap, Entry, RandomState};
use loom_tests::{on_threads, scaled, sorted};
use rayon::prelude::*;

use super::{Subject, maps};
use crate::support::{meanwhile, twice};

#[test]
fn lists_of_values_that_cannot_be_cloned_lose_nothing() {
    struct Job(u64);

    let each = scaled(20_000);
    for map in maps(0, |key| (key, Vec::<Job>::new())) {
        let taken = on_threads(4, |thread| {
            let push_and_pop = |id| {
                map.entry(id % 5, |entry| entry.or_default().push(Job(id)));
                map.entry(id % 5, |entry| match entry {
                    Entry::Occupied(list) if list.get().len() == 1 => list.remove().remove(0).0,
                    Entry::Occupied(list) => list.into_mut().remove(0).0,
                    Entry::Vacant(_) => panic!("a list was lost"),
                })
            };
            Vec::from_iter((thread * each..(thread + 1) * each).map(push_and_pop))
        });
        assert!(map.is_empty() && sorted(taken.concat()).into_iter().eq(0..4 * each));
    }
}

#[test]
fn interning_gives_all_threads_the_same_allocation() {
    let words = Vec::from_iter((0..scaled(3_000)).map(|word| word.to_string()));
    for map in maps(0, |_| (Arc::<str>::from(""), ())) {
        let intern = |word: &String| {
            map.entry_ref(word.as_str(), |entry| {
                entry.or_insert_entry_with(|_| ()).key().clone()
            })
        };
        let interned = on_threads(4, |_| Vec::from_iter(words.iter().map(intern)));
        let heap = allocation_counter::measure(|| {
            for (at, word) in words.iter().enumerate() {
                let stored = intern(word);
                assert!(interned.iter().all(|all| Arc::ptr_eq(&all[at], &stored)));
            }
        });
        assert_eq!((heap.count_total, map.len()), (0, words.len()));
    }
}

#[test]
fn a_missing_value_is_made_once() {
    let keys = scaled(3_000);
    for map in maps(0, twice) {
        let made = on_threads(4, |_| {
            let mut made = 0;
            (0..keys).for_each(|key| _ = map.get_or_insert_with(key, || (made += 1, key).1));
            made
        });
        assert_eq!(made.iter().sum::<u64>(), keys);
    }
}

#[test]
fn a_clone_and_a_serialized_map_show_one_moment() {
    for map in maps(20, twice) {
        // The keys are always consecutive, though they move on.
        let slide = |_| {
            let oldest = map.keys().min().unwrap();
            map.insert(oldest + 20, 0);
            map.remove(&oldest);
        };
        meanwhile(1, slide, || {
            for _ in 0..scaled(500) {
                let parsed = serde_json::from_value(serde_json::to_value(&map).unwrap());
                for copy in [map.clone(), parsed.unwrap()] {
                    let keys = sorted(copy.keys());
                    assert!(keys.len() >= 20 && keys.is_sorted_by(|a, b| a + 1 == *b));
                }
            }
        });
    }
}

#[test]
fn a_map_can_be_consumed() {
    for map in maps(100, twice) {
        let expected = Vec::from_iter((0..100).map(twice));
        assert_eq!(map.clone().into_iter().len(), 100);
        assert_eq!(sorted(map.clone()), expected);
        assert_eq!(sorted(map.into_par_iter().collect::<Vec<_>>()), expected);
    }
}

#[test]
fn rayon_collects_and_extends() {
    let mut map: Subject<_, _, RandomState> = (0..100).into_par_iter().map(twice).collect();
    map.par_extend((50..20_000).into_par_iter().map(twice));
    assert!(sorted(map).into_iter().eq((0..20_000).map(twice)));
}
