//! Calls back into a map: each works or panics with the cause, whatever the keys are.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::*;

/// The maps here hold `twice(key)` for each key below this, and every call leaves them so.
pub const KEYS: u64 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Reads,
    Writes,
    /// It takes no lock, and works anywhere.
    Counts,
}

/// A call that runs a closure inside the map, about a present key.
pub type Outer = (&'static str, Kind, fn(&Subject<u64, u64>, u64, &dyn Fn()));

/// A call about a key, present or not.
pub type Inner = (&'static str, Kind, fn(&Subject<u64, u64>, u64));

pub const OUTERS: [Outer; 9] = [
    ("view", Kind::Reads, |map, key, inside| {
        map.view(&key, |_| inside());
    }),
    ("for_each", Kind::Reads, |map, key, inside| {
        map.for_each(|seen, _| _ = (*seen == key).then(inside));
    }),
    ("view in for_each", Kind::Reads, |map, key, inside| {
        let _ = map.try_for_each(|_, _| ControlFlow::Break(map.view(&key, |_| inside())));
    }),
    ("update", Kind::Writes, |map, key, inside| {
        map.update(&key, |_| inside());
    }),
    ("remove_if", Kind::Writes, |map, key, inside| {
        map.remove_if(&key, |_| (inside(), false).1);
    }),
    ("compute", Kind::Writes, |map, key, inside| {
        map.compute(key, |old| (inside(), old.copied()).1);
    }),
    (
        "compute of an absent key",
        Kind::Writes,
        |map, key, inside| {
            map.compute(key + KEYS, |_| (inside(), None).1);
        },
    ),
    ("get_or_insert_with", Kind::Writes, |map, key, inside| {
        map.get_or_insert_with(key + 2 * KEYS, || (inside(), 0).1);
        map.remove(&(key + 2 * KEYS));
    }),
    ("retain", Kind::Writes, |map, key, inside| {
        map.retain(|seen, _| ((*seen == key).then(inside), true).1);
    }),
];

fn stored(key: u64) -> Option<u64> {
    (key < KEYS).then_some(key)
}

pub const INNERS: [Inner; 17] = [
    ("len", Kind::Counts, |map, _| {
        assert_eq!(map.len() as u64, KEYS)
    }),
    ("get", Kind::Reads, |map, key| {
        assert_eq!(map.get(&key), stored(key))
    }),
    ("get_many", Kind::Reads, |map, key| {
        assert_eq!(map.get_many(&[key]), [stored(key)])
    }),
    ("iter", Kind::Reads, |map, _| {
        assert_eq!(map.iter().count() as u64, KEYS)
    }),
    ("for_each", Kind::Reads, |map, _| {
        map.for_each(|key, value| assert_eq!(key, value))
    }),
    ("deep_clone", Kind::Reads, |map, _| {
        assert_eq!(map.deep_clone(), *map)
    }),
    ("insert", Kind::Writes, |map, key| {
        assert_eq!(map.insert(key, key), stored(key));
        map.remove_if(&key, |_| key >= KEYS);
    }),
    ("try_insert", Kind::Writes, |map, key| {
        assert!(map.try_insert(key % KEYS, 0).is_err())
    }),
    ("remove", Kind::Writes, |map, key| {
        _ = map.remove(&key).map(|old| map.insert(key, old))
    }),
    ("update", Kind::Writes, |map, key| {
        assert_eq!(map.update(&key, |old| *old), stored(key))
    }),
    ("compute", Kind::Writes, |map, key| {
        _ = map.compute(key, |old| old.copied())
    }),
    ("get_or_insert_with", Kind::Writes, |map, key| {
        assert_eq!(map.get_or_insert_with(key, || key), key);
        stored(key).or_else(|| map.remove(&key));
    }),
    ("retain", Kind::Writes, |map, _| map.retain(|_, _| true)),
    ("shrink_to_fit", Kind::Writes, |map, _| map.shrink_to_fit()),
    ("insert_many", Kind::Writes, |map, key| {
        _ = map.insert_many([twice(key % KEYS)])
    }),
    ("remove_many", Kind::Writes, |map, key| {
        assert_eq!(map.remove_many(&[key + KEYS]), [None])
    }),
    ("clear", Kind::Writes, |map, _| {
        map.clear();
        map.insert_many((0..KEYS).map(twice));
    }),
];

/// Makes the inner call for every key, and checks that it went the same way each time.
pub fn try_every_key(map: &Subject<u64, u64>, outer: &Outer, inner: &Inner) -> bool {
    let worked = Vec::from_iter((0..KEYS + 4).map(|key| works(|| inner.2(map, key))));
    let must_work = inner.1 == Kind::Counts || (outer.1, inner.1) == (Kind::Reads, Kind::Reads);
    let is_right = worked.iter().all(|each| *each == (must_work || worked[0]));
    assert!(is_right, "{} inside {}: {worked:?}", inner.0, outer.0);
    worked[0]
}

pub fn try_every_pair(outers: &[Outer], inners: &[Inner]) {
    let _watchdog = Watchdog::start();
    for outer in outers {
        for inner in inners {
            let verdict = Cell::new(None);
            for outer_key in [0, KEYS - 1] {
                for map in maps(KEYS, twice) {
                    outer.2(&map, outer_key, &|| {
                        let worked = try_every_key(&map, outer, inner);
                        let earlier = verdict.replace(Some(worked));
                        assert_ne!(earlier, Some(!worked), "{} inside {}", inner.0, outer.0);
                    });
                    assert_eq!(sorted(&map), Vec::from_iter((0..KEYS).map(twice)));
                    assert_eq!(map.insert(0, 1), Some(0));
                }
            }
            assert!(verdict.get().is_some(), "{} never ran its closure", outer.0);
        }
    }
}

#[test]
fn every_call_inside_every_closure() {
    try_every_pair(&OUTERS, &INNERS);
}

#[test]
fn any_call_on_another_map_works() {
    let _watchdog = Watchdog::start();
    for (map, other) in maps(KEYS, twice).zip(maps(KEYS, twice)) {
        for outer in OUTERS {
            outer.2(&map, 0, &|| {
                INNERS.iter().for_each(|inner| inner.2(&other, 0));
            });
        }
    }
}

#[test]
fn a_map_is_still_guarded_under_many_others() {
    fn descend(maps: &[Subject<u64, u64>], at_bottom: &dyn Fn()) {
        match maps.split_first() {
            Some((map, rest)) => _ = map.view(&0, |_| descend(rest, at_bottom)),
            None => at_bottom(),
        }
    }

    let _watchdog = Watchdog::start();
    let nest = Vec::from_iter((0..20).flat_map(|_| maps(1, twice)));
    let can_write = |map: &Subject<u64, u64>| works(|| _ = map.insert(0, 0));
    let directly_inside = nest[0].view(&0, |_| can_write(&nest[0])).unwrap();
    descend(&nest, &|| {
        assert!(nest.iter().all(|map| can_write(map) == directly_inside));
    });
    assert!(nest.iter().all(can_write));
}

#[test]
fn the_iterator_of_a_batch_may_use_the_map() {
    let _watchdog = Watchdog::start();
    for map in maps(KEYS, twice) {
        map.insert_many(
            map.iter()
                .map(|(key, _)| (key, map.remove(&key).unwrap() + 1)),
        );
        assert!((0..KEYS).all(|key| map.get(&key) == Some(key + 1)));
    }
}

pub type TrackedCall = (&'static str, fn(&Subject<Tracked, Tracked>, &Census));

/// Calls on a map of the ids below 40. Those that take entries away take only odd ones.
pub const TRACKED_CALLS: [TrackedCall; 15] = [
    ("get", |map, new| _ = map.get(&new.make(1))),
    ("insert", |map, new| {
        _ = map.insert(new.make(1), new.make(1))
    }),
    ("insert with growth", |map, new| {
        (40..60).for_each(|id| _ = map.insert(new.make(id), new.make(id)));
    }),
    ("try_insert", |map, new| {
        _ = map.try_insert(new.make(1), new.make(1))
    }),
    ("remove", |map, new| _ = map.remove(&new.make(1))),
    ("update", |map, new| _ = map.update(&new.make(1), |_| ())),
    ("compute a change", |map, new| {
        _ = map.compute(new.make(1), |_| Some(new.make(1)))
    }),
    ("compute a removal", |map, new| {
        _ = map.compute(new.make(1), |_| None)
    }),
    ("get_or_insert_with", |map, new| {
        let unused = new.make(1);
        map.get_or_insert_with(new.make(1), || unused);
    }),
    ("retain", |map, _| map.retain(|key, _| key.id % 2 == 0)),
    ("shrink_to_fit", |map, _| map.shrink_to_fit()),
    ("iter", |map, _| map.iter().take(3).for_each(drop)),
    ("deep_clone", |map, _| _ = map.deep_clone()),
    ("insert_many", |map, new| {
        _ = map.insert_many([1, 50, 50].map(|id| new.pair(id)))
    }),
    ("remove_many", |map, new| {
        _ = map.remove_many(&[1, 3, 3].map(|id| new.make(id)))
    }),
];

/// Makes `call` while each `event` reads and writes the map. Returns whether all of those worked.
fn calling_back_from(event: Event, call: TrackedCall) -> bool {
    let census = Census::default();
    let all_worked = Rc::new(Cell::new(true));
    for map in maps(40, |id| census.pair(id)).map(Rc::new) {
        let (same_map, new, all_worked) = (map.clone(), census.clone(), all_worked.clone());
        let call_back = move |seen| {
            if seen == event {
                let read = works(|| _ = same_map.get(&new.make(2)));
                let wrote = works(|| _ = same_map.insert(new.make(2), new.make(2)));
                all_worked.set(all_worked.get() && read && wrote);
            }
        };
        with_hook(call_back, || call.1(&map, &census));
        assert_eq!(map.keys().count(), map.len(), "{event:?} in {}", call.0);
    }
    all_worked.get()
}

#[test]
fn hash_eq_and_clone_may_call_back() {
    let _watchdog = Watchdog::start();
    for event in [Event::Hash, Event::Eq, Event::Clone] {
        TRACKED_CALLS
            .into_iter()
            .for_each(|call| _ = calling_back_from(event, call));
    }
}

#[test]
fn keys_and_values_are_dropped_outside_the_lock() {
    let _watchdog = Watchdog::start();
    let clear: TrackedCall = ("clear", |map, _| map.clear());
    for call in TRACKED_CALLS.into_iter().chain([clear]) {
        assert!(calling_back_from(Event::Drop, call), "{}", call.0);
    }
}

#[test]
fn a_map_works_while_its_threads_locals_are_destroyed() {
    struct LastWords(std::sync::Arc<Subject<u64, u64>>);

    impl Drop for LastWords {
        fn drop(&mut self) {
            let copy = self.0.view(&0, |_| self.0.deep_clone()).unwrap();
            self.0.insert_many(copy.keys().map(|key| (key, 7)));
        }
    }

    thread_local!(static LAST: Cell<Option<LastWords>> = const { Cell::new(None) });
    for map in maps(KEYS, twice).map(std::sync::Arc::new) {
        let last = LastWords(map.clone());
        let thread = std::thread::spawn(|| {
            // Made first, so destroyed after whatever the map keeps for this thread.
            LAST.set(None);
            (0..1_000).for_each(|_| _ = last.0.get(&0));
            LAST.set(Some(last));
        });
        thread.join().unwrap();
        assert!(map.iter().all(|(_, value)| value == 7));
    }
}
