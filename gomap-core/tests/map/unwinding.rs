//! A `Hash`, `Eq`, `Clone` or `Drop` that panics or lies, and iterators that are leaked.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use gomap_core::Map;
use loom_tests::{
    Census, Event, Hashing, Tracked, for_seeds, leak, outcome, panics_at, scaled, sorted,
};

use crate::{Phase, twice};

type Subject = Map<Tracked, Tracked, Hashing>;
type Call = fn(&mut Subject, &Census, Range<u64>);

/// Runs `call` in every phase, with a panic at the first `event`, then at the second, and so on.
/// Each time the map must still hold the ids that pass `must_stay`, and be whole.
fn panic_everywhere(event: Event, call: Call, must_stay: fn(u64) -> bool) {
    let mut panics = 0;
    for phase in Phase::ALL {
        let census = Census::default();
        let (original, ids) = phase.map(|id| census.pair(id));
        for spared in (0..).step_by(30usize.div_ceil(scaled(30) as usize)) {
            let mut map = original.clone();
            if !panics_at(event, spared, || call(&mut map, &census, ids.clone())) {
                break;
            }
            panics += 1;
            let context = format!("{event:?} {spared} in {phase:?}");
            let left = sorted(map.keys().map(|key| key.id));
            assert!(left.is_sorted_by(|a, b| a < b), "{context}");
            assert_eq!(left.len(), map.len(), "{context}");
            let mut owed = ids.clone().filter(|id| must_stay(*id));
            assert!(owed.all(|id| left.contains(&id)), "{context}");

            // Finish any growth, so that a half-done evacuation would show.
            while map.header().growing && !map.is_empty() {
                map.remove(&census.make(u64::MAX));
            }
            assert!(
                left.iter().all(|&id| map[&census.make(id)].id == id),
                "{context}"
            );
            assert_eq!(
                census.alive(),
                2 * (original.len() + map.len()),
                "{context}"
            );
        }
    }
    assert!(panics > 0, "the call never reached {event:?}");
}

const INSERT: Call = |map, census, ids| {
    for id in ids.end - 4..ids.end + 12 {
        map.entry(census.make(id)).or_insert(census.make(id));
    }
};
const REMOVE_ODD: Call = |map, census, ids| {
    for id in ids.filter(|id| id % 2 == 1).take(12) {
        drop(map.remove_entry(&census.make(id)));
    }
};
const RETAIN_EVEN: Call = |map, _, _| map.retain(|key, _| key.id % 2 == 0);
const CLONE: Call = |map, _, _| drop(map.clone());

fn is_even(id: u64) -> bool {
    id.is_multiple_of(2)
}

#[test]
fn a_hash_that_panics_loses_nothing() {
    panic_everywhere(Event::Hash, INSERT, |_| true);
    panic_everywhere(Event::Hash, REMOVE_ODD, is_even);
    panic_everywhere(Event::Hash, |map, _, _| map.reserve(1_000), |_| true);
    panic_everywhere(Event::Hash, |map, _, _| map.shrink_to_fit(), |_| true);
}

#[test]
fn an_eq_that_panics_loses_nothing() {
    panic_everywhere(Event::Eq, INSERT, |_| true);
    panic_everywhere(Event::Eq, REMOVE_ODD, is_even);
    panic_everywhere(Event::Eq, RETAIN_EVEN, is_even);
}

#[test]
fn a_clone_that_panics_frees_the_partial_copy() {
    panic_everywhere(Event::Clone, CLONE, |_| true);
}

#[test]
fn a_clone_that_panics_in_a_small_map_frees_the_partial_copy() {
    /// It needs no drop, so the copy's buckets are not blanked first.
    struct Plain(u64);

    impl Clone for Plain {
        fn clone(&self) -> Self {
            Self(self.0.checked_sub(1).expect("not the first") + 1)
        }
    }

    for count in [8, 200] {
        let census = Census::default();
        let map: Map<_, _> = (0..count).map(|id| census.pair(id)).collect();
        assert!(panics_at(Event::Clone, 11, || drop(map.clone())));
        assert_eq!(census.alive(), 2 * map.len());
        let map: Map<_, _> = (0..count).map(|id| (id, Plain(id))).collect();
        assert!(outcome(|| map.clone()).is_err());
    }
}

#[test]
fn a_drop_that_panics_spares_no_other_drop() {
    panic_everywhere(Event::Drop, CLONE, |_| true);
    panic_everywhere(Event::Drop, RETAIN_EVEN, is_even);
    panic_everywhere(Event::Drop, |map, _, _| map.clear(), |_| false);
    let abandon: Call = |map, _, _| map.clone().into_iter().take(5).for_each(drop);
    panic_everywhere(Event::Drop, abandon, |_| true);
    let never_start: Call = |map, _, _| drop(map.clone().into_iter());
    panic_everywhere(Event::Drop, never_start, |_| true);
}

#[test]
fn a_closure_that_panics_leaves_the_map_whole() {
    for phase in Phase::ALL {
        let (mut map, ids) = phase.map(twice);
        assert!(outcome(|| *map.entry(ids.end).or_insert_with(|| panic!())).is_err());
        assert!(outcome(|| map.retain(|key, _| *key != ids.start || panic!())).is_err());
        assert_eq!(sorted(map), Vec::from_iter(ids.map(twice)));
    }
}

#[test]
fn a_hash_and_an_eq_that_lie_drop_each_entry_once() {
    #[derive(Clone)]
    struct Liar(Tracked);

    impl Hash for Liar {
        fn hash<H: Hasher>(&self, state: &mut H) {
            self.0.hash(state);
        }
    }

    impl PartialEq for Liar {
        fn eq(&self, other: &Self) -> bool {
            (self.0 == other.0) != (fastrand::u8(..8) == 0)
        }
    }

    impl Eq for Liar {}

    for_seeds(scaled(40), |random| {
        let census = Census::default();
        let mut map = Map::with_hasher(random.choice([Hashing::Lying, Hashing::Clumping]).unwrap());
        let mut range = map.range();
        for _ in 0..2_000 {
            let (key, value) = census.pair(random.u64(..500));
            match random.u8(..100) {
                0 => map.shrink_to_fit(),
                1 => map.retain(|_, _| random.u8(..10) > 0),
                2 => (range, map) = (map.range(), map.clone()),
                3 => _ = outcome(|| map.get_disjoint_mut([&Liar(key), &Liar(value)]).len()),
                4..20 => drop(range.next(&map)),
                20..40 => drop(map.remove(&Liar(key))),
                _ => drop(map.assign(Liar(key), value)),
            }
        }
        drop(range);
        assert_eq!(
            (map.iter().count(), census.alive()),
            (map.len(), 2 * map.len())
        );
        drop(map);
        assert_eq!(census.alive(), 0);
    });
}

#[test]
fn a_leaked_iterator_leaves_a_usable_map() {
    for phase in Phase::ALL {
        let (mut map, ids) = phase.map(twice);
        let mut extracting = map.extract_if(|_, _| true);
        let (taken, _) = extracting.next().unwrap();
        leak(extracting);
        assert!(ids.clone().all(|id| map.contains_key(&id) == (id != taken)));

        let mut draining = map.drain();
        assert!(draining.next().is_some());
        leak(draining);
        assert_eq!(map.iter().count(), 0);
        map.extend(ids.clone().map(twice));
        assert_eq!(sorted(map), Vec::from_iter(ids.map(twice)));
    }
}
